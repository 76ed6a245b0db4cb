//! `--hold`: keeps a sandbox after its verdict, so that other tools can look at it.

use std::{io, thread, time::Duration};

use super::{process::print_stderr, supervise::Supervisor};
use crate::{
    api::{Cause, Reason},
    sandbox::Cluster,
};

const POLL: Duration = Duration::from_millis(50);

/// Returns after a line or the end of standard input, or a signal. Scripts read the lines that this prints.
pub fn hold(cluster: Cluster, topic: &str, supervisor: &mut Supervisor) {
    if supervisor.interrupted {
        return;
    }
    print_stderr(&format!(
        "bootstrap servers: {}\ntopic: {topic}\nfolder: {}\nholding the sandbox; Enter or Ctrl-C removes it",
        cluster.bootstrap_servers(),
        cluster.folder().display()
    ));
    let input = thread::spawn(|| io::stdin().read_line(&mut String::new()));
    let _: Cause = supervisor.run(
        |control| {
            while !input.is_finished() && control.stopped().is_none() {
                thread::sleep(POLL);
            }
            Reason::Interrupted.because("the sandbox was released")
        },
        |_| {},
    );
}
