//! The file that an output replaces, and whether a resumed run can go on in it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use crate::error::Result;
use crate::ode::is_same_time;

/// What an earlier file is to the one that replaces it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Earlier {
    /// Frames of another run, or of another part of this one.
    Frames,
    /// Frames from the resumed time on, so the run has made them anew.
    Repeated,
    /// All its frames are in the new file too.
    Continued,
    State,
    /// A state that has been written since the run began.
    NewState,
}

/// Is told before a file is replaced, and says whether it may be.
pub(crate) type Guard<'a> = &'a dyn Fn(&Path, Earlier) -> Result<bool>;

/// The two ends of a table of frames.
pub(super) struct Ends {
    head: String,
    tail: Vec<u8>,
    tail_start: u64,
}

/// Of a line of CSV or JSON.
pub(super) fn time_of(line: &str) -> Option<f64> {
    line.trim_start_matches("{\"time\":").split(',').next()?.parse().ok()
}

impl Ends {
    /// The tail is long enough for a last frame of about `frame_len` bytes.
    pub fn read(path: &Path, frame_len: usize) -> Option<Self> {
        const SPARE: u64 = 1 << 16;
        let (mut file, mut head, mut tail) = (File::open(path).ok()?, Vec::new(), Vec::new());
        (&file).take(SPARE + frame_len as u64).read_to_end(&mut head).ok()?;
        let tail_start = file.metadata().ok()?.len().saturating_sub(SPARE + 8 * frame_len as u64);
        file.seek(SeekFrom::Start(tail_start)).and_then(|_| file.read_to_end(&mut tail)).ok()?;
        Some(Self { head: String::from_utf8_lossy(&head).into(), tail, tail_start })
    }

    pub fn starts_with(&self, header: &str) -> bool {
        self.head.starts_with(header)
    }

    pub fn has_nothing_before(&self, time: f64) -> bool {
        let first = self.head.lines().take(2).find_map(time_of);
        first.is_some_and(|first| first > time || is_same_time(first, time))
    }

    /// The last `count` lines before `closing`, which must end the file, and where they lie.
    pub fn last_lines(&self, count: usize, closing: &str) -> Option<(&str, Range<u64>)> {
        let body = self.tail.strip_suffix(closing.as_bytes())?;
        let breaks = (1..=body.len()).rev().filter(|&after| body[after - 1] == b'\n');
        let start = breaks.chain((self.tail_start == 0).then_some(0)).nth(count - 1)?;
        let place = self.tail_start + start as u64..self.tail_start + body.len() as u64;
        Some((str::from_utf8(&body[start..]).ok()?, place))
    }
}

/// Whether two texts differ only by rounding. A frame's time may be a few roundings from that of the state.
pub(super) fn is_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| text.split([',', ':', '[', ']', '\n']));
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-12 + 1e-9 * a.abs();
    a.clone().count() == b.clone().count()
        && a.zip(b).all(|(a, b)| a == b || a.parse().ok().zip(b.parse().ok()).is_some_and(is_close))
}
