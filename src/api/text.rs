//! Other people's text as it comes in, and how it and numbers appear in our messages.

use std::{
    io::{self, Read},
    time::Duration,
};

use thousands::Separable;

/// The most characters in a message of the status.
pub const MESSAGE_LIMIT: usize = 900;

/// `1204` as `1,204`.
pub fn count(number: u64) -> String {
    number.separate_with_commas()
}

/// `1 record`, `1,204 records`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A length of time as people say it: `1.25 ms`, `850 ms`, `60.9 s`, `2 min 5 s`, `3 h 10 min`, `4 days 2 h`.
pub fn duration(time: Duration) -> String {
    // Each unit is chosen after rounding, so that 999.7 ms is `1 s` and not `1000 ms`.
    let seconds = time.as_secs_f64();
    if seconds < 0.9995 {
        return format!("{} ms", rounded(seconds * 1e3));
    }
    if seconds < 119.5 {
        return format!("{} s", rounded(seconds));
    }
    let whole_seconds = seconds.round() as u64;
    if whole_seconds < 3_600 {
        return two_units(whole_seconds, 60, "min", "s");
    }
    let minutes = (seconds / 60.0).round() as u64;
    if minutes < 48 * 60 {
        return two_units(minutes, 60, "h", "min");
    }
    two_units((seconds / 3_600.0).round() as u64, 24, "days", "h")
}

/// At most three digits, with no trailing zeros.
fn rounded(number: f64) -> f64 {
    let scale = match number {
        ..10.0 => 100.0,
        10.0..100.0 => 10.0,
        _ => 1.0,
    };
    (number * scale).round() / scale
}

/// `amount` is in the small unit, and `ratio` of those make the large unit.
fn two_units(amount: u64, ratio: u64, large: &str, small: &str) -> String {
    match amount % ratio {
        0 => format!("{} {large}", amount / ratio),
        rest => format!("{} {large} {rest} {small}", amount / ratio),
    }
}

/// A file's text, whichever byte order mark an editor gave it.
pub fn decode(source: impl Read, most_mib: u64) -> io::Result<String> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).bom_override(true).build(source);
    let mut bytes = Vec::new();
    if decoded.take((most_mib << 20) + 1).read_to_end(&mut bytes)? as u64 > most_mib << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {most_mib} MiB")));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 or UTF-16 text"))
}

/// One line of at most `limit` bytes, with nothing in it that a terminal would act on or that XML forbids.
pub fn line(text: &str, limit: usize) -> String {
    let is_unprintable = |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    let mut line = text.trim().replace(is_unprintable, " ");
    if line.len() > limit {
        line.truncate(line.floor_char_boundary(limit - '…'.len_utf8()));
        line.push('…');
    }
    line
}

/// One word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_print_as_people_say_them() {
        for (seconds, expected) in [
            (0.0, "0 ms"),
            (0.001_25, "1.25 ms"),
            (0.087_54, "87.5 ms"),
            (0.85, "850 ms"),
            (0.999_7, "1 s"),
            (3.0, "3 s"),
            (7.036_81, "7.04 s"),
            (60.871_41, "60.9 s"),
            (119.7, "2 min"),
            (125.0, "2 min 5 s"),
            (3_599.6, "1 h"),
            (11_410.0, "3 h 10 min"),
            (352_800.0, "4 days 2 h"),
        ] {
            assert_eq!(duration(Duration::from_secs_f64(seconds)), expected);
        }
    }

    #[test]
    fn a_line_is_bounded_and_holds_no_escapes() {
        assert_eq!(line("a\x1b[31m\nb", 100), "a [31m b");
        assert_eq!(line("ééééé", 8), "éé…");
    }
}
