//! Seeded scenes that mix forces, joints, contact, hooks and edits, under every method.
//!
//! A feature is one row of a table in `features/`, and every scene goes through all of `checks.rs`.
//! For a long run, name the seeds: `SPRUNG_SEEDS=1000..3000 cargo test --test suite mixed -- --nocapture`.
//! A finding is shown with the fewest of its features that still give it.

mod checks;
mod features;
mod random;
mod scene;

use std::ops::Range;

use checks::Finding;
use scene::Plan;

const QUICK_SEEDS: Range<u64> = 0..74;

fn seeds() -> Range<u64> {
    std::env::var("SPRUNG_SEEDS").map_or(QUICK_SEEDS, |text| {
        let (first, end) = text.split_once("..").expect("SPRUNG_SEEDS is a range, such as 0..500");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Drops each feature without which the same check still fails.
fn shrink(mut plan: Plan, mut finding: Finding) -> (Plan, Finding) {
    let candidates = if finding.check == checks::TIME { 0 } else { plan.features.len() };
    for index in (0..candidates).rev() {
        let mut smaller = plan.clone();
        smaller.features.remove(index);
        if let Some(found) = checks::run(&smaller).err().filter(|found| found.check == finding.check) {
            (plan, finding) = (smaller, found);
        }
    }
    (plan, finding)
}

#[test]
fn mixed_scenes_keep_their_laws_and_repeat() {
    let mut failed = Vec::new();
    for plan in seeds().map(Plan::new) {
        println!("{plan}");
        if let Err(finding) = checks::run(&plan) {
            let (plan, Finding { check, details }) = shrink(plan, finding);
            println!(
                "FAILED {check}: {plan}\n{details}\n{}// End of seed {}",
                plan.build().script,
                plan.seed
            );
            failed.push(plan.seed);
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn the_quick_seeds_take_every_feature_and_method() {
    let plans: Vec<Plan> = QUICK_SEEDS.map(Plan::new).collect();
    for feature in features::all() {
        let mut taken = plans.iter().flat_map(|plan| &plan.features);
        assert!(taken.any(|it| it.name == feature.name), "{}", feature.name);
    }
    let listed =
        crate::sandbox::Sandbox::new().feed(&["eval", "for it in integrators() { print(it.name) }"], "");
    for method in listed.ok().lines() {
        assert!(plans.iter().any(|plan| plan.method == method), "{method}");
    }
}
