//! What leaves a run: tables, state files, pictures, and the player's messages.

mod figure;
#[cfg(feature = "pictures")]
mod glb;
#[cfg(feature = "pictures")]
mod movie;
#[cfg(feature = "pictures")]
mod output;
mod page;
mod recording;

pub(crate) use figure::{Figure, Heat, Panel, Series};
#[cfg(feature = "pictures")]
pub(crate) use output::{Earlier, Format, Output, is_closed_pipe, label, probe_columns, probes_path};
#[cfg(feature = "pictures")]
pub(crate) use page::page;
pub(crate) use page::{Stream, message};
pub(crate) use recording::{Recording, labelled, playing_speed};

/// Without the characters that XML forbids, and that terminals obey.
fn as_text(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ")
}
