//! Closures in the whole language give the same results compiled and interpreted, and last no longer than their use.

mod generator;

use generator::{Verdict, compare, generate};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use sprung::{Budget, Embedding, Particle, World};

/// `SPRUNG_CLOSURES=100000` runs it for long.
fn compare_many(is_hosts: bool, usual_count: usize) {
    let count = std::env::var("SPRUNG_CLOSURES").map_or(usual_count, |count| count.parse().unwrap());
    let grammar = std::fs::read_to_string("tests/suite/closures/grammar.txt").unwrap();
    let embedding = Embedding::new().budget(Budget::UNLIMITED.operations(3_000_000)).on_message(drop);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[count as u8; 32]);
    let (mut same, mut differences) = (0, Vec::new());
    for _ in 0..count {
        let law = generate(&grammar, &mut |sides| random.next_u32() as usize % sides);
        match compare(&law, &embedding, is_hosts) {
            Verdict::Same => same += 1,
            Verdict::Untested => {}
            Verdict::Differs(report) => differences.push(report),
        }
    }
    differences.sort_by_key(String::len);
    println!("{same} of {count} compiled and agreed");
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(same > count / 5, "too few compile to test the compiler");
}

#[test]
fn a_closure_means_the_same_compiled_and_interpreted() {
    compare_many(false, 600);
}

#[test]
fn a_closure_means_the_same_compiled_and_interpreted_in_a_hosts_engine() {
    compare_many(true, 60);
}

#[test]
fn an_error_keeps_its_column_on_a_line_with_closures_in_a_loop() {
    let script = "let u = [1]; for i in 0..2 { u.map(|x| u[0] + i + \"é\".len + missing); }";
    let error = Embedding::new().source(script).unwrap_err();
    let before = script.split("missing").next().unwrap();
    assert_eq!(error.location().unwrap().column(), before.chars().count() + 1, "{error}");
}

#[test]
fn an_emitter_keeps_only_the_forces_of_its_living_bodies() {
    let (mut world, mut forces) = (World::new(), Vec::new());
    for _ in 0..50 {
        world.run(0.125).unwrap();
        let body = world.add_particle(Particle::at([0.0; 3]).lifetime(0.3)).unwrap();
        forces.push(world.add_force(body, |p, _| -p.vel).unwrap());
    }
    assert_eq!(forces.iter().filter(|&&force| world.contains(force)).count(), 3);
    forces.into_iter().try_for_each(|force| world.remove(force)).unwrap();
}
