//! Cuts lines of input into entries: a command, or a piece of code that is complete.

use crate::script::is_unfinished;

#[derive(Default)]
pub(super) struct Entries {
    pending: String,
}

pub(super) fn is_command(entry: &str) -> bool {
    entry.trim_start().starts_with(':')
}

impl Entries {
    /// Adds a line, and returns the entry that it completes. `ahead` is input that follows it.
    pub fn add(&mut self, line: &str, ahead: &str) -> Option<String> {
        self.pending += line.trim_start_matches('\u{feff}');
        let next = ahead.trim_start();
        let next_word = next.split(|c: char| !c.is_alphanumeric() && c != '_').next();
        let is_open = !self.pending.trim_end().ends_with([';', '}']);
        let begins_with_operator =
            ["+ ", "- ", "* ", "/ ", "** ", "&& ", "|| "].iter().any(|operator| next.starts_with(operator));
        let is_continued = (is_open && begins_with_operator && ahead.starts_with([' ', '\t']))
            || matches!(next_word, Some("else" | "catch"))
            || next.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        if !is_command(&self.pending) && (is_continued || is_unfinished(&self.pending)) {
            return None;
        }
        self.take_rest()
    }

    pub fn take_rest(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.pending)).filter(|entry| !entry.trim().is_empty())
    }

    /// The entries of a text that is all there, such as a paste.
    pub fn split(text: &str) -> Vec<String> {
        let (mut entries, mut end) = (Self::default(), 0);
        let add = |line: &str| {
            end += line.len();
            entries.add(line, &text[end..])
        };
        let mut found: Vec<String> = text.split_inclusive('\n').filter_map(add).collect();
        found.extend(entries.take_rest());
        found
    }
}
