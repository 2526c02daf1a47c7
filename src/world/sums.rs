//! Sums over neighbours: adding them, and reading them.

use std::sync::Arc;

use super::closure::{BodyState, numbers_function, pair_function};
use super::{Reading, Workspace, World};
use crate::error::{Error, Result};
use crate::forces::law::law_data;
use crate::forces::sums::{PAIR_SUM, VECTOR_PAIR_SUM, WALL_SUM};
use crate::forces::walls::WALL_DRAG;
use crate::forces::{ForceType, Forces};
use crate::geometry::Vec3;
use crate::model::{
    BodyId, Call, Effect, ElementData, ForceId, Function, Role, Stage, SumValues, Targets, gone,
};

/// A Rust closure that is given the values of some sums.
struct Reader<F>(Vec<ForceId>, F);

impl<F: Fn(&Stage, &Call, &[Vec3]) -> Vec3 + Send + Sync> Function for Reader<F> {
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3> {
        let read = |&id: &ForceId| {
            let value = stage.sums.borrow_mut().read(id, call.rows[0]);
            stage.cx.check_sum(id, call.rows[0], value.ok_or_else(|| gone(id.into()))?)
        };
        Ok(self.1(stage, call, &self.0.iter().map(read).collect::<Result<smallvec::SmallVec<[_; 4]>>>()?))
    }

    fn sees_world(&self) -> bool {
        false
    }

    fn sums(&self) -> &[ForceId] {
        &self.0
    }
}

/// # Sums over neighbours
impl World {
    /// For each target, the sum of a number over the other targets within `cutoff`. The closure takes the body, its
    /// neighbour and the time. [`sum_of`](Self::sum_of) reads it.
    ///
    /// ```
    /// use sprung::{Particle, Reading, Targets, World};
    ///
    /// let mut world = World::new();
    /// let first = world.add_particle(Particle::at([0.0, 0.0, 0.0]))?;
    /// world.add_particle(Particle::at([0.5, 0.0, 0.0]))?;
    /// let crowding = world.add_pair_sum(Targets::all(), 1.0, |a, b, _| 1.0 - (a.pos - b.pos).norm())?;
    /// world.add_potential_of_sums(Targets::all(), &[crowding], |_, sums, _| sums[0].x.powi(2))?;
    /// assert_eq!(world.sum_of(crowding, first)?, Reading::Number(0.5));
    /// assert!((world.net_force(first)?.x + 2.0).abs() < 1e-9);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn add_pair_sum(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: f64,
        term: impl Fn(&BodyState, &BodyState, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_within(
            &PAIR_SUM,
            targets.into(),
            cutoff,
            pair_function(move |a, b, t| Vec3::x() * term(a, b, t)),
        )
    }

    /// The same for a vector.
    pub fn add_vector_pair_sum(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: f64,
        term: impl Fn(&BodyState, &BodyState, f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_within(&VECTOR_PAIR_SUM, targets.into(), cutoff, pair_function(term))
    }

    /// For each target, the sum of a number over the planes and the shapes within `cutoff` of its centre. The closure
    /// takes the distance and the time.
    pub fn add_wall_sum(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: f64,
        term: impl Fn(f64, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_within(
            &WALL_SUM,
            targets.into(),
            cutoff,
            numbers_function(move |it, t| Vec3::x() * term(it.x, t)),
        )
    }

    /// Each of those drags the target by −c u, where u is its velocity relative to the wall. The closure gives c.
    pub fn add_wall_drag(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: f64,
        drag: impl Fn(f64, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_within(
            &WALL_DRAG,
            targets.into(),
            cutoff,
            numbers_function(move |it, t| Vec3::x() * drag(it.x, t)),
        )
    }

    fn add_within(
        &mut self,
        kind: &ForceType,
        targets: Targets,
        cutoff: f64,
        function: Arc<dyn Function>,
    ) -> Result<ForceId> {
        self.add_effect(
            Effect::Element(ElementData { targets, ..kind.data(&[cutoff], Some(function)) }),
            None,
        )
    }

    /// As [`add_force`](Self::add_force), for a closure that also takes the body's value of each of these sums. A
    /// number is in x.
    pub fn add_force_of_sums(
        &mut self,
        targets: impl Into<Targets>,
        sums: &[ForceId],
        force: impl Fn(&BodyState, &[Vec3], f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_reader(Role::Force, targets.into(), sums, move |stage, call, sums| {
            force(&BodyState::of(stage, call, 0), sums, stage.time)
        })
    }

    /// The same for an energy, which pushes the neighbours too.
    pub fn add_potential_of_sums(
        &mut self,
        targets: impl Into<Targets>,
        sums: &[ForceId],
        energy: impl Fn(&BodyState, &[Vec3], f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_reader(Role::Potential, targets.into(), sums, move |stage, call, sums| {
            Vec3::x() * energy(&BodyState::at_rest(stage, call, 0), sums, stage.time)
        })
    }

    fn add_reader(
        &mut self,
        role: Role,
        targets: Targets,
        sums: &[ForceId],
        law: impl Fn(&Stage, &Call, &[Vec3]) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        sums.iter().try_for_each(|&id| self.sum_data(id).map(drop))?;
        self.add_effect(
            Effect::Element(law_data(role, Arc::new(Reader(sums.into(), law)), targets, None)),
            None,
        )
    }

    /// A body's value of a sum, now.
    pub fn sum_of(&self, sum: ForceId, body: BodyId) -> Result<Reading> {
        let (is_vector, row) =
            (self.sum_data(sum)?.role().is_some_and(Role::gives_vector), self.body_row(body)?);
        let lent = self.lent_sums.borrow_mut().read(sum, row);
        let value =
            lent.map_or_else(|| self.with_known_sums(|forces, stage| forces.read_sum(stage, sum, row)), Ok)?;
        self.model().check_sum(sum, row, value).map(|it| if is_vector { it.into() } else { it.x.into() })
    }

    pub(crate) fn sum_data(&self, id: ForceId) -> Result<&ElementData> {
        self.refuse_removed(id).and_then(|()| self.model().sum_data(id))
    }

    /// Refuses a closure that may not read the sum. One that is a sum itself sees a stage with the earlier ones alone.
    pub(crate) fn check_reader_of_sum(&self, sum: ForceId, role: Role) -> Result<()> {
        self.sum_data(sum)?;
        if !role.may_read_sums() {
            return Err(Error::invalid(format!("{} cannot read a sum", role.with_article()))
                .with_help("read it in a `force` or a `potential`, or store it from a hook in `data`"));
        }
        match role.is_sum() && self.lent_sums.borrow().get(sum).is_none() {
            true => Err(Error::invalid("a sum may read only those that were added before it")),
            false => Ok(()),
        }
    }

    /// Which of these two forms suits a closure: the one that has a formula, or else what the first pairs give.
    pub(crate) fn gives_vectors(&self, targets: &Targets, [number, vector]: &[Arc<dyn Function>; 2]) -> bool {
        const TRIED: usize = 8;
        let (cx, rows) = (self.context(), targets.rows(self.model()));
        let has_formula = |function: &Arc<dyn Function>| {
            let trace = function.trace(&cx, &mut rows.iter().map(|&row| &cx.bodies.items()[row]), None);
            trace.is_some_and(|it| it.formula.is_ok())
        };
        let is_vector = |&second: &usize| {
            let (stage, call) = (self.stage(), Call { rows: [rows[0], second], ..Call::default() });
            stage.sums.borrow_mut().all = self.sum_values(&|_| true).unwrap_or_default();
            number.call(&stage, &call).is_err() && vector.call(&stage, &call).is_ok()
        };
        !has_formula(number) && (has_formula(vector) || rows.iter().skip(1).take(TRIED).any(is_vector))
    }

    /// Those that are wanted, and some others, for all bodies now.
    pub(crate) fn sum_values(&self, is_wanted: &dyn Fn(ForceId) -> bool) -> Result<Vec<Arc<SumValues>>> {
        self.with_known_sums(|forces, stage| {
            forces.provide_sums(stage, is_wanted).map(|()| stage.sums.borrow().all.clone())
        })
    }

    /// Lends the present stage, with the sums that were worked out for this version of the world.
    fn with_known_sums<T>(&self, work: impl FnOnce(&mut Forces, &Stage) -> T) -> T {
        let lend = |workspace: &mut Workspace, stage: &Stage| {
            // A force may have captured the very closure that asks, which Rhai then has locked.
            workspace.refresh_forces(&stage.cx, Role::is_sum);
            let Workspace { forces, sums, .. } = workspace;
            stage.sums.borrow_mut().all = sums.take().filter(|it| it.0 == self.version).unwrap_or_default().1;
            let result = work(forces, stage);
            *sums = Some((self.version, stage.sums.take().all));
            result
        };
        self.host.account.during(|| self.with_workspace(|workspace, _| lend(workspace, &self.stage())))
    }
}
