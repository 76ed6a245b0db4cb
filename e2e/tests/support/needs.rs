//! Keeps `needs.txt` true, since `e2e.sh` goes by that file when it leaves tests out.
//!
//! Every helper that reaches Kubernetes checks that the calling test is listed. So an unlisted test fails in CI, and
//! not only on a machine without the lab.

use std::{fs, sync::LazyLock};

static NEEDS: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string(format!("{}/e2e/tests/needs.txt", super::ROOT)).unwrap());

/// The test that this thread works for. The test harness gives a test's thread the test's name.
pub fn current_test() -> Option<String> {
    std::thread::current().name().filter(|name| name.contains("::")).map(str::to_owned)
}

#[track_caller]
pub fn kubernetes() {
    assert_listed(&["kubernetes", "lab", "optional"]);
}

#[track_caller]
pub fn lab() {
    assert_listed(&["lab"]);
}

#[track_caller]
fn assert_listed(accepted: &[&str]) {
    let Some(test) = current_test() else { return };
    let mut lines = NEEDS.lines().filter_map(|line| line.split_once(' '));
    let is_listed = lines.any(|(need, name)| accepted.contains(&need) && test.contains(name.trim()));
    assert!(is_listed, "this test needs more than Java: add the line `{} {test}` to e2e/tests/needs.txt", accepted[0]);
}
