//! Carries a change of a scene's set-up into the state of a run, by a three-way merge of their state files.

use std::collections::{BTreeMap, BTreeSet};

use toml::Value;

use super::{StateFile, TriggerEntry};

/// The run and the change have both altered one thing.
struct Conflict;

impl StateFile {
    /// This state has come from the set-up `before`. It gains what is different in `after`.
    /// `None` if that has other parts, or differs in something that the run has changed too.
    pub fn rebased(mut self, mut before: Self, mut after: Self) -> Option<Self> {
        // A file holds only what the run has changed in captured variables, so those follow the set-up by themselves.
        (before.captures, after.captures) = (Vec::new(), Vec::new());
        for (old, new) in before.hooks.iter().zip(&mut after.hooks) {
            // A hook with a new period counts from its next firing.
            if let TriggerEntry::Every { start: first, period, .. } = old.trigger
                && let TriggerEntry::Every { start: new_start, period: new_period, .. } = &mut new.trigger
                && period != *new_period
                && let TriggerEntry::Every { start, fired, .. } =
                    &mut self.hooks.iter_mut().find(|it| it.id == old.id)?.trigger
            {
                (*start, *fired, *new_start) = (*start + *fired as f64 * period, 0, first);
            }
        }
        let [run, before, after] = [&self, &before, &after].map(|file| Value::try_from(file).ok());
        merge(Some(run?), Some(&before?), Some(&after?)).ok()??.try_into().ok()
    }
}

/// The entries of a list of parts, by their ids.
fn by_id(entries: &[Value]) -> Option<BTreeMap<i64, &Value>> {
    entries.iter().map(|entry| Some((entry.get("id")?.as_integer()?, entry))).collect()
}

fn merge(
    run: Option<Value>,
    before: Option<&Value>,
    after: Option<&Value>,
) -> Result<Option<Value>, Conflict> {
    match (run, before, after) {
        (run, ..) if before == after => Ok(run),
        (Some(Value::Table(mut run)), Some(Value::Table(before)), Some(Value::Table(after))) => {
            for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                let merged = merge(run.remove(key), before.get(key), after.get(key))?;
                run.extend(merged.map(|value| (key.clone(), value)));
            }
            Ok(Some(run.into()))
        }
        (Some(Value::Array(run)), Some(Value::Array(before)), Some(Value::Array(after)))
            if let Some((before, after)) = by_id(before).zip(by_id(after)) =>
        {
            let kept = by_id(&run).ok_or(Conflict)?;
            if !before.keys().eq(after.keys())
                || before.iter().any(|(id, it)| !kept.contains_key(id) && after[id] != *it)
            {
                return Err(Conflict);
            }
            let part = |entry: Value| {
                let id = entry.get("id").and_then(Value::as_integer).ok_or(Conflict)?;
                merge(Some(entry), before.get(&id).copied(), after.get(&id).copied())?.ok_or(Conflict)
            };
            Ok(Some(Value::Array(run.into_iter().map(part).collect::<Result<_, _>>()?)))
        }
        (run, ..) if run.as_ref() == before => Ok(after.cloned()),
        _ => Err(Conflict),
    }
}
