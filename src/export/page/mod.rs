//! The player's page, and the messages that it reads. Its source is the folder `player/`.

mod clip;
#[cfg(feature = "pictures")]
mod html;
mod stream;
mod swarm;
mod tracks;

pub(crate) use clip::message;
#[cfg(feature = "pictures")]
pub(crate) use html::page;
pub(crate) use stream::Stream;
