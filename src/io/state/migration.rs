//! From format 1 to format 2.
//!
//! Format 1 had no table `captures`. Its recipes were plain arrays and maps: a closure was
//! `[name, captures..]`, and each capture a map with one key, which told its kind.

use super::CapturedEntry::{Array, Map, Plain};
use super::*;

/// `None` if a recipe is damaged.
pub(super) fn from_format_1(mut file: StateFile) -> Option<StateFile> {
    let mut migration = Migration { captures: Vec::new() };
    for recipe in recipes(&mut file) {
        *recipe = match &*recipe {
            Map(tags) if let Some(closure) = tags.get("on_collision") => migration.closure(closure),
            Map(_) => migration.value(recipe),
            closure => migration.closure(closure),
        }?;
    }
    Some(StateFile { format: 2, captures: migration.captures, lacks_captures: true, ..file })
}

fn recipes(file: &mut StateFile) -> Vec<&mut CapturedEntry> {
    fn paths(ends: &mut [EndEntry]) -> impl Iterator<Item = &mut CapturedEntry> {
        ends.iter_mut()
            .filter_map(|end| if let EndEntry::Path(path) = end { path.recipe.as_mut() } else { None })
    }
    let mut all = Vec::new();
    for spring in &mut file.springs {
        all.extend(paths(&mut spring.ends).chain(spring.law.iter_mut().flat_map(|law| &mut law.recipe)));
    }
    for joint in &mut file.joints {
        all.extend(paths(&mut joint.ends).chain(&mut joint.recipe));
    }
    for force in &mut file.forces {
        all.extend(&mut force.recipe);
        if let Some(turn) = &mut force.turn {
            all.extend(&mut turn.recipe);
        }
    }
    for hook in &mut file.hooks {
        all.extend(hook.recipe.iter_mut().chain(&mut hook.condition_recipe));
    }
    all.extend(file.variables.iter_mut().flat_map(|variable| &mut variable.recipe));
    all
}

struct Migration {
    captures: Vec<CaptureEntry>,
}

impl Migration {
    fn closure(&mut self, old: &CapturedEntry) -> Option<CapturedEntry> {
        let Array(parts) = old else { return None };
        let (Plain(ValueEntry::Text(name)), captures) = parts.split_first()? else { return None };
        let parameters = name.rsplit('/').next()?.split(',');
        let captures = captures.iter().zip(parameters).map(|(old, name)| self.variable(old, name));
        let captures = captures.collect::<Option<_>>()?;
        Some(CapturedEntry::Closure(FunctionEntry { name: name.clone(), captures }))
    }

    /// It was either shared with a hook of the set-up, or the closure's own.
    fn variable(&mut self, old: &CapturedEntry, name: &str) -> Option<CapturedEntry> {
        let entry = match old {
            Map(tags) if let Some(Array(place)) = tags.get("shared") => {
                let &Plain(ValueEntry::Handle(HandleEntry::Hook(id))) = place.first()? else { return None };
                let place = PlaceEntry { owner: PlaceEntry::part(id), name: name.into(), index: 0 };
                CaptureEntry { place: Some(place), changes: Vec::new() }
            }
            Map(tags) if tags.contains_key("world") => return self.value(old),
            _ => CaptureEntry {
                place: None,
                changes: vec![ChangeEntry { at: Vec::new(), to: Some(self.value(old)?) }],
            },
        };
        self.captures.push(entry);
        Some(CapturedEntry::Variable(self.captures.len() - 1))
    }

    fn values(&mut self, old: &[CapturedEntry]) -> Option<Vec<CapturedEntry>> {
        old.iter().map(|item| self.value(item)).collect()
    }

    fn value(&mut self, old: &CapturedEntry) -> Option<CapturedEntry> {
        let Map(tags) = old else { return None };
        let (tag, content) = tags.first_key_value()?;
        Some(match (tag.as_str(), content) {
            ("value", plain) => plain.clone(),
            ("closure", closure) => self.closure(closure)?,
            ("world", &Plain(ValueEntry::Bool(is_global))) => CapturedEntry::World(is_global),
            ("shape", Plain(ValueEntry::Text(text))) => CapturedEntry::Shape(toml::from_str(text).ok()?),
            ("curve", Array(parts)) => {
                let [Plain(ValueEntry::Text(name)), Array(samples), args @ ..] = &parts[..] else {
                    return None;
                };
                let number = |sample: &CapturedEntry| {
                    if let Plain(ValueEntry::Float(x)) = *sample { Some(x) } else { None }
                };
                let samples = samples.iter().map(number).collect::<Option<_>>()?;
                CapturedEntry::Curve(CurveEntry { name: name.clone(), args: self.values(args)?, samples })
            }
            ("array", Array(items)) => Array(self.values(items)?),
            ("map", Map(entries)) => {
                let mut map = std::collections::BTreeMap::new();
                for (key, item) in entries {
                    map.insert(key.clone(), self.value(item)?);
                }
                Map(map)
            }
            _ => return None,
        })
    }
}
