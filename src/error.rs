//! The one error type: where, what, and what to do.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::source::Location;

/// The result of anything in sprung that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whether a search's trial has failed. A fatal error is passed on.
pub(crate) fn has_failed(trial: Result<()>) -> Result<bool> {
    match trial {
        Err(error) if error.is_fatal() => Err(error),
        _ => Ok(trial.is_err()),
    }
}

/// The kind of an [`Error`], for hosts that react to each in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value or a request that can't be right. Nothing was changed.
    Invalid,
    /// A script that does not load.
    Syntax,
    /// A script that failed as it ran.
    Script,
    /// A step gave numbers that are not finite, or a solver did not converge. A world keeps its last good state.
    Diverged,
    /// A file could not be read or written.
    Io,
    /// The run was cancelled. The world keeps its last whole step.
    Interrupted,
    /// The call has spent its [`Budget`](crate::Budget). The world keeps its last whole step.
    Budget,
    /// A script asked for a file that its host has not granted.
    Denied,
}

/// What went wrong. `Display` gives the whole report, with a marked excerpt of the script.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    /// Printed beside the mark in the excerpt.
    label: Option<String>,
    help: Option<String>,
    /// For the code that catches it, such as what was computed before the failure.
    attachment: Option<Arc<dyn Any + Send + Sync>>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            location: None,
            label: None,
            help: None,
            attachment: None,
        }))
    }

    /// An error of the kind [`ErrorKind::Invalid`], such as a host's hook may return.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn io(action: &str, path: &std::path::Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} `{}`: {cause}", path.display()))
    }

    pub(crate) fn diverged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Diverged, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn with_label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    /// Says what the engine was doing, unless something nearer the cause has said so.
    pub(crate) fn in_context(mut self, label: impl FnOnce() -> String) -> Self {
        self.0.label.get_or_insert_with(label);
        self
    }

    /// Places the error, unless it has a place already: the innermost one is the most exact.
    /// But a place in the standard library gives way to the user's, where the mistake is fixed.
    pub(crate) fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        let location = location.into();
        let is_better = |known: &Location| {
            known.is_in_library() && location.as_ref().is_some_and(|new| !new.is_in_library())
        };
        if self.0.location.as_ref().is_none_or(is_better) {
            self.0.location = location;
        }
        self
    }

    pub(crate) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    pub(crate) fn with_attachment(mut self, attachment: impl Any + Send + Sync) -> Self {
        self.0.attachment = Some(Arc::new(attachment));
        self
    }

    pub(crate) fn attachment<T: Any>(&self) -> Option<&T> {
        self.0.attachment.as_ref()?.downcast_ref()
    }

    /// A search may go on past a trial that fails, but not past an interrupt or a spent budget.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self.kind(), ErrorKind::Interrupted | ErrorKind::Budget)
    }

    pub(crate) fn unless_fatal(self) -> Result<Self> {
        if self.is_fatal() { Err(self) } else { Ok(self) }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the place or the cure.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The place in a script.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// Every word of the report on one line, without the excerpt.
    pub(crate) fn summary(&self) -> String {
        let parts = [Some(self.message()), self.0.label.as_deref(), self.help()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    fn render(&self, level: Level<'_>) -> String {
        let mut group = Group::with_title(level.primary_title(self.message()));
        let label = self.0.label.as_deref();
        if let Some(location) = self.location().filter(|at| !at.source.text.is_empty()) {
            let (line, span) = location.excerpt();
            let mark = AnnotationKind::Primary.span(span).label(label);
            let snippet = Snippet::source(line).line_start(location.line()).path(location.file());
            group = group.element(snippet.annotation(mark));
        } else {
            let origin =
                |at: &Location| Origin::path(at.file().to_owned()).line(at.line()).char_column(at.column());
            group = group
                .elements(self.location().map(origin))
                .elements(label.map(|label| Level::NOTE.message(label)));
        }
        if let Some(help) = self.help() {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Level::ERROR))
    }
}

// `main` and `unwrap` print this form, so it is the readable report too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Attached to warnings that differ only in their figures, so that one place gives one.
pub(crate) struct Topic(pub &'static str);

/// Something that the author of a scene should know, but that stops nothing.
#[derive(Clone, Debug)]
pub struct Warning(pub(crate) Error);

impl Warning {
    /// What was noticed, without the place or the cure.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help()
    }

    /// The place in a script.
    pub fn location(&self) -> Option<&Location> {
        self.0.location()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.render(Level::WARNING))
    }
}
