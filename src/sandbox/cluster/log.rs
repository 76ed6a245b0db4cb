//! What a node's log says. All three logging libraries write `DATE TIME LEVEL LOGGER - MESSAGE`. Pure.

use std::{collections::HashMap, net::SocketAddr};

use crate::api::text;

/// Files for the workspace. A distribution logs through one of these two, and jars from Maven through slf4j-simple.
pub const CONFIGURATIONS: [(&str, &str); 2] = [
    (
        "log4j.properties",
        "log4j.rootLogger=INFO,out\n\
         log4j.appender.out=org.apache.log4j.ConsoleAppender\n\
         log4j.appender.out.layout=org.apache.log4j.PatternLayout\n\
         log4j.appender.out.layout.ConversionPattern=%d %p %c - %m%n\n",
    ),
    (
        "log4j2.properties",
        "rootLogger.level=INFO\n\
         rootLogger.appenderRef.out.ref=out\n\
         appender.out.type=Console\n\
         appender.out.name=out\n\
         appender.out.layout.type=PatternLayout\n\
         appender.out.layout.pattern=%d %p %c - %m%n\n",
    ),
];

pub const JVM_OPTIONS: [&str; 6] = [
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss,SSS",
    "-Dorg.slf4j.simpleLogger.showThreadName=false",
    "-Dlog4j.configuration=file:log4j.properties",
    "-Dlog4j2.configurationFile=log4j2.properties",
    // The report's times are in UTC too.
    "-Duser.timezone=UTC",
];

const MAX_WARNINGS: usize = 30;
/// A client that cannot connect would otherwise crowd out all other loggers.
const MAX_WARNINGS_OF_A_LOGGER: usize = 3;

/// How far a process has come in its start.
#[derive(Default)]
pub struct Startup {
    /// Where the node listens, in the order of its `listeners`.
    pub addresses: Vec<SocketAddr>,
    pub version: String,
    pub is_serving: bool,
}

impl Startup {
    /// Takes in the whole lines of the log's next part, and returns their length.
    pub fn read(&mut self, log: &[u8]) -> usize {
        let length = log.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        for line in String::from_utf8_lossy(&log[..length]).lines() {
            if let Some((_, address)) = line.split_once("Awaiting socket connections on ") {
                self.addresses.extend(address.trim_end_matches('.').parse::<SocketAddr>());
            }
            if let Some((_, version)) = line.split_once("Kafka version: ") {
                version.clone_into(&mut self.version);
            }
            self.is_serving |= line.ends_with("Kafka Server started");
        }
        length
    }
}

/// Why a JVM ended, in its own words: its last error, and that error's root cause.
pub fn last_error(log: &[u8]) -> Option<String> {
    let log = String::from_utf8_lossy(log);
    let mut found = None;
    let mut level = "";
    for line in log.lines().filter(|line| line.starts_with(|c: char| !c.is_whitespace())) {
        match entry(line) {
            Some((its_level, message)) => {
                level = its_level;
                if ["ERROR", "FATAL"].contains(&level) {
                    found = Some(message);
                }
            }
            // An exception that follows an entry belongs to that entry.
            None if level == "WARN" || line.contains("VM warning") || line.contains("][warning]") => {}
            None => found = Some(line),
        }
    }
    let words = found?.trim_start_matches("Caused by: ").trim_start_matches("Exception in thread \"main\" ");
    Some(text::line(words, 600))
}

/// The first lines of the last entries at WARN or above, oldest first.
pub fn last_warnings(log: &str) -> Vec<String> {
    let is_warning = |line: &&str| entry(line).is_some_and(|(level, _)| ["WARN", "ERROR", "FATAL"].contains(&level));
    let mut counts = HashMap::new();
    let mut warnings = Vec::new();
    for line in log.lines().rev().filter(is_warning) {
        let of_logger = counts.entry(line.split(' ').nth(3)).or_insert(0);
        *of_logger += 1;
        if *of_logger <= MAX_WARNINGS_OF_A_LOGGER && warnings.len() < MAX_WARNINGS {
            warnings.insert(0, text::line(line, 400));
        }
    }
    warnings
}

/// The level and the message of a line that begins an entry.
fn entry(line: &str) -> Option<(&str, &str)> {
    let level = line.split(' ').nth(2).filter(|_| line.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((level, line.split_once(" - ")?.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_one_warning_hides_no_other_and_the_warnings_are_bounded() {
        let line = |level, logger, number| format!("2027-01-08 23:00:00,000 {level} {logger} - {number}\n");
        let flood = (0..100).flat_map(|number| [line("WARN", 1, number), line("INFO", 2, number)]);
        let kept = last_warnings(&(line("ERROR", 0, 0) + &flood.collect::<String>()));
        let ends: Vec<_> = kept.iter().map(|line| &line[24..]).collect();
        assert_eq!(ends, ["ERROR 0 - 0", "WARN 1 - 97", "WARN 1 - 98", "WARN 1 - 99"]);
        assert_eq!(last_warnings(&(0..100).map(|logger| line("WARN", logger, 0)).collect::<String>()).len(), 30);
    }

    #[test]
    fn a_port_counts_only_once_its_line_is_whole() {
        let line = "2027-01-08 23:00:00,000 INFO kafka.network.Acceptor - Awaiting socket connections on 127.0.0.1:4";
        let mut startup = Startup::default();
        assert_eq!(startup.read(format!("{line}0001.\n{line}00").as_bytes()), line.len() + 6);
        assert_eq!(startup.addresses, ["127.0.0.1:40001".parse().unwrap()]);
    }

    #[test]
    fn the_root_cause_of_the_last_error_is_found_among_the_lines_of_a_shutdown() {
        let log = "2027-01-08 23:00:00,000 ERROR kafka.Kafka$ - Exiting Kafka due to fatal exception\n\
                   java.lang.RuntimeException: wrapped\n\
                   \tat kafka.Kafka.main(Kafka.scala)\n\
                   Caused by: java.io.IOException: No space left on device\n\
                   \t... 3 more\n\
                   2027-01-08 23:00:00,001 WARN kafka.Client - Connection lost\n\
                   java.io.EOFException\n\
                   2027-01-08 23:00:00,002 INFO kafka.server.BrokerServer - shut down completed\n";
        assert_eq!(last_error(log.as_bytes()).unwrap(), "java.io.IOException: No space left on device");
        assert_eq!(last_error(&log.as_bytes()[log.find("2027-01-08 23:00:00,001").unwrap()..]), None);
    }
}
