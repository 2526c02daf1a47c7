//! The keys by which a script reads a table's columns. No two are the same.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::Layout;
use super::unguarded;

/// A header as a name that a script can write: `Start Time (s)` is `start_time_s`.
pub(crate) fn key_of(header: &str) -> String {
    let words = header.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let key = words.collect::<Vec<_>>().join("_").to_lowercase();
    if key.is_empty() { header.trim().into() } else { key }
}

/// For each name, whether it comes more than once.
fn repeats(names: &[String]) -> Vec<bool> {
    let mut uses = FxHashMap::default();
    names.iter().for_each(|name| *uses.entry(name).or_insert(0) += 1);
    names.iter().map(|name| uses[name] > 1).collect()
}

pub(super) fn keys_of(layout: &Layout, columns: &[usize]) -> Vec<String> {
    let name = |&column: &usize| match layout.header.cell(column) {
        "" => format!("column_{}", column + 1),
        name => unguarded(name).to_owned(),
    };
    let names: Vec<String> = columns.iter().map(name).collect();
    let names = with_groups(&names, layout, columns).unwrap_or_else(|| numbered(&names));
    // Names that would share a key, such as `t` and `T`, stay as they are written.
    let keys: Vec<String> = names.iter().map(|name| key_of(name)).collect();
    let is_shared = repeats(&keys);
    let choices = keys.into_iter().zip(names).zip(is_shared);
    choices.map(|((key, name), is_shared)| if is_shared { name } else { key }).collect()
}

/// Adds to each repeated name that of its group, from the line above. `None` if they still repeat.
fn with_groups(names: &[String], layout: &Layout, columns: &[usize]) -> Option<Vec<String>> {
    let (groups, mut group) = (layout.groups.as_ref()?, "");
    let grouped = names.iter().zip(repeats(names)).zip(columns).map(|((name, is_repeated), &column)| {
        // A spreadsheet writes a merged cell in its first column.
        group = Some(groups.cell(column)).filter(|cell| !cell.is_empty()).unwrap_or(group);
        if is_repeated { format!("{name} {group}") } else { name.clone() }
    });
    Some(grouped.collect::<Vec<_>>()).filter(|names| !repeats(names).contains(&true))
}

/// Repeated names count from 1, so that the bare name reads none of them.
fn numbered(names: &[String]) -> Vec<String> {
    let (mut taken, mut counts) = (names.iter().cloned().collect::<FxHashSet<_>>(), FxHashMap::default());
    let number = |(name, is_repeated): (&String, bool)| {
        let (mut unique, count) = (name.clone(), counts.entry(name.clone()).or_insert(0));
        while is_repeated && !taken.insert(unique.clone()) {
            *count += 1;
            unique = format!("{name}_{count}");
        }
        unique
    };
    names.iter().zip(repeats(names)).map(number).collect()
}
