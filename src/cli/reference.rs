//! The script reference and `:help`, from the descriptions that functions are registered with and
//! the doc comments of the standard library.

use super::console::Console;
use super::{Failure, Outcome};
use crate::error::Result;
use crate::script::{API, STDLIB, parts_of};
use crate::text;

pub(super) struct Item {
    pub section: String,
    pub signatures: Vec<String>,
    pub doc: String,
}

pub(super) fn items() -> Vec<Item> {
    let native = API.entries.iter().map(|entry| Item {
        section: entry.section.into(),
        signatures: entry.signatures.clone(),
        doc: entry.doc.into(),
    });
    native.chain(STDLIB.iter().flat_map(|(path, text)| module_items(path, text))).collect()
}

/// A comment at the margin describes the module, or the public functions or constants below it.
fn module_items(path: &str, text: &str) -> Vec<Item> {
    let module = path.trim_start_matches("std/");
    let item = |paragraph: &str| {
        let doc: Vec<&str> = paragraph
            .lines()
            .filter_map(|line| line.strip_prefix("//"))
            .map(|line| line.trim_start_matches(['/', '!']).trim())
            .collect();
        let signature = |line: &str| {
            let declared = line
                .strip_prefix("fn ")
                .map(|rest| rest.split(" {").next().unwrap_or(rest))
                .or_else(|| line.strip_prefix("export const ")?.split(' ').next());
            declared.map(|name| format!("{module}::{name}"))
        };
        let signatures: Vec<String> = if paragraph.starts_with("//!") {
            vec![format!("import \"{path}\" as {module};")]
        } else {
            paragraph.lines().filter_map(signature).collect()
        };
        (!signatures.is_empty()).then(|| Item { section: path.into(), signatures, doc: doc.join(" ") })
    };
    text.replace('\r', "").split("\n\n").filter_map(item).collect()
}

fn name_of(signature: &str) -> &str {
    let name = parts_of(signature).1;
    name.rsplit([':', ' ']).next().unwrap_or(name).trim_end_matches(';')
}

fn markdown() -> String {
    let mut page = String::from(
        "# Script reference\n\n\
         `sprung reference` prints this page, and `:help NAME` in the REPL shows its entries. A `?` marks an argument\n\
         that may be left out. [The language](language.md) has the rules that hold everywhere.\n",
    );
    let mut section = String::new();
    for item in items() {
        if item.section != section {
            section = item.section;
            page += &format!("\n## {section}\n\n");
        }
        page += &format!("- `{}`: {}\n", item.signatures.join("`, `"), item.doc);
    }
    page
}

/// The entries for a name such as `spring`, `world.spring`, `forces::drag`, `body` or `forces`.
pub(super) fn describe(query: &str) -> Result<String> {
    let (query, items) = (query.trim().trim_end_matches("()"), items());
    let is_meant =
        |signature: &String| name_of(signature) == query || signature.split('(').next() == Some(query);
    let is_owned = |signature: &String| {
        parts_of(signature).0 == query
            || signature.starts_with(&format!("{}::", query.trim_start_matches("std/")))
    };
    let entry = |item: &Item| format!("{}\n    {}", item.signatures.join(", "), item.doc);
    let is_found = |item: &&Item| item.signatures.iter().any(|it| is_meant(it) || is_owned(it));
    let found: Vec<String> = items.iter().filter(is_found).map(entry).collect();
    let names = items.iter().flat_map(|item| &item.signatures).map(|signature| name_of(signature));
    match query.rsplit_once('.') {
        _ if !found.is_empty() => Ok(found.join("\n")),
        Some((_, member)) => describe(member),
        None => Err(text::unknown("name", query, names)),
    }
}

pub(super) fn show(name: Option<&str>, console: &Console) -> Outcome {
    console.say(name.map_or_else(|| Ok(markdown()), describe).map_err(Failure::Usage)?.trim_end());
    Ok(())
}
