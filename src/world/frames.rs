//! Frames: moments shown to probes, frame hooks and outputs. They never change the trajectory.

use std::sync::Arc;

use super::World;
use super::hook_table::Occasion;
use super::hooks::{History, Reading, Trigger, in_hook};
use super::step::Stepper;
use crate::error::{Error, Result, Topic};
use crate::model::{HookId, Motion, Sampling, Tracks, Value};
use crate::platform::guard::Guard;
use crate::text;

pub(crate) struct Frame<'a> {
    pub world: &'a World,
    pub probes: &'a [(String, Reading)],
}

/// Follows a run from outside the scene. Forks don't inherit it.
pub(crate) trait Observer: Send + Sync {
    fn wants_frames(&self) -> bool;
    fn frame(&self, frame: &Frame) -> Result<()>;
    /// A step has ended at `time`, of a run that ends at `end`.
    fn progress(&self, time: f64, end: f64);
    /// Whether [`World::run_part`] is to return, between two steps.
    fn wants_pause(&self) -> bool {
        false
    }
}

impl World {
    pub(super) fn has_frame_hooks(&self) -> bool {
        self.content.hooks.has(Occasion::Frame)
    }

    /// The time of the next frame, or infinity if nobody looks at frames.
    pub(super) fn next_frame_time(&self) -> f64 {
        let is_observed = self.observer.as_ref().is_some_and(|observer| observer.wants_frames());
        if !is_observed && self.sampling() != Sampling::Clamp && !self.has_frame_hooks() {
            return f64::INFINITY;
        }
        self.content.frames.next(self.content.clock.reached(), self.settings().fps)
    }

    /// The default `fps` suits neither years nor nanoseconds.
    pub(super) fn warn_of_frame_count(&self) {
        let fps = self.settings().fps;
        let frames = (self.settings().duration() - self.time()) * fps;
        let message = match frames {
            _ if self.next_frame_time().is_infinite() || frames.is_infinite() => return,
            1e7.. => format!("this run has {} frames, which will take long", text::rounded(frames, 2)),
            ..0.1 if frames > 0.0 && self.time() == 0.0 => {
                "this run is far shorter than a frame, so only its ends show".into()
            }
            _ => return,
        };
        let better = text::rounded(1e3 * fps / frames, 2);
        let help = format!("`fps` counts frames a simulated second; {better} gives a thousand");
        self.host.warn(Error::invalid(message).with_attachment(Topic("frames")).with_help(help));
    }

    /// It lies within the stepper's step, or else is now.
    pub(super) fn show_frame(&mut self, time: f64, motion: Motion, stepper: Option<&Stepper>) -> Result<()> {
        let mut tracks = self.tracks_of_frame(time, &motion.y, stepper);
        self.content.frames.last = Some(time);
        self.run.closures_ran |= self.has_frame_hooks();
        let observer = self.observer.as_ref();
        let show = |frame: &Frame| observer.map_or(Ok(()), |observer| observer.frame(frame));
        for (id, reading) in self.present((time, motion, &mut tracks), true, show)? {
            if let Trigger::Probe { history: Some(history), .. } = &mut self.hook_mut(id)?.trigger {
                let History { times, values } = Arc::make_mut(history);
                times.push(time);
                values.push(reading);
                let place = values.len() - 1;
                tracks.iter().for_each(|view| self.add_tracked_reading(id, place, view));
            }
        }
        Ok(())
    }

    /// Ends the outputs with the state as it is, if that lies between frames. Scenes don't see it.
    pub(crate) fn show_last_state(&mut self) -> Result<()> {
        match &self.observer {
            Some(observer) if observer.wants_frames() && !self.content.frames.has_shown(self.time()) => {
                self.with_present_frame(|frame, _| observer.frame(frame))
            }
            _ => Ok(()),
        }
    }

    /// Gives `show` the state as a frame, and whether a run has shown that as one of its regular frames.
    pub(crate) fn with_present_frame(&self, show: impl FnOnce(&Frame, bool) -> Result<()>) -> Result<()> {
        let is_shown = self.content.frames.has_shown(self.time());
        self.present((self.time(), self.content.motion.clone(), &mut None), false, |frame| {
            show(frame, is_shown)
        })
        .map(drop)
    }

    /// The probes' values now, by name.
    pub(crate) fn read_probes(&self) -> Result<Vec<(String, Reading)>> {
        let mut view = self.frame_view(self.time(), self.content.motion.clone());
        self.host.account.call(|| Ok(self.named(&self.call_frame_hooks(&mut view, false)?)))
    }

    /// The present value of a probe: a number or a vector.
    pub fn probe(&self, name: &str) -> Result<Value> {
        let hook = self.probe_named(name)?;
        let mut view = self.frame_view(self.time(), self.content.motion.clone());
        let read = || hook.action.read(&mut view).map_err(|error| in_hook(error, hook, self.time()));
        self.host.account.call(read).map(Value::from)
    }

    fn frame_view(&self, time: f64, motion: Motion) -> World {
        let mut view = self.view(time, motion);
        view.remove_expired();
        // A stream for each frame, so that a noisy probe leaves the world's own numbers alone.
        Arc::make_mut(&mut view.content.random).set_stream(!time.to_bits());
        view
    }

    /// The hooks see the `tracks`, if there are any, and leave their readings in them.
    fn present(
        &self,
        (time, motion, tracks): (f64, Motion, &mut Option<Arc<Tracks>>),
        is_regular: bool,
        show: impl FnOnce(&Frame) -> Result<()>,
    ) -> Result<Vec<(HookId, Reading)>> {
        let mut view = Guard::new(self.frame_view(time, motion), |view| view.workspace.swap(&self.workspace));
        view.workspace.swap(&self.workspace);
        tracks.iter_mut().for_each(|tracks| std::mem::swap(tracks, &mut view.content.tracks));
        let readings = self.call_frame_hooks(&mut view, is_regular)?;
        tracks.iter_mut().for_each(|tracks| *tracks = view.content.tracks.clone());
        if self.observer.is_some() {
            show(&Frame { world: &view, probes: &self.named(&readings) })?;
        }
        Ok(readings)
    }

    fn call_frame_hooks(&self, view: &mut World, is_regular: bool) -> Result<Vec<(HookId, Reading)>> {
        let mut readings = Vec::new();
        for (id, hook) in self.content.hooks.on(Occasion::Frame).filter(|(_, hook)| hook.enabled) {
            let outcome = match hook.trigger {
                Trigger::OnFrame if is_regular => hook.action.call(view, false),
                Trigger::Probe { .. } => hook.action.read(view).map(|reading| {
                    view.keep_tracked_reading(id);
                    readings.push((id, reading));
                }),
                _ => Ok(()),
            };
            outcome.map_err(|error| in_hook(error, hook, view.time()))?;
        }
        Ok(readings)
    }

    fn named(&self, readings: &[(HookId, Reading)]) -> Vec<(String, Reading)> {
        let name = |id| match &self.hook(id).ok()?.trigger {
            Trigger::Probe { name, .. } => Some(name.clone()),
            _ => None,
        };
        readings.iter().filter_map(|&(id, reading)| Some((name(id)?, reading))).collect()
    }
}
