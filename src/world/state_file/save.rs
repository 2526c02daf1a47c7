//! Writes a world as a state file.

use std::path::Path;

use super::format::*;
use crate::error::{Error, Result};
use crate::files;
use crate::world::model::Counters;
use crate::world::spring::Link;
use crate::world::table::Id;
use crate::world::term::Term;
use crate::world::{BodyId, End, Role, Settings, TermKind, Value, World};

impl World {
    /// Writes the state as TOML, for `sprung run --resume`. A failure leaves an earlier file whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write_atomically(path.as_ref(), self.to_toml()?.as_bytes())
    }

    pub(crate) fn to_toml(&self) -> Result<String> {
        toml::to_string(&self.to_file())
            .map_err(|cause| Error::invalid(format!("cannot save the world: {cause}")))
    }

    fn to_file(&self) -> StateFile {
        let (content, model) = (&self.content, self.model());
        // The duration says where a run stops, which is for the next run to say.
        let settings = Settings::names().filter(|&name| name != "duration");
        let surface = |(id, surface): (_, &crate::world::term::Surface)| SurfaceEntry {
            id: number(id),
            triangles: surface.triangles.iter().map(|corners| corners.map(BodyId::number)).collect(),
        };
        let hook = |(id, hook): (_, &crate::world::hooks::Hook)| HookEntry {
            id: number(id),
            enabled: hook.enabled,
            trigger: hook.trigger.clone(),
            recipe: self.recipe(number(id), || hook.action.recipe()),
            condition_recipe: self.recipe(number(id), || hook.condition.as_ref()?.recipe()),
        };
        let variable =
            |(slot, (id, variable)): (usize, (_, &crate::world::variable::Variable))| VariableEntry {
                id: number(id),
                value: content.motion.columns().variable(slot),
                mass_of: variable.mass_of.map(BodyId::number),
                recipe: self.recipe(number(id), || variable.function.recipe()),
            };
        StateFile {
            format: FORMAT,
            time: content.time,
            work: content.motion.work(),
            steps: content.cost.steps,
            rejected: content.cost.rejected,
            evaluations: content.cost.evaluations,
            random_words: content.random.get_word_pos() as u64,
            carry: content.carry,
            last_frame: content.frames.last.filter(|_| self.has_frame_hooks()),
            step_hooks_due: content.step_hooks_due,
            params: self.host.params.clone(),
            clock: content.clock,
            counters: Counters { set_up: Some(self.set_up()), ..content.counters },
            settings: settings
                .filter_map(|name| Some((name.into(), content.settings.get_if_set(name).ok()??)))
                .collect(),
            data: self.data().clone(),
            bodies: (0..model.bodies.len()).map(|row| self.body_entry(row)).collect(),
            springs: model.springs.iter().map(|(id, link)| self.spring_entry(number(id), link)).collect(),
            surfaces: model.surfaces.iter().map(surface).collect(),
            forces: model.terms.iter().map(|(id, term)| self.force_entry(number(id), term)).collect(),
            hooks: self.hooks().map(hook).collect(),
            variables: model.variables.iter().enumerate().map(variable).collect(),
            memory: content.memory.clone(),
            flight: content.flight.clone(),
            end: EndMark { complete: true },
        }
    }

    /// Only what came after the set-up needs one.
    fn recipe(&self, id: u64, recipe: impl FnOnce() -> Option<Value>) -> Option<Value> {
        self.content.counters.set_up.is_some_and(|set_up| id >= set_up.others).then(recipe).flatten()
    }

    fn body_entry(&self, row: usize) -> BodyEntry {
        let (bodies, motion) = (&self.model().bodies, self.content.motion.columns());
        let body = &bodies.items()[row];
        BodyEntry {
            id: bodies.ids()[row].number(),
            name: body.name().map(str::to_owned),
            pos: motion.pos(row).into(),
            vel: motion.vel(row).into(),
            mass: body.mass,
            radius: body.radius,
            fixed: body.fixed,
            born: body.born,
            lifetime: body.lifetime.is_finite().then_some(body.lifetime),
            color: body.color().cloned(),
            data: body.data().cloned().unwrap_or_default(),
        }
    }

    fn spring_entry(&self, id: u64, link: &Link) -> SpringEntry {
        let ends = link.ends.each_ref().map(|end| match end {
            End::Body(body) => EndEntry::Body(body.number()),
            End::Offset(..) => unimplemented!("PENDING"),
            End::Point(point) => EndEntry::Point((*point).into()),
            End::Path(path) => EndEntry::Path(ClosureEntry { recipe: self.recipe(id, || path.recipe()) }),
        });
        let law = link.law.as_ref().map(|law| ClosureEntry { recipe: self.recipe(id, || law.recipe()) });
        SpringEntry {
            id,
            ends,
            k: link.k,
            damping: link.damping,
            rest: link.rest,
            max_stretch: link.max_stretch,
            law,
        }
    }

    fn force_entry(&self, id: u64, term: &Term) -> ForceEntry {
        let kind = match &term.kind {
            &TermKind::Gravitation { g, softening } => ForceKind::Gravitation { g, softening },
            TermKind::Law { role, targets, cutoff, .. } => {
                let targets =
                    targets.0.as_ref().map(|bodies| bodies.iter().map(|target| target.0.number()).collect());
                let law = LawEntry { targets, cutoff: *cutoff };
                match role {
                    Role::Potential => ForceKind::Potential(law),
                    Role::PairForce => ForceKind::PairForce(law),
                    Role::PairPotential => ForceKind::PairPotential(law),
                    _ => ForceKind::Force(law),
                }
            }
            &TermKind::Wind { surface, density, .. } => ForceKind::Wind { surface: number(surface), density },
            TermKind::Animation { body, .. } => ForceKind::Animate { body: body.number() },
        };
        ForceEntry {
            id,
            enabled: term.enabled,
            kind,
            recipe: self.recipe(id, || term.kind.functions()[0]?.recipe()),
        }
    }
}

fn number(id: impl Id) -> u64 {
    id.key().number
}
