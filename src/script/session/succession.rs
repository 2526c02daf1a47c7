//! A changed script takes over from a running one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Session;
use crate::error::Result;
use crate::script::runtime::Options;
use crate::world::{Numbering, World};

impl Session {
    /// The session that `set_up` gives, with its parts numbered as those of `present`, which has come from `loaded`.
    /// Handles are chosen before the script runs, so where its parts have changed it runs a second time.
    pub fn numbered_after(
        (loaded, present): (&World, &World),
        options: &Options,
        set_up: impl Fn(Options, Numbering) -> Result<Self>,
    ) -> Result<Self> {
        let guess = Numbering::as_before(loaded, present);
        let session = set_up(options.clone(), guess.clone())?;
        match guess.corrected(&session.world, loaded, present) {
            Some(numbering) => Self::set_up_again(options, |quiet| set_up(quiet, numbering)),
            None => Ok(session),
        }
    }

    /// What the set-up prints and warns of has been heard already.
    pub fn set_up_again(options: &Options, set_up: impl FnOnce(Options) -> Result<Self>) -> Result<Self> {
        let (mut quiet, is_heard) = (options.clone(), Arc::new(AtomicBool::new(false)));
        let (listen, is_on) = (options.on_message.clone(), is_heard.clone());
        quiet.on_message = Arc::new(move |message| {
            if is_on.load(Ordering::Relaxed) {
                listen(message)
            }
        });
        set_up(quiet).inspect(|_| is_heard.store(true, Ordering::Relaxed))
    }
}
