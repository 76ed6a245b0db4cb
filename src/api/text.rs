//! How numbers and other people's words appear in our messages.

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
