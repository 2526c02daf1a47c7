//! The entries that have brought a session to where it is, as a script.

use crate::script::is_unfinished;

/// The variable that holds the last value that was shown.
pub(super) const LAST_VALUE: &str = "ans";

#[derive(Clone, Default)]
pub(super) struct Transcript {
    /// Each with whether it showed a value.
    entries: Vec<(String, bool)>,
    /// An entry has changed something before it failed.
    pub has_gap: bool,
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name and the count of parameters, if the entry is one function's definition.
fn definition(entry: &str) -> Option<(&str, usize)> {
    let (name, rest) = entry.strip_prefix("fn ")?.split_once('(')?;
    let closes_early =
        entry.match_indices('}').any(|(at, _)| at + 1 < entry.len() && !is_unfinished(&entry[..=at]));
    (!closes_early).then_some((name.trim(), words(rest.split(')').next()?).count()))
}

impl Transcript {
    pub fn add(&mut self, entry: &str, has_value: bool) {
        self.entries.push((entry.trim().into(), has_value));
    }

    /// With the reason why it may differ from the session, if there is one.
    pub fn script(&self) -> (String, Option<String>) {
        let mut caveat = self.has_gap.then(|| "it leaves out an entry that failed part way".to_owned());
        let declares = |entry: &str| {
            words(entry).zip(words(entry).skip(1)).any(|pair| matches!(pair, ("let" | "const", LAST_VALUE)))
        };
        let (mut lines, mut is_needed, mut defined) = (Vec::new(), false, Vec::new());
        let own_from = self.entries.iter().position(|entry| declares(&entry.0)).unwrap_or(usize::MAX);
        for (index, (entry, has_value)) in self.entries.iter().enumerate().rev() {
            let function = definition(entry);
            if let Some((name, _)) = function.filter(|_| defined.contains(&function)) {
                caveat = Some(format!("it has only the last definition of `{name}`"));
                continue;
            }
            defined.push(function);
            let mut line = entry.clone();
            if *has_value && std::mem::take(&mut is_needed) {
                let ends = entry.rmatch_indices(';').map(|(at, _)| at + 1);
                let start = ends.into_iter().find(|&end| !is_unfinished(&entry[..end])).unwrap_or(0);
                line.insert_str(start, &format!("let {LAST_VALUE} = "));
            }
            is_needed |= index <= own_from && words(entry).any(|word| word == LAST_VALUE);
            let has_comment = entry.lines().last().is_some_and(|last| last.contains("//"));
            line += match () {
                _ if has_comment => "\n;\n",
                _ if function.is_some() || entry.ends_with(';') => "\n",
                _ => ";\n",
            };
            lines.push(line);
        }
        lines.extend(is_needed.then(|| format!("let {LAST_VALUE} = ();\n")));
        (lines.into_iter().rev().collect(), caveat)
    }
}
