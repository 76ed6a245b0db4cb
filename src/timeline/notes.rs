//! A user's notes, on their way from `kafkatest note` to the operator.
//!
//! Each note is an annotation of its own on the KafkaTest, `kafkatest.dev/note-RUNID-NUMBER`, with the value
//! `TIME TEXT`. So no note overwrites another, however late the operator reads them. The operator only copies them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::{EventKind, TimelineEvent, text};

const PREFIX: &str = "kafkatest.dev/note-";
pub const MAX_NOTES: usize = 100;
pub const MAX_NOTE_BYTES: usize = 256;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("TEXT is empty: say what happened, such as \"upgrade started\"")]
    Empty,
    #[error("TEXT has {0} bytes, and a note may have {MAX_NOTE_BYTES}: shorten it")]
    TooLong(usize),
    #[error("the run has {MAX_NOTES} notes already, which is the limit")]
    TooMany,
}

/// The text as it is stored: one line, with no control character.
pub fn checked_text(text: &str) -> Result<String, Refusal> {
    match text::line(text, usize::MAX).trim() {
        "" => Err(Refusal::Empty),
        line if line.len() > MAX_NOTE_BYTES => Err(Refusal::TooLong(line.len())),
        line => Ok(line.to_owned()),
    }
}

/// The changes to a test's annotations that add a note to this run, and remove the notes of earlier runs.
pub fn add(
    annotations: &BTreeMap<String, String>,
    run_id: &str,
    at: Timestamp,
    text: &str,
) -> Result<BTreeMap<String, Option<String>>, Refusal> {
    let prefix = prefix_of(run_id);
    let key = |number: usize| format!("{prefix}{number}");
    let free_key = (1..=MAX_NOTES).map(key).find(|key| !annotations.contains_key(key)).ok_or(Refusal::TooMany)?;
    let outdated = annotations.keys().filter(|key| key.starts_with(PREFIX) && !key.starts_with(&prefix));
    Ok(outdated.map(|key| (key.clone(), None)).chain([(free_key, Some(format!("{at:.3} {text}")))]).collect())
}

/// This run's notes, oldest first. Anyone who may edit the test can write these annotations, so the limits apply again.
pub fn read(annotations: &BTreeMap<String, String>, run_id: &str) -> Vec<TimelineEvent> {
    let prefix = prefix_of(run_id);
    let note = |(_, value): (&String, &String)| {
        let (at, text) = value.split_once(' ')?;
        Some(TimelineEvent::new(EventKind::Note, at.parse().ok()?, text::line(text, MAX_NOTE_BYTES)))
    };
    let mut notes: Vec<_> = annotations.iter().filter(|(key, _)| key.starts_with(&prefix)).filter_map(note).collect();
    notes.sort_by_key(|note| note.at);
    notes.truncate(MAX_NOTES);
    notes
}

fn prefix_of(run_id: &str) -> String {
    format!("{PREFIX}{run_id}-")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(annotations: &mut BTreeMap<String, String>, run_id: &str, second: i64) -> Result<(), Refusal> {
        for (key, value) in add(annotations, run_id, Timestamp::from_second(second).unwrap(), &format!("at {second}"))?
        {
            match value {
                Some(value) => annotations.insert(key, value),
                None => annotations.remove(&key),
            };
        }
        Ok(())
    }

    #[test]
    fn a_run_takes_notes_up_to_the_limit_and_the_next_run_starts_afresh() {
        let mut annotations = BTreeMap::from([("owner".to_owned(), "payments".to_owned())]);
        (0..100).for_each(|second| apply(&mut annotations, "a1", second).unwrap());
        assert_eq!(apply(&mut annotations, "a1", 100), Err(Refusal::TooMany));
        let texts = read(&annotations, "a1").into_iter().map(|note| note.message);
        assert!(texts.eq((0..100).map(|second| format!("at {second}"))));
        assert_eq!(read(&annotations, "b2"), []);

        apply(&mut annotations, "b2", 200).unwrap();
        assert!(annotations.keys().eq(["kafkatest.dev/note-b2-1", "owner"]));
    }

    #[test]
    fn text_is_one_line_of_a_limited_length() {
        assert_eq!(checked_text(" up\tgrade\x1b[2J\r\n").as_deref(), Ok("up grade [2J"));
        assert_eq!(checked_text(" \x07\n"), Err(Refusal::Empty));
        assert!(checked_text(&"é".repeat(128)).is_ok());
        assert_eq!(checked_text(&"é".repeat(129)), Err(Refusal::TooLong(258)));
    }
}
