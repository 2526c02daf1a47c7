//! Seeded scenes that mix forces, joints, contact, hooks and edits, under every method.
//!
//! A feature is one row of a table in `features/`, and every scene goes through all of `checks.rs`.
//! For a long run, name the seeds: `SPRUNG_SEEDS=1000..3000 cargo test --test suite mixed -- --nocapture`.
//! A finding is shown with the fewest of its features that still give it.

mod checks;
mod features;
mod random;
mod scene;

use checks::Finding;
use scene::Plan;

/// Scenes that run quickly, and between them take every feature, method and size.
const QUICK_SEEDS: &[u64] = &[
    2, 3, 4, 6, 7, 9, 11, 12, 13, 18, 21, 22, 24, 25, 26, 27, 30, 34, 37, 39, 40, 41, 42, 43, 44, 45, 46, 47,
    48, 49, 50, 52, 53, 54, 55, 56, 57, 60, 61, 62, 65, 68, 69, 71, 72, 74, 75, 76, 78, 80, 81, 83, 84, 85,
    86, 90, 92, 93, 95, 102, 109, 111, 112, 113, 114, 116, 117, 118, 119, 120, 121, 123, 124, 125, 126, 128,
    129,
];

fn seeds() -> Vec<u64> {
    let Ok(text) = std::env::var("SPRUNG_SEEDS") else { return QUICK_SEEDS.into() };
    let (first, end) = text.split_once("..").expect("SPRUNG_SEEDS is a range, such as 0..500");
    (first.parse().unwrap()..end.parse().unwrap()).collect()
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
    for plan in seeds().into_iter().map(Plan::new) {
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
    let plans: Vec<Plan> = QUICK_SEEDS.iter().copied().map(Plan::new).collect();
    for feature in features::all() {
        let mut taken = plans.iter().flat_map(|plan| &plan.features);
        assert!(taken.any(|it| it.name == feature.name), "add a quick seed that has `{}`", feature.name);
    }
    let listed =
        crate::sandbox::Sandbox::new().feed(&["eval", "for it in integrators() { print(it.name) }"], "");
    for method in listed.ok().lines() {
        assert!(plans.iter().any(|plan| plan.method == method), "{method}");
    }
}
