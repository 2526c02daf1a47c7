//! Which handles a script's set-up gives out when it is reloaded, so that those of the earlier load stay valid.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::World;
use crate::model::{Body, BodyId, Id, Key, SPIN, Thing, unique_number};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Numbering {
    /// For each body in order of creation. Further ones get numbers from `next_body` on.
    bodies: Vec<Key>,
    next_body: u64,
    /// By number, the stamp of each other part that is the same as before.
    others: Vec<Option<u64>>,
    stamp: u64,
    /// For the rest, whose numbers earlier handles may have.
    fresh_stamp: u64,
}

impl Numbering {
    /// For the set-up of a state file that lists these numbers. `None` if one is there twice, or is absurd.
    pub fn of_file(numbers: &[u64], stamp: u64) -> Option<Self> {
        let (bodies, mut seen) =
            (numbers.iter().map(|&number| Key { number, stamp }).collect(), FxHashSet::default());
        numbers.iter().all(|&it| it < 1 << 62 && seen.insert(it)).then(|| Self {
            bodies,
            stamp,
            fresh_stamp: stamp,
            ..Self::default()
        })
    }

    /// If the script makes what it made when it gave `set_up`, which has since become `present`.
    pub fn as_before(set_up: &World, present: &World) -> Self {
        let mut others = vec![None; set_up.content.counters.others as usize];
        for mut thing in set_up.things().filter(|it| !matches!(it, Thing::Body(_))) {
            others[thing.number() as usize] = Some(thing.key_mut().stamp);
        }
        let (stamp, fresh_stamp) = (present.stamp, unique_number());
        let key = |number: u64| {
            set_up
                .model()
                .bodies
                .row_of_number(number)
                .map_or(Key { number, stamp }, |row| set_up.model().bodies.ids()[row].key())
        };
        let bodies = set_up.created_numbers().into_iter().map(key).collect();
        Self { bodies, next_body: present.content.counters.bodies, others, stamp, fresh_stamp }
    }

    /// For a script that has given `tried` under this numbering. `None` if that was right.
    pub fn corrected(&self, tried: &World, set_up: &World, present: &World) -> Option<Self> {
        let matches = match_bodies(tried, set_up, present);
        let (created, mut next_body) = (tried.created_numbers(), self.next_body);
        let mut bodies = Vec::new();
        for &number in &created {
            let own = tried.model().bodies.row_of_number(number).map(|row| tried.model().bodies.ids()[row]);
            // One that the script has removed again needs no new number, unless another takes this one.
            let is_spare = own.is_none()
                && set_up.model().bodies.row_of_number(number).is_none()
                && number < self.next_body;
            bodies.push(match own.and_then(|id| matches.get(&id)) {
                Some(earlier) => earlier.key(),
                None if is_spare => Key { number, stamp: self.stamp },
                None => (Key { number: next_body, stamp: self.stamp }, next_body += 1).0,
            });
        }
        let then: FxHashMap<u64, String> =
            set_up.things().filter_map(|it| Some((it.number(), set_up.signature(it, &|id| id)?))).collect();
        let (mut others, renamed) =
            (self.others.clone(), |id: BodyId| matches.get(&id).copied().unwrap_or(id));
        for (number, signature) in
            tried.things().filter_map(|it| Some((it.number(), tried.signature(it, &renamed)?)))
        {
            others
                .get_mut(number as usize)
                .filter(|_| then.get(&number) != Some(&signature))
                .map(Option::take);
        }
        let is_right = others == self.others && bodies.iter().map(|it| it.number).eq(created);
        (!is_right).then(|| Self { bodies, others, ..self.clone() })
    }
}

/// For each body of `tried`, the earlier one that it stands for: by its name, or else by its kind and its start, its start
/// alone, or its kind and its order.
fn match_bodies(tried: &World, set_up: &World, present: &World) -> FxHashMap<BodyId, BodyId> {
    fn by<K: Hash + Eq>(
        worlds: [&World; 2],
        matches: &mut FxHashMap<BodyId, BodyId>,
        key: impl Fn(&World, BodyId, &Body) -> Option<K>,
    ) {
        let (taken, mut waiting) = (
            matches.values().copied().collect::<FxHashSet<_>>(),
            FxHashMap::<K, VecDeque<BodyId>>::default(),
        );
        for (id, body) in worlds[1].model().bodies.iter().filter(|it| !taken.contains(&it.0)) {
            key(worlds[1], id, body)
                .into_iter()
                .for_each(|key| waiting.entry(key).or_default().push_back(id));
        }
        for (id, body) in worlds[0].model().bodies.iter() {
            let key = key(worlds[0], id, body).filter(|_| !matches.contains_key(&id));
            matches.extend(key.and_then(|key| Some((id, waiting.get_mut(&key)?.pop_front()?))));
        }
    }
    let kind = |body: &Body| {
        let shape =
            body.rigid().map(|it| it.shape.as_ref().map(|it| std::mem::discriminant(&**it.outline())));
        body.name().is_none().then_some((shape, body.fixed, body.kinematic))
    };
    let start = |world: &World, id: BodyId| {
        world.position(id).ok().map(|pos| <[f64; 3]>::from(pos).map(f64::to_bits))
    };
    let mut matches = FxHashMap::default();
    [set_up, present]
        .into_iter()
        .for_each(|earlier| by([tried, earlier], &mut matches, |_, _, body| body.name().map(String::from)));
    by([tried, set_up], &mut matches, |world, id, body| kind(body).zip(start(world, id)));
    by([tried, set_up], &mut matches, |world, id, body| kind(body).and(start(world, id)));
    by([tried, set_up], &mut matches, |_, _, body| kind(body));
    matches
}

impl World {
    /// Call it on an empty world, and [`Self::end_numbering`] after the set-up.
    pub(crate) fn follow_numbering(&mut self, numbering: Numbering) {
        (self.stamp, self.content.created) = (numbering.stamp, Some(Default::default()));
        self.numbering = Some(Box::new(numbering));
    }

    pub(crate) fn end_numbering(&mut self) {
        self.numbering = None;
    }

    pub(crate) fn stamp(&self) -> u64 {
        self.stamp
    }

    /// Those of the set-up's bodies, in order of creation.
    pub(crate) fn created_numbers(&self) -> Vec<u64> {
        self.content
            .created
            .as_deref()
            .cloned()
            .unwrap_or_else(|| (0..self.content.counters.bodies).collect())
    }

    /// The same, if they don't just count up.
    pub(crate) fn unusual_numbers(&self) -> &[u64] {
        let is_unusual = |all: &&Vec<u64>| !all.iter().copied().eq(0..all.len() as u64);
        self.content.created.as_deref().filter(is_unusual).map_or(&[], Vec::as_slice)
    }

    pub(super) fn next_body_id(&mut self) -> BodyId {
        let mut key = Key { number: self.content.counters.bodies, stamp: self.stamp };
        if let (Some(numbering), Some(created)) = (&self.numbering, &mut self.content.created) {
            key = numbering
                .bodies
                .get(created.len())
                .copied()
                .unwrap_or(Key { number: key.number.max(numbering.next_body), ..key });
            std::sync::Arc::make_mut(created).push(key.number);
        }
        self.content.counters.bodies = self.content.counters.bodies.max(key.number + 1);
        BodyId::from_key(key)
    }

    pub(super) fn next_id<I: Id>(&mut self) -> I {
        let number = self.content.counters.others;
        let planned =
            |it: &Numbering| it.others.get(number as usize).copied().flatten().unwrap_or(it.fresh_stamp);
        self.content.counters.others += 1;
        I::from_key(Key { number, stamp: self.numbering.as_deref().map_or(self.stamp, planned) })
    }

    /// Moves the newest body to where its number belongs, which is the end but for a reload.
    pub(super) fn sort_last_body(&mut self) {
        let Some((last, earlier)) = self.model().bodies.ids().split_last() else { return };
        if earlier.last().is_none_or(|it| it.number() < last.number()) {
            return;
        }
        let (row, len, model) = (
            earlier.partition_point(|it| it.number() < last.number()),
            self.body_count(),
            self.content.model.clone(),
        );
        let motion = &mut self.content.motion;
        motion.y.chunks_mut(motion.stride).take(6).for_each(|column| column[row..len].rotate_right(1));
        let first_spin = (row..len).find_map(|row| model.spin_index(row, motion.stride));
        if let Some((first, own)) = first_spin.zip(model.spin_index(len - 1, motion.stride)) {
            motion.y[first..own + SPIN].rotate_right(SPIN);
        }
        drop(model);
        let model = self.edit_model();
        model.bodies.move_last_to(row);
        model.renumber_slots();
    }

    /// Every part.
    pub(super) fn things(&self) -> impl Iterator<Item = Thing> {
        fn all<I: Id>(ids: &[I]) -> impl Iterator<Item = Thing> {
            ids.iter().map(|&id| id.into())
        }
        let model = self.model();
        let passive = all(model.bodies.ids()).chain(all(model.planes.ids())).chain(all(model.surfaces.ids()));
        let links = all(model.springs.ids()).chain(all(model.joints.ids())).chain(all(model.forces.ids()));
        passive.chain(links).chain(all(model.variables.ids())).chain(self.hooks().map(|it| it.0.into()))
    }

    /// The same for two parts that a reload takes for one. A body has none.
    pub(super) fn signature(&self, thing: Thing, renamed: &dyn Fn(BodyId) -> BodyId) -> Option<String> {
        let on = |kind: &str, bodies: &mut dyn Iterator<Item = BodyId>| {
            format!("{kind} {:?}", bodies.map(|id| renamed(id).number()).collect::<Vec<_>>())
        };
        Some(match thing {
            Thing::Spring(id) => on("spring", &mut self.spring(id).ok()?.bodies()),
            Thing::Joint(id) => self.joint(id).ok().map(|it| on(it.kind.name, &mut it.bodies()))?,
            Thing::Surface(id) => {
                on("surface", &mut self.surface(id).ok()?.triangles.iter().flatten().copied().take(3))
            }
            Thing::Plane(id) => {
                self.plane(id).ok().map(|it| format!("plane {:?}", it.name.clone().ok_or(it.normal)))?
            }
            Thing::Force(id) => self.force(id).ok()?.effect.name().into(),
            Thing::Hook(id) => self.hook(id).ok()?.trigger.name().into(),
            Thing::Variable(_) => "variable".into(),
            Thing::Body(_) => return None,
        })
    }
}
