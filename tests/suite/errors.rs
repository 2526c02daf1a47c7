//! Errors and warnings say where, what, and what to do.

use sprung::{ErrorKind, Message, Scene};

#[test]
fn traps_of_the_language_are_errors_that_show_the_fix() {
    for (script, line, column, fix) in [
        ("let x = 2;\n1 + -x ** 2", 2, 5, "`-(x ** 2)` or `(-x) ** 2`"),
        ("-2 ** 2", 1, 1, "`-(2 ** 2)`"),
        ("|p| `${-abs(p) ** 2}`", 1, 8, "`-(abs(p) ** 2)`"),
        ("2 ^ 3", 1, 3, "xor"),
        ("1. + 2", 1, 1, "`1.0`"),
        ("2 * .5", 1, 5, "`0.5`"),
        ("log(2)", 1, 1, "log10"),
        ("PI = 3", 1, 1, "let PI"),
        (
            "import \"std/forces\" as f; world.particle();\nworld.force(f::lorentz([0, 0], [0, 0]));\nworld.step()",
            2,
            7,
            "charge: 0",
        ),
        ("let f = |x| x;\nf(1)", 2, 1, "f.call("),
        ("let k = 1;\nfn f() { k }\nf()", 2, 10, "global::k"),
        ("let m = #{ mass: 1 };\nm.mas", 2, 3, "`mass`"),
        ("param(`k`, 9, #{ min: 1, max: 5 })", 1, 1, "from 1 to 5"),
        ("param(`k`, `c`, #{ choices: [`a`, `b`] })", 1, 1, "one of \"a\", \"b\""),
        ("param(`k`, 1, #{ min: 2, max: 0 })", 1, 1, "above"),
        ("param(`k`, 1, #{ lable: `k` })", 1, 1, "`label`"),
        ("world.partcle()", 1, 7, "`particle`"),
        ("world.spring(1)", 1, 7, "world.spring(a, b, options)"),
        ("fn force(p) { p }\nworld.force(|p| force(p))", 2, 7, "rename"),
        ("let i = 1.5;\n[1, 2][i]", 2, 8, "to_int"),
        ("import \"std/build\" as b;\nb::cloth(world, #{ rows: 1, k: 1 })", 2, 4, "`rows`"),
        ("world.particle();\nworld.potential(|p|\n p.vel.x);\nworld.step()", 3, 4, "is a `force`"),
    ] {
        let error = Scene::from_source(script).unwrap_err();
        let at = error.location().unwrap();
        assert!((at.line(), at.column()) == (line, column) && error.to_string().contains(fix), "{error}");
    }
}

#[test]
fn bracketed_powers_and_differences_load() {
    let script = "let x = 3; assert_close([(-x) ** 2, -(x ** 2), 1 -x ** 2, x ** -2, (-2) ** 2, 1.abs()], [9, -9, -8, 1 / 9, 4, 1], 0);";
    assert!(Scene::from_source(script).is_ok());
}

fn warnings(script: &str) -> Vec<String> {
    let text =
        |message| if let Message::Warning(warning) = message { Some(warning.to_string()) } else { None };
    Scene::from_source(script).unwrap().take_messages().into_iter().filter_map(text).collect()
}

#[test]
fn an_interpreted_closure_warns_once_with_its_line() {
    let found = warnings(
        "world.particle();\nworld.force(|p| {\n let x = p.pos.x;\n while x > 1 { x /= 2; }\n [x, 0] });\nworld.run(1); world.fork().step();",
    );
    assert!(
        found.len() == 1 && found[0].contains("<scene>:4:2") && found[0].contains("depends on the state"),
        "{found:?}"
    );
}

#[test]
fn a_step_that_is_bound_to_blow_up_warns_before_it_does() {
    let found = warnings(
        "world.spring(world.particle(#{ pos: [1, 0] }), [0, 0], #{ k: 1e6, rest: 0.9 }); world.integrator = \"rk4\"; world.step();",
    );
    assert!(found.len() == 1 && found[0].contains("dt < 0.0028"), "{found:?}");
}

#[test]
fn a_blow_up_names_the_body_the_force_and_the_cure() {
    for (force, cure) in [
        ("world.spring(bob, [0, 0], #{ k: 1e6, rest: 0.9 })", "dt < 0.0028 with rk4"),
        ("world.gravitation(); world.particle(#{ pos: bob.pos, fixed: true })", "softening"),
        ("world.force(|p| p.vel / p.vel.norm())", "division by zero"),
        ("world.force(|p| -1e7 * p.pos)", "lower dt"),
    ] {
        let mut scene = Scene::from_source(&format!(
            "let bob = world.particle(#{{ name: \"bob\", pos: [1, 0] }});\n{force};"
        ))
        .unwrap();
        scene.world_mut().set("integrator", "rk4").unwrap();
        let error = scene.world_mut().run(10.0).unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Diverged, 2), "{error}");
        assert!(
            error.message().contains("`bob`")
                && error.message().contains("at t = ")
                && error.to_string().contains(cure),
            "{error}"
        );
        assert!(scene.world().position(scene.world().body("bob").unwrap()).unwrap().x.is_finite());
    }
}
