//! Where a curve's pieces meet, and how smoothly.

use super::{AnyCurve, Outside, PieceKind, Point, cached, evenly};
use crate::error::{Error, Result};

/// Visits each bracket, no wider than `width` or rounding, across which `signature` changes, in order,
/// until `visit` gives false; and then gives false too. A change that is undone again may be missed.
pub(crate) fn find_changes(
    signature: &mut dyn FnMut(f64) -> Result<f64>,
    [from, to]: [(f64, f64); 2],
    width: f64,
    visit: &mut dyn FnMut([f64; 2]) -> Result<bool>,
) -> Result<bool> {
    let middle = from.0.midpoint(to.0);
    if from.1.to_bits() == to.1.to_bits() {
        return Ok(true);
    }
    if to.0 - from.0 <= width || middle <= from.0 || middle >= to.0 {
        return visit([from.0, to.0]);
    }
    let middle = (middle, signature(middle)?);
    Ok(find_changes(signature, [from, middle], width, visit)?
        && find_changes(signature, [middle, to], width, visit)?)
}

/// Where a signature changes within a span.
pub(super) fn breaks_by(span: [f64; 2], mut signature: impl FnMut(f64) -> Result<f64>) -> Result<Vec<f64>> {
    const PARTS: usize = 1021;
    const MAX_BREAKS: usize = 2_000_000;
    let (mut breaks, mut changes, width) = (Vec::<f64>::new(), 0, 1e-2 * f64::EPSILON * (span[1] - span[0]));
    let mut note = |[_, u]: [f64; 2]| {
        // At a tie, two branches change within rounding of each other.
        if breaks.last().is_none_or(|last| u - last > 4.0 * width.max(f64::EPSILON * u.abs())) {
            breaks.push(u);
        }
        changes += 1;
        Ok(changes <= MAX_BREAKS)
    };
    let mut from = (span[0], signature(span[0])?);
    for u in (1..=PARTS).map(|index| evenly(span, index, PARTS)) {
        let to = (u, signature(u)?);
        if !find_changes(&mut signature, [from, to], width, &mut note)? {
            return Err(Error::invalid(format!("this curve has over {MAX_BREAKS} pieces"))
                .with_help("shorten its span"));
        }
        from = to;
    }
    Ok(breaks)
}

impl AnyCurve {
    /// The lowest order below `orders` that jumps from the end of one piece to the start of another.
    fn jump(&self, before: [f64; 2], after: [f64; 2], orders: usize) -> Result<Option<usize>> {
        let (left, mut right) =
            (self.limit(before[1], -1.0, orders + 1)?, self.limit(after[0], 1.0, orders + 1)?);
        if self.is_rotation() && left[0].dot(&right[0]) < 0.0 {
            right.iter_mut().for_each(|term| *term = -*term);
        }
        let (noise, growth): (f64, f64) = match self.piece_kind() {
            PieceKind::Sampled => (1e-12, 100.0),
            PieceKind::Exact => (1e-12, 4.0),
            _ => (2e-14, 4.0),
        };
        // How far rounding may have moved a term of a piece.
        let doubt = |terms: &[Point], [start, end]: [f64; 2], order: usize| {
            let width = end - start;
            let size = terms[0].norm()
                + (terms[1] * width).norm()
                + (terms[order] * width.powi(order as i32)).norm();
            let rounding = self.rounding_at(start.abs().max(end.abs()));
            let shift = 2.0 * rounding * (order + 1) as f64 * terms[order + 1].norm();
            noise * size * (growth / width).powi(order as i32) + shift
        };
        let is_smooth = |order: usize| {
            (left[order] - right[order]).norm() <= doubt(&left, before, order) + doubt(&right, after, order)
        };
        Ok((0..orders).find(|&order| !is_smooth(order)))
    }

    /// The piece before each break, and the one after; and then those of the seam.
    fn joins(&self, has_seam: bool) -> Result<impl Iterator<Item = [[f64; 2]; 2]>> {
        let breaks = self.breaks()?;
        let seam = [[breaks[breaks.len() - 2], breaks[breaks.len() - 1]], [breaks[0], breaks[1]]];
        let inner = if matches!(self.piece_kind(), PieceKind::Whole(_)) { &[] } else { breaks };
        let inner = inner.windows(3).map(|ends| [[ends[0], ends[1]], [ends[1], ends[2]]]);
        Ok(inner.chain((has_seam && breaks[0] < breaks[1]).then_some(seam)))
    }

    /// The lowest C order over its joins: −1 where the value jumps, and infinity if nothing does.
    pub fn continuity(&self) -> Result<f64> {
        let most = match self.piece_kind() {
            PieceKind::Whole(degree) | PieceKind::Polynomials(degree) => degree.min(super::MAX_ORDER),
            PieceKind::Quotients(degree) => (2 * degree).min(super::MAX_ORDER),
            PieceKind::Exact => 6,
            PieceKind::Sampled => 4,
        };
        let mut lowest = None;
        let has_seam = self.traits().is_closed || self.traits().outside == Outside::Loop;
        for [before, after] in self.joins(has_seam)? {
            lowest = self.jump(before, after, lowest.unwrap_or(most + 1))?.or(lowest);
        }
        Ok(lowest.map_or(f64::INFINITY, |order| order as f64 - 1.0))
    }

    /// Its ends, and the breaks between at which its value or its derivative jumps.
    pub(super) fn kinks(&self) -> Result<&[f64]> {
        let find = || {
            let mut kinks = vec![self.domain()[0]];
            for [before, after] in self.joins(false)? {
                kinks.extend(self.jump(before, after, 2)?.map(|_| after[0]));
            }
            kinks.push(self.domain()[1]);
            Ok(kinks)
        };
        cached(&self.0.kinks, find).map(Vec::as_slice)
    }

    /// To nine digits of its size.
    pub(super) fn do_ends_meet(&self) -> Result<bool> {
        let samples = self.sample(14)?;
        let size = samples.iter().map(|point| (point - samples[0]).norm()).fold(0.0, f64::max);
        Ok((samples[13] - samples[0]).norm() <= 1e-9 * size + 1e-15 * samples[0].norm())
    }
}
