//! A compiled force gives what the interpreter gives, in our engine and in a host's own.

#![no_main]

use sprung::rhai::{Array, Dynamic, Engine};
use sprung::{Value, Vec3};
use sprung_fuzz::{Dice, embedding, show};

const LEAVES: [&str; 20] = [
    "p.pos.x", "p.pos.y", "p.vel.z", "p.mass", "p.id", "p.data.q", "p.pos", "t", "k", "n", "0", "2", "-3",
    "0.5", "1e-20", "1e300", "table", "map", "true", "()",
];
const TEMPLATES: [&str; 50] = [
    "@ + @",
    "@ - @",
    "@ * @",
    "@ / @",
    "@ % @",
    "@ ** @",
    "-@",
    "@ < @",
    "@ >= @",
    "@ == @",
    "@ != @",
    "@ && @",
    "!@",
    "@ ?? @",
    "if @ < @ { @ } else { @ }",
    "if @ { @ } else { @ }",
    "if @ > 0 { @ }",
    "[@, @]",
    "[@, @, @]",
    "@[@]",
    "@.x",
    "@.len()",
    "#{ x: @, y: @ }",
    "vec3(@, @, 1)",
    "@.norm()",
    "@.dot(@)",
    "min(@, @)",
    "max(@, @)",
    "abs(@)",
    "sign(@)",
    "floor(@)",
    "round(@)",
    "to_int(@)",
    "div(@, @)",
    "sqrt(@)",
    "tanh(@)",
    "clamp(@, -1, 2)",
    "twice.call(@)",
    "ramp(@, @)",
    "@.map(|x| x + @)",
    "@.filter(|x| x > @).len()",
    "@.reduce(|s, x| s + x, @)",
    "@.contains(@)",
    "{ let a = @; a += @; a }",
    "{ let a = @; a /= @; a }",
    "{ let a = [1, 2.5]; a[@] = @; a.push(@); a }",
    "{ let s = 0; for i in 0..3 { if @ > i { continue; } s += @; if s > 2 { break; } } s }",
    "switch @ { 0 => @, 1 | 2 => @, 3..9 => 7, _ => @ }",
    "{ if @ > 1 { return [@, 0]; } 1 }",
    "(rotation([0, 0, 1], @) * @).y",
];
const PRELUDE: &str = r#"
    fn ramp(x, cap) { if x < 0 { return 0; } if x > cap { return cap; } x }
    let k = 1.25; let n = 3; let table = [0.5, 2, -1.5]; let map = #{ x: 2, y: 0.25 }; let twice = |x| 2 * x;
    for i in 0..5 { world.particle(#{ pos: [i - 2, 0.7 * i], vel: [0, 0, 1.0 - i], mass: 1 + i, data: #{ q: [1, 0.5, -2, 0, 7][i] } }); }
"#;
const BOTH: &str = r#"
    world.force(law);
    fn attempt(work) { try { return work.call(); } catch { return (); } }
    let both = [attempt(|| world.bodies.map(|p| p.force)), attempt(|| world.bodies.map(|p| vec3(law.call(p, 0.0))))];
    world.data.both = both;
    both
"#;

fn forces(value: &Value) -> Option<Vec<Vec3>> {
    let Value::Array(items) = value else { return None };
    items
        .iter()
        .map(|item| item.as_vec3().filter(|force| force.iter().all(|part| part.is_finite())))
        .collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice(bytes);
    let (is_hosts, law) = (dice.roll(3) == 0, dice.expression(&LEAVES, &TEMPLATES, 4));
    let script = format!("{PRELUDE} let law = |p, t| [{law}, 0]; {BOTH}");
    show(&format!("host's engine: {is_hosts}\n{script}"));
    let both = if is_hosts {
        let (mut engine, package) = (Engine::new(), embedding().package().unwrap());
        package.register_into(&mut engine);
        let both = engine.set_max_expr_depths(256, 256).set_max_call_levels(64).eval::<Array>(&script);
        both.ok().and_then(|both| Value::try_from(&Dynamic::from_array(both)).ok())
    } else {
        embedding().source(&script).ok().and_then(|scene| scene.world().datum("both").cloned())
    };
    let Some(Value::Array(both)) = both else { return };
    match (forces(&both[0]), forces(&both[1])) {
        (Some(compiled), Some(called)) => {
            let is_close = |(a, b): (&Vec3, &Vec3)| (a - b).amax() <= 1e-12 * a.amax();
            assert!(compiled.iter().zip(&called).all(is_close), "{law}: {compiled:?} is not {called:?}");
        }
        (compiled, called) => {
            assert_eq!(compiled.is_some(), called.is_some(), "{law} (host's engine: {is_hosts}): {both:?}")
        }
    }
});
