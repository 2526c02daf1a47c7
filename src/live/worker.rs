//! The playground's engine, as `player/playground/worker.js` calls it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use wasm_bindgen::prelude::wasm_bindgen;

use super::{Feed, Live};
use crate::platform::files::Grant;
use crate::script::{Options, Session};
use crate::source::Source;

#[wasm_bindgen]
extern "C" {
    /// The worker passes each on to the page.
    fn deliver(message: Vec<u8>);
}

/// A live scene without files.
#[wasm_bindgen]
pub struct Engine {
    live: Live,
    source: Rc<RefCell<Arc<Source>>>,
}

#[wasm_bindgen]
impl Engine {
    /// With the text of its first script.
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str) -> Self {
        let source = Rc::new(RefCell::new(Source::new("scene", text)));
        let current = source.clone();
        let set_up = move |session: &mut Session| session.run(&current.borrow(), None).map(drop);
        let options = Options { files: Grant::Nothing, ..Options::new(drop) };
        Self { live: Live::new(Box::new(set_up), options, Feed::new(deliver)), source }
    }

    /// Runs this script from now on.
    pub fn load(&mut self, text: &str) {
        self.source.replace(Source::new("scene", text));
        self.live.outdate();
    }

    /// Takes a command of the page, as JSON.
    pub fn obey(&mut self, command: &str) {
        serde_json::from_str(command).into_iter().for_each(|command| self.live.obey(command));
    }

    /// False if there was nothing to do.
    pub fn work(&mut self) -> bool {
        self.live.work()
    }
}
