//! A recording as the player's messages: all at once, or a few frames at a time while it grows.

use std::sync::Arc;

use super::clip::{self, Clip, GRADES, Place, finest_grade};
use crate::error::Result;
use crate::export::recording::{Animation, Objects, Recording, playing_speed};
use crate::model::Exhibit;
use crate::world::Frame;

/// The whole recording: a clip for each of its stages.
pub(super) struct Film {
    clips: Vec<Clip>,
    exhibits: Vec<u8>,
    place: Place,
    pub finest_grade: usize,
}

impl Film {
    pub fn of(recording: &Recording, run: u64) -> Self {
        let stages = Animation::stages_of(recording);
        let times = || stages.iter().flat_map(|stage| &stage.times).copied();
        let (since, end) = (times().next().unwrap_or(0.0), times().next_back().unwrap_or(0.0));
        Self {
            clips: stages.into_iter().map(|stage| Clip::new(stage, true)).collect(),
            exhibits: clip::exhibits(run, &recording.exhibits()),
            place: Place { run, speed: playing_speed(end - since), since, continues: false },
            finest_grade: finest_grade(recording.samples()),
        }
    }

    pub fn messages(&self, grade: usize) -> Vec<Vec<u8>> {
        let clips = self.clips.iter().zip(1..).map(|(clip, count)| {
            clip.pack(Place { continues: count < self.clips.len(), ..self.place }, GRADES[grade])
        });
        [self.exhibits.clone()].into_iter().chain(clips).collect()
    }
}

/// What the player has been sent of a run that is under way.
pub(crate) struct Stream {
    pub recording: Recording,
    pub run: u64,
    /// Simulated seconds for each real one.
    pub speed: f64,
    /// The style stays as it is, so that the view does not move under a drag.
    is_held: bool,
    /// The time of the last frame that the player has, and whether there are later ones.
    sent: f64,
    has_news: bool,
    /// The recording's, when it was last sent from its start.
    stride: usize,
    frames: usize,
    /// An animation of the run so far, whose framing and colours the clips take, and the frames that it had seen.
    style: Option<(Animation, usize)>,
    /// Those of the last clip, if it had the same in all its frames.
    objects: Option<Arc<Objects>>,
    exhibits: Vec<Arc<Exhibit>>,
}

impl Stream {
    pub fn new(run: u64) -> Self {
        Self {
            recording: Recording::for_player(),
            run,
            speed: 1.0,
            is_held: false,
            sent: f64::NEG_INFINITY,
            has_news: false,
            stride: 1,
            frames: 0,
            style: None,
            objects: None,
            exhibits: Vec::new(),
        }
    }

    pub fn record(&mut self, frame: &Frame) -> Result<()> {
        (self.sent, self.has_news, self.frames) =
            (self.sent.min(frame.world.time().next_down()), true, self.frames + 1);
        self.recording.record(frame)
    }

    /// The next messages begin at the start, for a player that has none.
    pub fn rewind(&mut self) {
        (self.sent, self.has_news, self.objects) = (f64::NEG_INFINITY, !self.recording.is_empty(), None);
        self.exhibits.clear();
    }

    /// Takes the place of all that has been sent, with a style that suits the whole run.
    pub fn whole(&mut self) -> Vec<Vec<u8>> {
        let Some([_, last]) = self.recording.time_span() else { return Vec::new() };
        let film = Film::of(&self.recording, self.run);
        (self.speed, self.sent, self.has_news, self.objects) = (film.place.speed, last, false, None);
        (self.exhibits, self.style) = (self.recording.exhibits(), None);
        film.messages(film.finest_grade)
    }

    /// The run is about to branch. It keeps the style of all that it has had, and from now on every frame.
    pub fn touch(&mut self, is_held: bool) {
        self.style.get_or_insert_with(|| (Animation::sketch_of(&self.recording), self.frames));
        self.recording.keep_latest();
        self.is_held = is_held;
    }

    fn has_new_exhibits(&self) -> bool {
        !self.recording.exhibits().iter().map(Arc::as_ptr).eq(self.exhibits.iter().map(Arc::as_ptr))
    }

    /// The frames since the last call.
    pub fn news(&mut self) -> Vec<Vec<u8>> {
        let Some([since, last]) = self.recording.time_span().filter(|_| self.has_news) else {
            return Vec::new();
        };
        // Exhibits that play by themselves need no frames of the world.
        if self.recording.own_time_span().is_some() {
            return if self.has_new_exhibits() { self.whole() } else { Vec::new() };
        }
        if std::mem::replace(&mut self.stride, self.recording.stride()) < self.stride {
            self.rewind();
        }
        let mut messages = Vec::new();
        if self.has_new_exhibits() {
            (self.exhibits, self.objects) = (self.recording.exhibits(), None);
            messages.push(clip::exhibits(self.run, &self.exhibits));
        }
        if self.style.as_ref().is_none_or(|(_, seen)| !self.is_held && self.frames > seen + seen / 4) {
            self.style = Some((Animation::sketch_of(&self.recording), self.frames));
        }
        let (animation, objects) =
            Animation::since(&self.recording, self.sent, self.style.as_ref().map(|it| &it.0));
        let is_known =
            objects.as_ref().zip(self.objects.as_ref()).is_some_and(|(now, then)| now.look_like(then));
        let grade = finest_grade(animation.trajectories.len() * animation.times.len());
        messages.push(
            Clip::new(animation, !is_known)
                .pack(Place { run: self.run, speed: self.speed, since, continues: false }, GRADES[grade]),
        );
        (self.sent, self.has_news, self.objects) = (last, false, objects);
        messages
    }
}
