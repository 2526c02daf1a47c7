//! Generated closures: compiled, they give what the interpreter gives, and the forces of generated
//! potentials match its finite differences.

use proptest::prelude::*;
use proptest::sample::select;

use crate::geometry::Vec3;
use crate::script::runtime::Options;
use crate::script::session::Session;
use crate::source::Source;

const PRELUDE: &str = r#"
    import "std/forces" as forces;
    fn ramp(x, cap) { if x < 0 { return 0; } if x > cap { return cap; } x }
    fn series(x) { let sum = 0; for n in 1..=4 { if sum > 2 { break; } if n == 2 { continue; } sum += x ** n / n; } sum }
    let k = 1.25;
    let n = 3;
    let table = [0.5, 2, -1.5, 4];
    let settings = #{ gain: 0.75, axis: vec3(0, 0.6, 0.8), rows: [[1, 2.5], [3, -1]] };
    let twice = |x| 2 * x;
    let other = world.particle(#{ pos: [0.3, -0.7, 1.1], data: #{ q: 2 } });
    world.data.gain = -0.5;
    for i in 0..param("count", 1) {
        world.particle(#{ pos: [sin(i + 1) * 2, cos(3 * i + 1), (i + 1) / 7], vel: [cos(i), 0.5, -i / 5], mass: 1 + i / 3, data: #{ q: i - 2 } });
    }
"#;

/// Fills the `A`, `B` and `C` of a template.
fn filled(templates: &[&'static str], inner: BoxedStrategy<String>) -> BoxedStrategy<String> {
    let fill = |(template, parts): (&str, [String; 3])| {
        let part = |c: char| "ABC".find(c).map_or_else(|| c.to_string(), |at| format!("({})", parts[at]));
        template.chars().map(part).collect()
    };
    (select(templates.to_vec()), prop::array::uniform3(inner)).prop_map(fill).boxed()
}

fn numbers() -> impl Strategy<Value = String> {
    const LEAVES: [&str; 17] = [
        "p.pos.x",
        "p.pos.y",
        "p.pos.z",
        "p.pos.x",
        "p.pos.norm()",
        "p.mass",
        "p.data.q",
        "p.id",
        "k",
        "n",
        "2",
        "0.3",
        "t",
        "settings.gain",
        "world.data.gain",
        "other.pos.y * 1.1",
        "p.pos.dot(settings.axis)",
    ];
    const TEMPLATES: [&str; 30] = [
        "A + B",
        "A - B",
        "A * B",
        "A / (1 + B ** 2)",
        "-A",
        "A ** 3 / 8",
        "sin(A) + tanh(B)",
        "sqrt(1 + A * A)",
        "min(A, B) + max(C, 1)",
        "if A < B + 0.0137 { C } else { 1 }",
        "if A > 0.0137 && B < 1.0137 || p.id == 2 { 2 } else if !(C < 0.0137) { 0.5 } else { B }",
        "ramp(A + 0.0137, 2)",
        "series(tanh(A))",
        "twice.call(A)",
        "[A, B, C].map(|x| x * k).reduce(|sum, x| sum + x, 0)",
        "[A, B, C].filter(|x| x > 0.0137).sum()",
        "if [A, B].some(|x| x > 1.0137) { 1 } else { C }",
        "table[to_int(abs(A) + 0.0137) % 4] * B",
        "settings.rows[p.id % 2][if A > 0.0137 { 0 } else { 1 }]",
        "[A, B, C][p.id % 3]",
        "{ let x = A; let m = #{ x: x }; if x > 0.0137 { m.x *= B; } m.x }",
        "{ let v = vec3(A, 1, 0); v.y = B; v.cross([0, C, 1]).z }",
        "{ let u = A; let i = 0; while i < n { i += 1; if u > 1.0137 { break; } u += 0.5; } u * i }",
        "{ let total = 0; [A, B].for_each(|| total += this); total }",
        "switch p.id % 4 { 0 => A, 1 | 2 if p.mass > 1.5 => B, 3..9 => 7, _ => C }",
        "((if A > 0.0137 { [B, 0, 1] } else { p.pos }) + vec3(0, 1, 0)).dot([1, 2, 3])",
        "(rotation([0, 0, 1], A) * p.pos).x",
        "(matrix([[A, 1], [2, B]]) * [1, C])[1]",
        "noise(A) + smoothstep(-1, 3, B)",
        "(p.data.get(\"missing\") ?? A) + forces::shell(#{ G: 1, mass: B, radius: 1 }).call(p).x",
    ];
    select(LEAVES.to_vec()).prop_map(String::from).prop_recursive(3, 16, 3, |inner| filled(&TEMPLATES, inner))
}

/// The force on each body.
fn forces(law: &str, count: i64, interpret: bool) -> Vec<Vec3> {
    let params = [("count".into(), crate::world::Param::Value(count.into()))].into();
    let mut session = Session::new(Options { interpret, params, ..Options::new(|_| ()) });
    let script =
        format!("{PRELUDE} world.run(0.02); assert(({law}).compiled != {interpret}, \"not compiled\");");
    let _ = session.run(&Source::new("generated", &script), None).unwrap();
    session.world.bodies().map(|id| session.world.net_force(id).unwrap()).collect()
}

proptest! {
    #![proptest_config(crate::testing::seeded(250))]

    /// One body takes the scalar back ends, and ten the vector ones.
    #[test]
    fn a_compiled_force_gives_the_bits_of_the_interpreter(x in numbers(), y in numbers(), count in select(vec![0, 9])) {
        let law = format!("world.force(|p, t| [{x}, ({y}) * p.vel.y, 1])");
        prop_assert_eq!(forces(&law, count, false), forces(&law, count, true));
    }

    #[test]
    fn the_force_of_a_compiled_potential_matches_finite_differences(energy in numbers()) {
        let law = format!("world.potential(|p, t| {energy})");
        for (exact, estimate) in forces(&law, 4, false).into_iter().zip(forces(&law, 4, true)) {
            prop_assert!((exact - estimate).norm() <= 1e-7 * (1.0 + exact.norm()), "{exact} is not {estimate}");
        }
    }
}
