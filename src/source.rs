//! Script texts, and places in them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A script's text, with the name that errors show.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    line_starts: Vec<usize>,
    /// The lines and columns that come before it.
    skipped: [usize; 2],
}

/// Drops a BOM, and turns CRLF and CR into LF.
pub(crate) fn with_plain_line_ends(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        let text = with_plain_line_ends(text);
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Arc::new(Self { name: name.into(), text, line_starts, skipped: [0; 2] })
    }

    /// Lines count from 1.
    fn line(&self, number: usize) -> &str {
        let start = self.line_starts.get(number.wrapping_sub(1)).copied().unwrap_or(self.text.len());
        let end = self.line_starts.get(number).map_or(self.text.len(), |next| next - 1);
        &self.text[start..end.max(start)]
    }

    /// The byte at which a line and column, both from 1, begin.
    pub fn offset(&self, line: usize, column: usize) -> usize {
        let start = self.line_starts.get(line.wrapping_sub(1)).copied().unwrap_or(self.text.len());
        let text = self.line(line);
        start + text.char_indices().nth(column.saturating_sub(1)).map_or(text.len(), |(at, _)| at)
    }
}

/// A place in a script.
#[derive(Clone)]
pub struct Location {
    pub(crate) source: Arc<Source>,
    offset: usize,
}

impl Location {
    pub(crate) fn new(source: &Arc<Source>, offset: usize) -> Self {
        Self { source: source.clone(), offset: source.text.floor_char_boundary(offset) }
    }

    /// In a script that a host has parsed itself, so that its text is unknown.
    pub(crate) fn unseen(line: usize, column: usize) -> Self {
        let skipped = [line, column].map(|count| count.saturating_sub(1));
        Self::new(
            &Arc::new(Source { name: "<script>".into(), text: String::new(), line_starts: vec![0], skipped }),
            0,
        )
    }

    /// The script's path or name.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.source.skipped[0] + self.source.line_starts.partition_point(|&start| start <= self.offset)
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.source.text[self.line_start()..self.offset].chars().count() + 1 + self.source.skipped[1]
    }

    pub(crate) fn is_in_library(&self) -> bool {
        self.file().starts_with("std/")
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    fn line_start(&self) -> usize {
        self.source.line_starts[self.line() - 1 - self.source.skipped[0]]
    }

    /// The text from here to the end of the script.
    pub(crate) fn rest(&self) -> &str {
        &self.source.text[self.offset..]
    }

    /// The line, and the span of the word or symbol that begins here.
    pub(crate) fn excerpt(&self) -> (&str, Range<usize>) {
        let line = self.source.line(self.line());
        let start = (self.offset - self.line_start()).min(line.len());
        let rest = &line[start..];
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let width = word.max(rest.chars().next().map_or(0, char::len_utf8));
        (line, start..start + width)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file(), self.line(), self.column())
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
