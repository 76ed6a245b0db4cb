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

/// `850 ms`, `60.9 s`.
pub fn duration(time: Duration) -> String {
    if time < Duration::from_secs(1) {
        format!("{} ms", time.as_millis())
    } else {
        format!("{:.1} s", time.as_secs_f64())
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

/// One line of at most `limit` bytes, with nothing in it that a terminal would act on.
pub fn line(text: &str, limit: usize) -> String {
    let mut line = text.trim().replace(char::is_control, " ");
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
    fn a_line_is_bounded_and_holds_no_escapes() {
        assert_eq!(line("a\x1b[31m\nb", 100), "a [31m b");
        assert_eq!(line("ééééé", 8), "éé…");
    }
}
