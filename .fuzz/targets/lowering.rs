//! A compiled force gives what the interpreter gives, in our engine and in a host's own.

#![no_main]

pub mod common;
#[path = "../../tests/suite/closures/generator.rs"]
mod generator;

use common::{Dice, embedding, show};
use generator::{Verdict, compare, generate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice(bytes);
    let is_hosts = dice.roll(3) == 0;
    let law = generate(include_str!("../../tests/suite/closures/grammar.txt"), &mut |sides| dice.roll(sides));
    show(&format!("host's engine: {is_hosts}\n{law}"));
    if let Verdict::Differs(report) = compare(&law, &embedding(), is_hosts) {
        panic!("host's engine: {is_hosts}\n{report}");
    }
});
