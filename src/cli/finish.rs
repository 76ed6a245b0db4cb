//! `kafkatest finish`: stops the load of the run in progress, which is then audited and judged.

use anyhow::ensure;

use super::shared::{exit_code, finish_request::ended_by_itself, process::print_stderr, test_options::TestOptions};
use crate::api::FINISH_ANNOTATION;

pub async fn main(options: &TestOptions) -> anyhow::Result<u8> {
    let mut test = options.open().await?;
    let run = test.annotate_current_run(FINISH_ANNOTATION).await?;
    print_stderr(&format!("kafkatest/{}: stopping the load of run {}; the audit follows", test.name, run.number));
    if !options.verdict.wait {
        return Ok(exit_code::SUCCESS);
    }
    let status = test.wait_until_finished(&run).await?;
    ensure!(
        !ended_by_itself(status.verdict, &status.figures),
        "the load of {0} had ended by itself: set a longer load.duration; kafkatest report {0} shows the run",
        test.name
    );
    options.verdict.output.all([test.final_report().await?])
}
