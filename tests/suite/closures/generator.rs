//! Makes closures from a grammar, and compares the force that each gives with a plain call of it.
//! The fuzz target `lowering` shares this.

use sprung::rhai::{Array, Dynamic, Engine};
use sprung::{Embedding, Value, Vec3};

const PRELUDE: &str = r#"
    const K = 1.5; const TABLE = [3, 0.25, -1]; const MAP = #{ x: 4 };
    fn ramp(x, cap) { if x < 0 { return 0; } if x > cap { return cap; } x }
    fn bump() { this += 1; }
    fn bumped(x) { x += 1; x }
    fn power(x, n) { if n == 0 { 1 } else { x * power(x, n - 1) } }
    fn scaler(c) { |x| c * x }
    fn digest(items) { let sum = 0.5; for x in items { sum = 1.5 * sum + x; } sum }
    fn digest_of() { if type_of(this) == "array" { this.len } else { 2 } }
    fn attempt(work) { try { return work.call(); } catch (error) { return `${error}`; } }
    let k = 1.25; let n = 3; let table = [0.5, 2, -1.5]; let floats = [0.0, -0.0, 1.0, 2.5]; let twice = |x| 2 * x;
    let map = #{ x: 2, y: 0.25 }; let grid = [[1, 2], [3, 4], [5, 6]]; let rows = [#{ x: 1.5 }, #{ x: 0.0 }];
    world.data = #{ gain: -0.5, list: [1.0, 2, 3], deep: #{ rows: [[1.0], [2.0]] } };
    for i in 0..5 {
        let data = #{ q: [1, 0.5, -2, 0, 0.0][i], list: [0.5 * i, 1.0 - i] };
        if i % 2 == 1 { data.odd = i; }
        world.particle(#{ pos: [i - 2, 0.7 * i], vel: [0, 0, 1.0 - i], mass: 1 + i, data: data });
    }
    let other = world.bodies[3];
    other.name = "time";
"#;

/// For each body, the force and the call's result, or their errors. The last item says whether it compiled.
const BOTH: &str = r#"
    let force = world.force(law);
    let both = [attempt(|| world.bodies.map(|p| p.force)), attempt(|| world.bodies.map(|p| vec3(law.call(p, 0.0))))];
    both.push(attempt(|| force.compiled) == true);
    world.data.both = both.map(|it| if type_of(it) == "array" && it.some(|f| !is_finite(f.norm())) { "not finite" } else { it });
    world.data.both
"#;

/// A closure of a body and the time. `roll` gives a number below its argument.
pub fn generate(grammar: &str, roll: &mut dyn FnMut(usize) -> usize) -> String {
    let rules: Vec<(&str, &str)> = grammar.lines().filter_map(|line| line.split_once(" = ")).collect();
    expand(&rules, "@LAW", 4, roll)
}

fn expand(rules: &[(&str, &str)], text: &str, depth: usize, roll: &mut dyn FnMut(usize) -> usize) -> String {
    let mut parts = text.split('@');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let (kind, rest) = part.split_at(part.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(part.len()));
        let ends = kind != "LAW" && roll(depth + 1) == 0;
        let suits = |rule: &&(&str, &str)| rule.0 == kind && !(ends && rule.1.contains('@'));
        let choices: Vec<_> = rules.iter().filter(suits).collect();
        let choice = choices[roll(choices.len())].1;
        format!("{text}{}{rest}", expand(rules, choice, depth.saturating_sub(1), roll))
    })
}

pub enum Verdict {
    /// It compiled, and gave the forces of the interpreter.
    Same,
    /// It did not load or compile, or it fails either way.
    Untested,
    Differs(String),
}

fn forces(value: &Value) -> Option<Vec<Vec3>> {
    let Value::Array(items) = value else { return None };
    items.iter().map(Value::as_vec3).collect()
}

/// Our engine lets these run, and so does the compiler in any engine.
fn is_refused_by_stock_rhai(outcome: &Value) -> bool {
    let refusals =
        ["method 'get' cannot", "method 'extract' cannot", "method 'for_each' cannot", "Data race"];
    matches!(outcome, Value::Text(error) if refusals.iter().any(|words| error.contains(words)))
}

/// `is_hosts` runs it in a stock engine.
pub fn compare(law: &str, embedding: &Embedding, is_hosts: bool) -> Verdict {
    let script = format!("{PRELUDE} let law = {law}; {BOTH}");
    let both = if is_hosts {
        let (mut engine, package) = (Engine::new(), embedding.clone().package().unwrap());
        package.register_into(&mut engine);
        engine.set_max_expr_depths(256, 256).set_max_call_levels(64).set_max_operations(300_000);
        engine.set_optimization_level(sprung::rhai::OptimizationLevel::None);
        engine.eval::<Array>(&script).ok().and_then(|both| Value::try_from(&Dynamic::from_array(both)).ok())
    } else {
        embedding.clone().source(&script).ok().and_then(|scene| scene.world().datum("both").cloned())
    };
    let Some(Value::Array(both)) = both else { return Verdict::Untested };
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-12 * a.abs();
    match (forces(&both[0]), forces(&both[1])) {
        (None, None) => Verdict::Untested,
        (Some(_), None) if is_hosts && is_refused_by_stock_rhai(&both[1]) => Verdict::Untested,
        (Some(compiled), Some(called))
            if compiled.iter().flatten().zip(called.iter().flatten()).all(is_close) =>
        {
            if both[2] == Value::Bool(true) { Verdict::Same } else { Verdict::Untested }
        }
        _ => Verdict::Differs(format!("{law}\n  as a force: {:?}\n  when called: {:?}", both[0], both[1])),
    }
}
