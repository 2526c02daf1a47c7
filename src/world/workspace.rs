//! What a world lends to the parts below it: its context, and the workspace that evaluates it.

use std::sync::Arc;

use super::events::Conditions;
use super::{Content, HookTable, World};
use crate::constraints::{ConstraintSolver, Constraints, Reactions, has_joints_or_contact};
use crate::forces::{Forces, Torques};
use crate::model::{Context, Role, Stage, SumValues};
use crate::ode::Method;
use crate::stepping::SleepingBodies;

/// Everything that is derived from a world to make it fast. It is never saved or copied.
#[derive(Default)]
pub(super) struct Workspace {
    pub forces: Forces,
    pub constraints: Constraints,
    pub conditions: Conditions,
    /// The net forces and torques, and the version of the world that they belong to.
    pub net_forces: ((Vec<f64>, Torques), Option<u64>),
    /// The same for the joints and contacts.
    pub reactions: Option<(u64, Arc<Reactions>)>,
    /// The sums that have been read, after that version.
    pub sums: Option<(u64, Vec<Arc<SumValues>>)>,
    pub sleeping: SleepingBodies,
    /// A captured variable has changed since the last step.
    has_news: bool,
}

impl Workspace {
    /// Reads captured variables again.
    pub fn refresh(&mut self, cx: &Context, hooks: &HookTable) {
        self.refresh_forces(cx, |_| true);
        self.has_news |= self.conditions.refresh(cx, hooks);
    }

    pub fn refresh_forces(&mut self, cx: &Context, is_wanted: fn(Role) -> bool) {
        if self.forces.refresh_some(cx, is_wanted) {
            self.has_news = true;
            (self.net_forces.1, self.reactions, self.sums) = (None, None, None);
        }
    }
}

/// When the next body expires.
#[derive(Clone, Copy)]
pub(super) struct Expiry {
    pub time: f64,
    /// If not, the body may leave at the end of the step, and steps stay whole.
    pub affects_others: bool,
}

impl World {
    #[inline]
    pub(crate) fn context(&self) -> Context<'_> {
        let Content { model, settings, closure_time, launches, .. } = &self.content;
        Context { model, settings, closure_time, launches, host: &*self.host, owner: self, culprit: None }
    }

    /// The world that has made this context.
    pub(crate) fn of<'a>(cx: &Context<'a>) -> &'a Self {
        cx.owner.downcast_ref().expect("only a world makes a context")
    }

    /// The present moment.
    pub(crate) fn stage(&self) -> Stage<'_> {
        Stage::new(&self.context(), self.time(), self.content.motion.columns())
    }

    /// Lends the workspace, laid out for the present model. A panic drops it, since it may be half updated.
    pub(super) fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace, &Context) -> T) -> T {
        let (mut workspace, cx) = (self.workspace.take().unwrap_or_default(), &self.context());
        if workspace.forces.revision != Some(cx.revision) {
            workspace.forces.lay_out(cx);
            workspace.constraints.lay_out(cx, &workspace.forces.inverse_masses);
            workspace.reactions = None;
        }
        let result = work(&mut workspace, cx);
        self.workspace.replace(Some(workspace));
        result
    }

    /// Lends the workspace with captured variables read again, to answer a question about now.
    pub(super) fn with_fresh_workspace<T>(&self, work: impl FnOnce(&mut Workspace, &Stage) -> T) -> T {
        self.host.account.during(|| {
            self.with_workspace(|workspace, cx| {
                workspace.refresh(cx, &self.content.hooks);
                work(workspace, &self.stage())
            })
        })
    }

    pub(super) fn with_solver<T>(&self, method: &Method, work: impl FnOnce(ConstraintSolver) -> T) -> T {
        self.with_workspace(|it, cx| {
            work(ConstraintSolver::new(cx, &mut it.forces, &mut it.constraints, method.is_adaptive()))
        })
    }

    pub(super) fn with_fresh_solver<T>(&self, work: impl FnOnce(ConstraintSolver) -> T) -> T {
        let is_adaptive = self.method().is_adaptive();
        self.with_fresh_workspace(|it, stage| {
            work(ConstraintSolver::new(&stage.cx, &mut it.forces, &mut it.constraints, is_adaptive))
        })
    }

    /// Returns whether the forces or the conditions may have changed since the last step.
    pub(super) fn ready_for_step(&self, may_have_changed: bool) -> bool {
        self.with_workspace(|workspace, cx| {
            if may_have_changed || workspace.forces.calls_closures {
                workspace.refresh(cx, &self.content.hooks);
            }
            // Nothing tells what a closure without a formula reads.
            let is_blind = workspace.forces.has_opaque_closures || workspace.conditions.has_opaque_closures();
            std::mem::take(&mut workspace.has_news) || (may_have_changed && is_blind)
        })
    }

    pub(super) fn expiry(&self) -> Expiry {
        self.with_workspace(|workspace, cx| Expiry {
            time: workspace.forces.next_expiry,
            affects_others: workspace.forces.couples_bodies
                || workspace.constraints.is_active
                || cx.settings.track_work,
        })
    }

    /// Whether it has joints, ropes of `max_stretch`, or anything that may collide.
    pub(super) fn is_constrained(&self) -> bool {
        has_joints_or_contact(self.model(), self.settings())
            || (self.model().springs.len() + self.model().surfaces.len() > 0
                && self.with_workspace(|it, _| it.constraints.is_active))
    }

    /// Whether a constraint can become active or inactive.
    pub(super) fn may_switch(&self) -> bool {
        self.with_workspace(|workspace, _| workspace.constraints.may_switch)
    }
}
