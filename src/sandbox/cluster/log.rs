//! What a node's log says. All three logging libraries write `DATE TIME LEVEL LOGGER - MESSAGE`. Pure.

use std::net::SocketAddr;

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

/// The text that follows `words` on each whole line that has them.
fn after<'a>(log: &'a str, words: &'a str) -> impl Iterator<Item = &'a str> {
    log.split_inclusive('\n').filter_map(move |line| Some(line.strip_suffix('\n')?.split_once(words)?.1))
}

/// Where the node listens, in the order of its `listeners`.
pub fn addresses(log: &str) -> Vec<SocketAddr> {
    after(log, "Awaiting socket connections on ").filter_map(|rest| rest.trim_end_matches('.').parse().ok()).collect()
}

/// The version that the node has logged, once it serves.
pub fn serving_version(log: &str) -> Option<&str> {
    after(log, "Kafka Server started").next()?;
    after(log, "Kafka version: ").last()
}

/// Why a JVM ended, in its own words: its last error, and that error's root cause.
pub fn last_error(log: &str) -> Option<String> {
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
            None if level == "WARN" || line.contains("VM warning") => {}
            None => found = Some(line),
        }
    }
    let words = found?.trim_start_matches("Caused by: ").trim_start_matches("Exception in thread \"main\" ");
    Some(text::line(words, 600))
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
    fn a_port_counts_only_once_its_line_is_whole() {
        let line = "2027-01-08 23:00:00,000 INFO kafka.network.Acceptor - Awaiting socket connections on 127.0.0.1:4";
        assert_eq!(addresses(&format!("{line}0001.\n{line}00")), ["127.0.0.1:40001".parse().unwrap()]);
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
        assert_eq!(last_error(log).unwrap(), "java.io.IOException: No space left on device");
        assert_eq!(last_error(&log[log.find("2027-01-08 23:00:00,001").unwrap()..]), None);
    }
}
