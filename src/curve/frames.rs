//! Frames that follow the tangent, and never turn about it.

use std::f64::consts::PI;

use nalgebra::Quaternion;

use super::arc_length_table::{Sample, integrate};
use super::length::Travel;
use super::series::{self, Series};
use super::{AnyCurve, Form, PieceKind, Point, Traits, cached};
use crate::error::Result;
use crate::geometry::{Mat3, Quat, Vec3};

pub(super) struct Transport {
    /// The parameter and the frame at the start of each stretch, which turns by less than a right angle.
    starts: Vec<(f64, Quat)>,
    /// The turn about the tangent for each unit of length, with which the frames of a closed curve meet.
    twist: f64,
}

/// Turns the frame the shortest way, so that its x is `heading`. It turns back about its z.
fn aimed(frame: Quat, heading: Vec3) -> Quat {
    let halfway = frame.inverse() * heading + Vec3::x();
    let turn = match halfway.norm() {
        ..1e-7 => Quat::from_axis_angle(&Vec3::z_axis(), PI),
        _ => Quat::new_normalize(Quaternion::from_parts(halfway.x, Vec3::x().cross(&halfway))),
    };
    Quat::new_normalize((frame * turn).into_inner())
}

fn about_x(angle: f64) -> Quat {
    Quat::from_axis_angle(&Vec3::x_axis(), angle)
}

impl AnyCurve {
    fn heading(&self, u: f64, span: [f64; 2]) -> Result<Option<Vec3>> {
        Ok(self.travel(u, span, 1)?.map(|travel| travel.terms[0].xyz().normalize()))
    }

    /// The frame at `u`, from that at the start. The shortest turn from the heading a to T twists at
    /// the rate −a·(T × T′) / (1 + a·T), which is taken back.
    fn carry(&self, (start, frame): (f64, Quat), u: f64, heading: Vec3) -> Result<Quat> {
        let first = frame * Vec3::x();
        let rate = |u: f64| {
            let terms = self.series(u, 3)?;
            let (v, a) = (terms[1].xyz(), 2.0 * terms[2].xyz());
            let rate = first.dot(&v.cross(&a)) / (v.norm() * (v.norm() + first.dot(&v)));
            Ok(if rate.is_finite() { rate } else { 0.0 })
        };
        Ok(aimed(frame, heading) * about_x(integrate([start, u], rate)?))
    }

    /// About z for a curve in an xy plane, and else with y as near to up as can be.
    fn first_frame(&self, samples: &[Sample]) -> Result<Quat> {
        let spans = samples.windows(2).filter(|it| it[0].s < it[1].s).map(|it| [it[0].u, it[1].u]);
        let along = |span @ [a, b]: [f64; 2]| [a, a.midpoint(b)].map(|u| self.heading(u, span).transpose());
        let mut headings = spans.flat_map(along).flatten();
        let x = headings.next().transpose()?.unwrap_or(Vec3::x());
        let is_planar =
            x.z.abs() < 1e-12 && headings.all(|heading| heading.is_ok_and(|it| it.z.abs() < 1e-12));
        let z = x.cross(&Vec3::y()).try_normalize(1e-9).filter(|_| !is_planar).unwrap_or(Vec3::z());
        let y = z.cross(&x).normalize();
        let axes = Mat3::from_columns(&[x, y, x.cross(&y)]);
        Ok(Quat::from_rotation_matrix(&nalgebra::Rotation3::from_matrix_unchecked(axes)))
    }

    /// Adds the stretches of a span, and gives the frame at its end.
    fn carry_over(
        &self,
        span: [f64; 2],
        frame: Quat,
        depth: usize,
        starts: &mut Vec<(f64, Quat)>,
    ) -> Result<Quat> {
        const MAX_DEPTH: usize = 20;
        const SHARES: [f64; 4] = [0.23, 0.5, 0.81, 1.0];
        let frame = self.heading(span[0], span)?.map_or(frame, |heading| aimed(frame, heading));
        let mut last = frame * Vec3::x();
        for share in SHARES {
            last = self.heading((1.0 - share) * span[0] + share * span[1], span)?.unwrap_or(last);
            if last.dot(&(frame * Vec3::x())) < 0.9 && depth < MAX_DEPTH {
                let middle = span[0].midpoint(span[1]);
                let frame = self.carry_over([span[0], middle], frame, depth + 1, starts)?;
                return self.carry_over([middle, span[1]], frame, depth + 1, starts);
            }
        }
        starts.push((span[0], frame));
        self.carry((span[0], frame), span[1], last)
    }

    fn transport(&self) -> Result<&Transport> {
        cached(&self.0.transport, || {
            let (table, mut starts) = (self.length_table()?, Vec::new());
            let first = self.first_frame(&table.samples)?;
            let last = table.samples.windows(2).try_fold(first, |frame, span| {
                self.carry_over([span[0].u, span[1].u], frame, 0, &mut starts)
            })?;
            let mut twist = 0.0;
            if table.length() > 0.0 && self.do_ends_meet()? {
                let y = aimed(last, first * Vec3::x()).inverse() * first * Vec3::y();
                twist = y.z.atan2(y.y) / table.length();
            }
            Ok(Transport { starts, twist })
        })
    }

    /// The curve of its frames.
    pub fn frames(&self) -> Result<Self> {
        self.refuse_rotation("frame")?;
        let Traits { domain, outside, is_closed, .. } = *self.traits();
        let traits = Traits { domain, outside, is_closed, is_rotation: true, ..Traits::default() };
        Ok(Self::new(Frames(self.clone()), traits))
    }
}

struct Frames(AnyCurve);

impl Form for Frames {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        let (curve, Transport { starts, twist }) = (&self.0, self.0.transport()?);
        let index = starts[1..].partition_point(|start| start.0 <= u);
        let span = [starts[index].0, starts.get(index + 1).map_or(curve.domain()[1], |next| next.0)];
        let within = u.clamp(span[0], span[1]);
        let closing = about_x(if *twist == 0.0 { 0.0 } else { twist * curve.length_to(within)? });
        let Some(travel) = curve.travel(u, span, terms.len())? else {
            terms[0] = (starts[index].1 * closing).coords;
            return Ok(());
        };
        let frame = curve.carry(starts[index], u, travel.terms[0].xyz().normalize())? * closing;
        let omega = turning(&travel, *twist);
        let rate = |q: &[Point]| {
            series::product(&omega, q, |omega, q| {
                (Quaternion::from_imag(omega) * Quaternion::from(q)).coords / 2.0
            })
        };
        terms.copy_from_slice(&series::solve(frame.coords, terms.len(), rate));
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        Ok(self.0.length_table()?.joins().map(|sample| sample.u).collect())
    }

    fn piece_kind(&self) -> PieceKind {
        self.0.piece_kind().derived()
    }
}

/// ω = T × T′ + twist c′
fn turning(travel: &Travel, twist: f64) -> Series<Vec3> {
    let (tangent, twist) = (travel.tangent(), if travel.is_stopped { 0.0 } else { twist });
    let bend = series::product(&tangent, &series::slope(&tangent), |a, b| a.xyz().cross(&b.xyz()));
    bend.iter().zip(&travel.terms).map(|(bend, velocity)| bend + twist * velocity.xyz()).collect()
}
