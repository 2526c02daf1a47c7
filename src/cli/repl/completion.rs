//! The line editor's helper: completes names, and knows when an entry goes on.

use std::cell::RefCell;
use std::rc::Rc;

use rustyline::Context;
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::validate::{ValidationContext, ValidationResult, Validator};

use super::entries::{Entries, is_command};
use super::shell::{COMMANDS, Shell};
use crate::script::{API, is_unfinished, parts_of};

pub(super) struct Helper(pub Rc<RefCell<Shell>>);

impl rustyline::Helper for Helper {}
impl rustyline::highlight::Highlighter for Helper {}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let entries = Entries::split(context.input());
        let goes_on = entries.last().is_some_and(|entry| !is_command(entry) && is_unfinished(entry));
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        if line.starts_with(":load ") || line.starts_with(":dump ") {
            let (start, paths) = FilenameCompleter::new().complete_path(line, cursor)?;
            return Ok((start, paths.into_iter().map(|path| path.replacement).collect()));
        }
        let before = line[..cursor].trim_end_matches(is_word);
        let session = &mut self.0.borrow_mut().session;
        let mut names = if before.trim() == ":" {
            COMMANDS.iter().filter_map(|command| Some(command.0[1..].split(' ').next()?.into())).collect()
        } else if line.starts_with(":help ") {
            API.signatures().map(|signature| parts_of(signature).1.into()).collect()
        } else if let Some(path) = before.strip_suffix("::") {
            session.names_in_module(&path[path.trim_end_matches(is_word).len()..])
        } else if let Some(path) = before.strip_suffix('.') {
            // Without brackets for calls, so that completing runs nothing.
            let start = path.trim_end_matches(|c| is_word(c) || ".[]\"".contains(c)).len();
            session.members_of(path[start..].trim_start_matches('['))
        } else {
            session.names()
        };
        names.retain(|name| name.starts_with(&line[before.len()..cursor]));
        names.sort();
        names.dedup();
        Ok((before.len(), names))
    }
}
