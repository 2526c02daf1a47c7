//! What a crowd's impulses mean to the rest of the world: hits and broken joints.

use rustc_hash::FxHashMap;

use super::Moment;
use super::contact::Contact;
use super::first_half::FirstHalf;
use super::second_half::SecondHalf;
use crate::constraints::Hit;
use crate::model::{Columns, Context};

/// One for each two things that struck each other, at the end of the step.
pub(super) fn find(cx: &Context, first: &FirstHalf, second: &SecondHalf) -> Vec<Hit> {
    let (mut hits, mut places) = (Vec::new(), FxHashMap::default());
    let impulses =
        || first.solution.contacts.iter().zip(&first.bounces.impulses).map(|(push, bounce)| push + bounce);
    for ((contact, impulse), &approach) in
        first.contacts.iter().zip(impulses()).zip(&first.bounces.approaches)
    {
        if approach > 0.0 && impulse.x > 0.0 {
            places.entry(contact.bodies).or_insert_with(|| {
                hits.push(Hit::between(cx, contact.bodies, first.span.end));
                hits.len() - 1
            });
        }
    }
    let later = second.contacts.iter().zip(second.solution.contacts.iter().copied());
    for (contact, impulse) in first.contacts.iter().zip(impulses()).chain(later).filter(|it| it.1.x > 0.0) {
        let Contact { bodies, arms, axes, .. } = contact;
        if let Some(&place) = places.get(bodies) {
            let point = Columns::compact(&second.y, cx.body_count()).pos(bodies[0]) + arms[0];
            hits[place].add(point, impulse.x * axes[0], contact.across(impulse.y, impulse.z));
        }
    }
    hits
}

/// A blow counts as a force that lasts for `dt`. What acts in both halves of the step is a lasting force.
pub(super) fn broken_joint(
    cx: &Context,
    start: &Moment,
    first: &FirstHalf,
    second: &SecondHalf,
) -> Option<usize> {
    let halves = || first.solution.joints.iter().zip(&second.solution.joints);
    let sums: Vec<f64> = halves().zip(&first.bounces.joints).map(|((a, b), bounce)| a + b + bounce).collect();
    let lasting: Vec<f64> = halves().map(|(&a, &b)| if a.abs() < b.abs() { a } else { b }).collect();
    start
        .system
        .overloaded(cx, &sums, cx.settings.dt)
        .or_else(|| start.system.overloaded(cx, &lasting, first.span.h / 2.0))
}
