//! How fast some elements can vibrate, which tells `auto` what steps they need.

use rustc_hash::FxHashMap;

use super::ElementPotential;
use super::chunk::Job;
use crate::error::Result;
use crate::forces::stencil::{Node, Stencils};
use crate::geometry::{Mat3, Vec3};
use crate::model::{ElementData, Stage};
use crate::numerics::scatter;

/// The root of the greatest eigenvalue of M⁻¹ K, by power iteration. It is an error if the energy can't be evaluated.
pub(crate) fn fastest_rate(data: &ElementData, stage: &Stage) -> Result<f64> {
    const ITERATIONS: usize = 24;
    /// The iteration comes from below.
    const MARGIN: f64 = 1.05;
    let (cx, mut stencils) = (&stage.cx, Stencils::default());
    let mut potential = ElementPotential::new(data, cx, &mut stencils);
    stencils.iter_mut().for_each(|stencil| _ = stencil.refresh(cx));
    let job = Job::Stiffness { damping: 0.0, kept: 1.0 };
    potential
        .groups
        .iter_mut()
        .try_for_each(|group| group.run(stage, &mut stencils[group.stencil], job, true))?;

    let mobility =
        |Node { body, is_turn }: Node| match (&cx.bodies.items()[body], cx.spin_in(body, stage.motion).0) {
            (body, _) if body.fixed => Mat3::zeros(),
            (body, _) if !is_turn => Mat3::identity() / body.mass,
            (body, rot) => {
                body.rigid().map_or(Mat3::zeros(), |it| it.inertia.inverse(rot, cx.settings.planar))
            }
        };
    let (mut known, mut mobilities, mut couplings) = (FxHashMap::default(), Vec::new(), Vec::new());
    for chunk in potential.chunks() {
        let place = |&node: &Node| {
            *known.entry(node).or_insert_with(|| {
                mobilities.push(mobility(node));
                mobilities.len() - 1
            })
        };
        let places: Vec<usize> = chunk.nodes.iter().map(place).collect();
        let finite = chunk.couplings.iter().filter(|it| it.slopes[0].sum().is_finite());
        couplings.extend(
            finite
                .map(|it| (it.nodes.map(|node| places[node as usize] as u32), it.is_diagonal, it.slopes[0])),
        );
    }
    let mut forces: Vec<Vec3> =
        (0..mobilities.len()).map(|at| Vec3::from_fn(|axis, _| scatter(3 * at + axis))).collect();
    let mut square = 0.0;
    for _ in 0..ITERATIONS {
        let moves: Vec<Vec3> =
            mobilities.iter().zip(&forces).map(|(mobility, force)| mobility * force).collect();
        square = moves.iter().zip(&forces).map(|(a, b)| a.dot(b)).sum::<f64>().sqrt();
        if !square.is_normal() {
            return Ok(0.0);
        }
        forces.fill(Vec3::zeros());
        for (nodes, is_diagonal, stiffness) in &couplings {
            let [a, b] = nodes.map(|node| node as usize);
            forces[a] += stiffness * moves[b];
            if !is_diagonal {
                forces[b] += stiffness.tr_mul(&moves[a]);
            }
        }
        forces.iter_mut().for_each(|force| *force /= square);
    }
    Ok(MARGIN * square.sqrt())
}
