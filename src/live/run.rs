//! One run of a live scene. It is computed ahead of the playhead, and goes back there to be touched.

use std::sync::Arc;

use super::feed::{Feed, Phase};
use super::hand::Hand;
use super::{Playhead, SetUp};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::script::{Options, ParamRead, SavedRun, Session};
use crate::world::World;

/// How far an endless or touched run is ahead of the playhead, in real seconds: freely, and under a drag.
const LEAD: f64 = 3.0;
const LEAD_IN_HAND: f64 = 0.04;
/// The same in bodies times frames, so that a recording holds it.
const MAX_SAMPLES_AHEAD: f64 = 5e5;
/// Checkpoints, and bodies times checkpoints.
const MAX_CHECKPOINTS: usize = 256;
const MAX_BODIES_KEPT: usize = 1_000_000;

pub(super) struct Run {
    session: Session,
    feed: Arc<Feed>,
    /// Its world as the set-up left it.
    loaded: World,
    /// In order of time. There are none if the script has run the world itself, to the end.
    checkpoints: Vec<(SavedRun, Option<Hand>)>,
    hand: Option<Hand>,
    /// Where the hand is to go.
    target: Option<Vec3>,
    /// The time up to which frames are wanted.
    limit: f64,
    is_over: bool,
}

impl Run {
    pub fn start(set_up: &SetUp, options: &Options, feed: &Arc<Feed>) -> Result<Self> {
        let mut session = Session::new(options.clone());
        session.world.observer = Some(feed.clone());
        let outcome = set_up(&mut session).and_then(|()| session.check_params(false));
        feed.set_params(session.params(), outcome.is_ok());
        outcome?;
        session.world.end_script();
        let world = &session.world;
        let limit = if world.duration().is_finite() { f64::INFINITY } else { world.time() };
        let (loaded, stays, feed) = (world.fork(), world.stays_as_set_up(), feed.clone());
        let mut run = Self {
            session,
            feed,
            loaded,
            checkpoints: Vec::new(),
            hand: None,
            target: None,
            limit,
            is_over: false,
        };
        if stays { run.finish().map(|()| run) } else { Ok(run) }
    }

    pub fn params(&self) -> Vec<ParamRead> {
        self.session.params()
    }

    #[cfg(test)]
    pub fn world(&self) -> &World {
        &self.session.world
    }

    /// Frames lie between the playhead's times, so it goes to the one after the limit.
    fn goal(&self) -> f64 {
        self.limit + 1.0 / self.session.world.fps()
    }

    pub fn has_work(&self) -> bool {
        !self.is_over && self.session.world.time() <= self.limit
    }

    pub fn advance(&mut self) -> Result<()> {
        if let (Some(hand), Some(to)) = (&mut self.hand, self.target) {
            hand.pull(&mut self.session.world, to)?;
        }
        self.keep_checkpoint();
        self.feed.go_on(&self.session.world, self.checkpoints.first().map(|first| first.0.time()));
        let goal = self.goal();
        if self.session.world.run_part(goal)? {
            return self.finish();
        }
        if !self.has_work() {
            self.feed.rest();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.is_over = true;
        self.session.unseen(World::show_last_state)?;
        self.feed.set_params(self.session.params(), true);
        self.session.check_params(true)?;
        self.feed.end(Phase::Over, None);
        Ok(())
    }

    /// After an error. A touch may yet take it back to before that.
    pub fn abandon(&mut self) {
        self.is_over = true;
    }

    /// When there are too many, it drops the one whose neighbours are closest for their age.
    fn keep_checkpoint(&mut self) {
        let now = self.session.world.time();
        self.checkpoints.retain(|kept| kept.0.time() < now);
        self.checkpoints.push((self.session.save_run(), self.hand.clone()));
        if self.checkpoints.len()
            > (MAX_BODIES_KEPT / self.session.world.body_count().max(1)).clamp(4, MAX_CHECKPOINTS)
        {
            let time = |index: usize| self.checkpoints[index].0.time();
            let gap = |index: &usize| (time(index + 1) - time(index - 1)) / (now - time(*index)).sqrt();
            let least = (1..self.checkpoints.len() - 1).min_by(|a, b| gap(a).total_cmp(&gap(b)));
            least.into_iter().for_each(|index| _ = self.checkpoints.remove(index));
        }
    }

    pub fn follow(&mut self, at: Playhead, to: Option<Vec3>) -> Result<()> {
        let world = &self.session.world;
        let lead = at.rate * if self.hand.is_some() { LEAD_IN_HAND } else { LEAD };
        let lead = lead.min(MAX_SAMPLES_AHEAD / world.body_count().max(1) as f64 / world.fps());
        (self.limit, self.target) = (self.limit.max(at.time + lead), to.or(self.target));
        Ok(())
    }

    /// Takes the world to the playhead, or as near as it can. False if it can't be touched.
    fn go_back(&mut self, at: Playhead, is_held: bool) -> Result<bool> {
        let earlier = self.checkpoints.partition_point(|kept| kept.0.time() <= at.time).max(1);
        self.checkpoints.truncate(earlier);
        let Some((saved, hand)) = self.checkpoints.last() else { return Ok(false) };
        self.session.restore_run(saved)?;
        (self.hand, self.target, self.is_over) = (hand.clone(), None, false);
        self.release()?;
        self.feed.touch(is_held);
        let world = &mut self.session.world;
        self.feed.silently(|| world.run_part(at.time))?;
        self.limit = world.time();
        Ok(true)
    }

    /// The run has no end while the body is held.
    pub fn grab(&mut self, at: Playhead, point: (u64, Vec3), to: Vec3, size: f64) -> Result<()> {
        if !self.go_back(at, true)? {
            return Ok(());
        }
        let world = &mut self.session.world;
        self.hand = Hand::grab(world, point, to, size, at.rate)?;
        self.hand.iter().try_for_each(|_| world.set_duration(f64::INFINITY))?;
        self.follow(at, Some(to))
    }

    /// From here, the run goes on for its whole duration again.
    pub fn release(&mut self) -> Result<()> {
        let (Some(hand), world) = (self.hand.take(), &mut self.session.world) else { return Ok(()) };
        self.feed.touch(false);
        hand.release(world)?;
        world.set_duration(world.time() + self.loaded.duration())
    }

    /// Runs the script with its new parameters, and hands it the state at the playhead.
    /// False if only a new run can show them.
    pub fn change(&mut self, at: Playhead, set_up: &SetUp, options: &Options) -> Result<bool> {
        if self.loaded.has_run() || !self.go_back(at, false)? {
            return Ok(false);
        }
        let mut session = Session::new(options.clone());
        let outcome = set_up(&mut session);
        self.feed.set_params(session.params(), false);
        outcome?;
        session.world.end_script();
        let fresh = session.world.fork();
        let state = self.session.world.state_under(&self.loaded, &fresh);
        if state.is_none_or(|state| session.load(state).is_err()) {
            return Ok(false);
        }
        session.world.set_duration(self.session.world.duration())?;
        session.world.observer = Some(self.feed.clone());
        (self.loaded, self.session) = (fresh, session);
        self.checkpoints.clear();
        self.follow(at, None).map(|()| true)
    }
}
