//! Finds the Java that Kafka's own scripts would use, checks its version, and gives it its options.

use std::{
    env, io,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    api::{KafkaVersion, text},
    sandbox::workspace::Workspace,
};

/// Several short-lived JVMs share a few cores, so they are set to start fast and stay small. e2e/lab/kafka.sh has the
/// same options.
const OPTIONS: [&str; 13] = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-XX:TieredStopAtLevel=1",
    "-XX:CompileThresholdScaling=3",
    "-XX:+UseSerialGC",
    "-XX:MetaspaceSize=128m",
    "-Xmn48m",
    "-Xms96m",
    "-Xmx1g",
    "-XX:+ExitOnOutOfMemoryError",
    // These two keep the JVM's own files, and the compression libraries that it unpacks, out of the shared /tmp.
    "-XX:-UsePerfData",
    "-Djava.io.tmpdir=.",
];

/// These could add an agent, or a JMX port on every address.
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

#[derive(Clone, Debug)]
pub struct Java {
    program: PathBuf,
    pub major: u32,
    /// Such as `17.0.15+6`.
    build: String,
}

impl Java {
    /// A Java that can run this version of Kafka, and so any older one.
    pub fn find(newest: KafkaVersion) -> Result<Self, String> {
        let home = env::var_os("JAVA_HOME").and_then(|home| std::path::absolute(home).ok());
        let (program, place) = match home {
            Some(home) => (home.join("bin/java"), format!("in JAVA_HOME ({})", home.display())),
            None => ("java".into(), "on PATH".to_owned()),
        };
        let needed = if newest.major >= 4 { 17 } else { 8 };
        let refusal = |found: String| {
            format!("Kafka {newest} needs Java {needed} or later, and {found}: install one, or point JAVA_HOME at one")
        };
        // This option starts no JVM.
        let output = Command::new(&program).arg("-fullversion").output();
        let output = output.map_err(|error| refusal(format!("there is no java {place} that starts ({error})")))?;
        let said = String::from_utf8_lossy(&output.stderr);
        match parse(&said) {
            Some((major, build)) if major >= needed => Ok(Self { program, major, build: build.to_owned() }),
            Some((major, _)) => Err(refusal(format!("the java {place} is Java {major}"))),
            None => Err(refusal(format!("the java {place} says {:?}", text::line(&said, 200)))),
        }
    }

    /// A JVM in the workspace, with this folder of jars as its class path.
    pub fn command(&self, workspace: &Workspace, jars: &Path, log: &str) -> io::Result<Command> {
        let mut java = workspace.command(&self.program, log)?;
        for variable in OPTION_VARIABLES {
            java.env_remove(variable);
        }
        // By default glibc keeps freed memory in eight arenas for each core.
        java.env("MALLOC_ARENA_MAX", "2");
        java.args(OPTIONS).arg("-cp").arg(jars.join("*"));
        Ok(java)
    }

    /// It changes when Java is updated or replaced, or is given other options.
    pub fn identity(&self) -> String {
        format!("{} {} {OPTIONS:?}", self.program.display(), self.build)
    }
}

/// The major version and the build, from a line such as `openjdk full version "17.0.15+6"`.
fn parse(output: &str) -> Option<(u32, &str)> {
    let (build, _) = output.split_once("full version \"")?.1.split_once('"')?;
    // Java 8 calls itself 1.8.
    let major = build.strip_prefix("1.").unwrap_or(build).split(|c: char| !c.is_ascii_digit()).next()?;
    Some((major.parse().ok()?, build))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_major_version_is_read_from_each_form() {
        let builds = ["1.8.0_392-b08", "17.0.15+6-Debian-1deb12u1", "21+35", "25-ea+3"];
        let majors = builds.map(|build| super::parse(&format!("openjdk full version \"{build}\"\n")).unwrap().0);
        assert_eq!(majors, [8, 17, 21, 25]);
        assert_eq!(super::parse("Unable to locate a Java Runtime."), None);
    }
}
