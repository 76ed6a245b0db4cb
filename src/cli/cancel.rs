//! `kafkatest cancel`: stops the run in progress, without an audit.

use super::shared::{exit_code, process::print_stderr, test_options::TestOptions};
use crate::api::CANCEL_ANNOTATION;

pub async fn main(options: &TestOptions) -> anyhow::Result<u8> {
    let mut test = options.open().await?;
    let run = test.annotate_current_run(CANCEL_ANNOTATION).await?;
    print_stderr(&format!("kafkatest/{}: cancelling run {}", test.name, run.number));
    if !options.verdict.wait {
        return Ok(exit_code::SUCCESS);
    }
    test.wait_until_finished(&run).await?;
    options.verdict.output.all([test.final_report().await?])
}
