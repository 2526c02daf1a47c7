//! The player as one HTML file, with a run in it or a link to its server.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::clip::{self, message};
use super::stream::Film;
use crate::export::as_text;
use crate::export::recording::Recording;

macro_rules! modules {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../player/", $name, ".js")))),*]
    };
}

const MODULES: &[(&str, &str)] = &modules![
    "camera",
    "charts",
    "controls",
    "dom",
    "draw_list",
    "exhibits",
    "film",
    "gestures",
    "gl",
    "inspector",
    "legend",
    "live",
    "main",
    "math",
    "messages",
    "picking",
    "player",
    "pose",
    "renderer",
    "socket",
    "swarm",
    "transport"
];

/// In base64 that is 24 MB.
const MAX_BYTES: usize = 18_000_000;

/// The messages of a run, each after its length, deflated. They are made coarser and then fewer, until they fit a page.
fn package(recording: &mut Recording, failure: Option<&str>) -> Vec<u8> {
    let failure = failure.map(|text| message(&serde_json::json!({ "kind": "failure", "text": text }), &[]));
    loop {
        let (film, mut bytes) = (Film::of(recording, 0), Vec::new());
        for grade in film.finest_grade..clip::GRADES.len() {
            let messages = film.messages(grade);
            let framed = messages
                .iter()
                .chain(&failure)
                .map(|it| [&(it.len() as u32).to_le_bytes(), &it[..]].concat());
            bytes = miniz_oxide::deflate::compress_to_vec_zlib(&framed.collect::<Vec<_>>().concat(), 6);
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

/// Without a recording it follows its server. `failure` says why the run did not finish.
pub(crate) fn page(title: &str, recording: Option<&mut Recording>, failure: Option<&str>) -> String {
    // An import map of data URLs keeps them modules, within one file.
    let url = |source: &str| {
        let source = source.replace("from \"./", "from \"player/");
        format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source))
    };
    let imports: serde_json::Map<_, _> =
        MODULES.iter().map(|(name, source)| (format!("player/{name}.js"), url(source).into())).collect();
    let is_empty = recording.as_ref().is_some_and(|it| !it.has_bodies() && it.exhibits().is_empty());
    let data = recording.map_or_else(String::new, |it| BASE64_STANDARD.encode(package(it, failure)));
    let fill = |slot: &str| match slot {
        "policy" => "script-src 'unsafe-inline' data:; connect-src 'self'".into(),
        "title" => as_text(title).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "style" => include_str!("../../../player/style.css").into(),
        "notice" if is_empty => "This world is empty: it has no bodies to show.".into(),
        "scripts" => format!(
            "<script id=\"film\" type=\"application/octet-stream\">{data}</script>\n\
             <script type=\"importmap\">{}</script>\n\
             <script type=\"module\">import \"player/main.js\";</script>",
            serde_json::json!({ "imports": imports })
        ),
        _ => String::new(),
    };
    // In one pass, so that no text is taken for a slot.
    let pieces = include_str!("../../../player/page.html").split("@@").enumerate();
    pieces.map(|(index, piece)| if index % 2 == 0 { piece.into() } else { fill(piece) }).collect()
}
