//! The player, as one HTML file. Its source is the folder `player/`.

mod package;
mod swarm;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::recording::{Animation, Recording};

macro_rules! modules {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../player/", $name, ".js")))),*]
    };
}

const MODULES: [(&str, &str); 14] = modules![
    "camera",
    "charts",
    "dom",
    "gestures",
    "gl",
    "inspector",
    "live",
    "main",
    "math",
    "animation",
    "renderer",
    "draw_list",
    "swarm",
    "transport"
];

/// In base64 that is 24 MB.
const MAX_BYTES: usize = 18_000_000;

/// What the player reads. It is made coarser and then thinner, until it fits a page.
pub(crate) fn package(recording: &mut Recording) -> Vec<u8> {
    loop {
        let (animation, mut bytes) = (Animation::of(recording), Vec::new());
        for packing in package::packings(animation) {
            bytes = packing;
            if bytes.len() <= MAX_BYTES {
                break;
            }
        }
        if bytes.len() <= MAX_BYTES || !recording.thin() {
            recording.warn_of_thinning("a page");
            return bytes;
        }
    }
}

/// Without a recording it asks its server for one.
pub(crate) fn page(title: &str, recording: Option<&mut Recording>) -> String {
    // An import map of data URLs keeps them modules, within one file.
    let url = |source: &str| {
        let source = source.replace("from \"./", "from \"player/");
        format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source))
    };
    let imports: serde_json::Map<_, _> =
        MODULES.iter().map(|(name, source)| (format!("player/{name}.js"), url(source).into())).collect();
    let is_empty = recording.as_ref().is_some_and(|recording| !recording.has_bodies());
    let data = recording.map_or_else(String::new, |recording| BASE64_STANDARD.encode(package(recording)));
    let fill = |slot: &str| match slot {
        "animation" => data.clone(),
        "title" => super::as_text(title).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "style" => include_str!("../../../player/style.css").into(),
        "imports" => serde_json::json!({ "imports": imports }).to_string(),
        "notice" if is_empty => "This world is empty: it has no bodies to show.".into(),
        _ => String::new(),
    };
    // In one pass, so that no text is taken for a slot.
    let pieces = include_str!("../../../player/page.html").split("@@").enumerate();
    pieces.map(|(index, piece)| if index % 2 == 0 { piece.into() } else { fill(piece) }).collect()
}
