//! No call of the script reference panics, or escapes the budget, whatever its arguments.

#![no_main]

pub mod common;

use std::sync::LazyLock;

use common::{Dice, embedding, show};

const REFERENCE: &str = include_str!("../../docs/reference.md");
const PRELUDE: &str = r#"
    import "std/forces" as forces; import "std/build" as build; import "std/orbits" as orbits;
    import "std/constants" as constants; import "std/easing" as easing; import "std/blending" as blending;
    let particle = world.particle(#{ pos: [1, 1], radius: 0.1 });
    let body = world.body(#{ shape: cuboid([1, 1, 1]), pos: [0, 0.5] });
    let spring = world.spring(particle, body, #{ k: 9 });
    let curve = catmull_rom([[0, 0], [1, 1], [2, 0]]);
    let a = 1; let b = 2.5; let c = [1, 2];
"#;
const LEAVES: [&str; 46] = [
    "a",
    "b",
    "c",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "0.5",
    "1e-9",
    "1e-300",
    "1e300",
    "1000",
    "1000000",
    "9223372036854775807",
    "INF",
    "0.0 / 0.0",
    "true",
    "()",
    "\"\"",
    "\"rk4\"",
    "\"radau\"",
    "\"spectral\"",
    "\"loop\"",
    "[]",
    "#{}",
    "[0, 1]",
    "[0, -9, 0]",
    "[[2, 1], [1, 3]]",
    "[[0, 0], [1, 2], [3, 1], [4, 4]]",
    "[[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]",
    "linspace(0, 1, 5)",
    "identity(3)",
    "rotation([0, 0, 1], 1)",
    "sphere(0.5)",
    "world",
    "particle",
    "body",
    "body.at([1, 0])",
    "spring",
    "curve",
    "|x| x",
    "|p| -p.pos",
    "|t, y| -y",
    "|x| x * x - 2",
    "|| 1",
];
const TEMPLATES: [&str; 9] =
    ["[@, @]", "[@, @, @]", "[@]", "@ * @", "|| @", "|x| @", "|x, y| @", "|x| x * @", "@[0]"];
const OWNERS: [&str; 7] = ["world", "particle", "body", "spring", "curve", "a", "b"];

/// Each signature, with the words of its description: those are its options and their values.
static ENTRIES: LazyLock<Vec<(&str, Vec<&str>)>> = LazyLock::new(|| {
    let entries = REFERENCE.lines().filter_map(|line| line.strip_prefix("- `")?.split_once("`: "));
    let common =
        ["pos", "vel", "mass", "shape", "k", "method", "n", "start", "domain", "times", "closed", "duration"];
    let each = |(signatures, doc): (&'static str, &'static str)| {
        let quoted = doc
            .split('`')
            .skip(1)
            .step_by(2)
            .flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let words: Vec<&str> = quoted.filter(|word| !word.is_empty()).chain(common).collect();
        signatures
            .split("`, `")
            .filter(|it| !it.starts_with("import"))
            .map(move |signature| (signature, words.clone()))
    };
    entries.flat_map(each).collect()
});

fn argument(dice: &mut Dice, words: &[&str], is_map: bool) -> String {
    if !is_map {
        return dice.expression(&LEAVES, &TEMPLATES, 2);
    }
    let entry = |_| {
        let key = dice.pick(words);
        (
            key,
            if dice.roll(6) == 0 { format!("{:?}", dice.pick(words)) } else { argument(dice, words, false) },
        )
    };
    let entries: std::collections::BTreeMap<_, _> = (0..4).map(entry).collect();
    format!(
        "#{{{}}}",
        entries
            .iter()
            .take(dice.roll(5))
            .map(|(key, value)| format!("{key:?}: {value},"))
            .collect::<String>()
    )
}

fn statement(dice: &mut Dice) -> String {
    let (signature, words) = &ENTRIES[dice.roll(ENTRIES.len())];
    let (path, params) =
        signature.trim_end_matches(')').split_once('(').map_or((*signature, None), |it| (it.0, Some(it.1)));
    let path = match path.split_once('.') {
        Some((owner, name)) if !OWNERS.contains(&owner) => format!("{}.{name}", dice.pick(&["a", "b"])),
        _ => path.replace("[name]", "[c]"),
    };
    let variable = dice.pick(&["a", "b", "c"]);
    let Some(params) = params else {
        let is_read = dice.roll(2) == 0 || !path.contains('.');
        return if is_read {
            format!("{variable} = {path}")
        } else {
            format!("{path} = {}", argument(dice, words, false))
        };
    };
    let mut args = Vec::new();
    for param in params.split(',').map(str::trim).filter(|param| !param.is_empty()) {
        let is_map =
            ["options", "given", "settings", "problem", "tableau"].contains(&param.trim_end_matches('?'));
        if !param.ends_with('?') || dice.roll(3) > 0 {
            args.push(argument(dice, words, is_map));
        }
    }
    format!("{variable} = {path}({})", args.join(", "))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut dice, mut script) = (Dice(bytes), PRELUDE.to_owned());
    if dice.roll(8) == 0 {
        script = String::from_utf8_lossy(std::mem::take(&mut dice.0)).into();
    }
    while !dice.0.is_empty() {
        script += &format!("try {{ {}; }} catch {{}}\n", statement(&mut dice));
    }
    show(&script);
    let outcome = embedding()
        .source(&script)
        .and_then(|mut scene| scene.world_mut().steps(3).and(scene.world().energy()));
    std::hint::black_box(outcome.map_err(|error| error.to_string()).ok());
});
