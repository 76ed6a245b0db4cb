//! `kafkatest rerun`: starts a new run by changing `spec.rerun`.

use serde_json::json;

use super::shared::{
    exit_code,
    process::print_stderr,
    test_handle::{has_verdict_or_is_idle, new_rerun_value},
    test_options::TestOptions,
};

pub async fn main(options: &TestOptions) -> anyhow::Result<u8> {
    let mut test = options.open().await?;
    let rerun = new_rerun_value(test.spec(), jiff::Timestamp::now());
    test.resource = test.patch(json!({"spec": {"rerun": rerun}})).await?;
    print_stderr(&format!("kafkatest/{}: requested a new run", test.name));
    if !options.verdict.wait {
        return Ok(exit_code::SUCCESS);
    }
    test.wait(has_verdict_or_is_idle).await?;
    options.verdict.output.all([test.final_report().await?])
}
