//! The REPL, through a pipe.

use crate::sandbox::Sandbox;

#[test]
fn definitions_outlive_their_line_and_an_error() {
    let input = r#"
        import "std/forces" as forces
        const K = 3
        fn pull(x) {
            -global::K * x
        }
        let drag = forces::drag(2)
        let p = world.particle(#{ pos: [1, 0],
                                  vel: [0, 1] })
        world.force(|p| pull(p.pos) + drag.call(p)).compiled
        nonsense(
        )
        if p.mass > 2 { "heavy" }
        else { p.force }
        fn pull(x) { x }
        p.force
    "#;
    let ran = Sandbox::new().feed(&[], input);
    assert!(ran.stderr.contains("unknown function `nonsense`"));
    assert_eq!(ran.ok(), "true\nvec3(-3, -2, 0)\nvec3(1, -2, 0)\n");
}

#[test]
fn undo_takes_back_variables_that_closures_share_and_steps() {
    let input = "let k = 1\nlet p = world.particle()\nworld.force(|p| [k, 0]);\nk = 5\n:step 10\nworld.time\n:undo\n:undo\n[world.time, p.force.x]\nk = 2\np.force.x\n:reset\nworld.bodies\n:undo\nk\n";
    assert_eq!(Sandbox::new().feed(&[], input).ok(), "t = 0.1\n0.1\n[0.0, 1.0]\n2.0\n[]\n2\n");
}

#[test]
fn a_scene_is_loaded_run_dumped_and_reloaded() {
    let sandbox = Sandbox::with_scene("let p = world.particle(#{ vel: [1, 0] }); world.duration = 2;");
    let printed = sandbox
        .feed(
            &["repl", "scene.rhai"],
            ":run\n:dump now.toml\n:dump now.csv\n:state\n:reload\np.pos\n:help spring\n",
        )
        .ok();
    assert!(
        printed.contains("t = 2: 1 body")
            && printed.contains("vec3(0, 0, 0)")
            && printed.contains("Joins two anchors"),
        "{printed}"
    );
    assert_eq!(sandbox.read("now.csv").lines().count(), 2);
    assert!(sandbox.run("run scene.rhai --resume now.toml --duration 3").ok().starts_with("t = 3:"));
}

#[test]
fn strings_and_formulas_span_lines() {
    assert_eq!(Sandbox::new().feed(&[], "`a\nb`.len\nlet x = 10\n  - 3;\nx\n-1\n").ok(), "3\n7\n-1\n");
}

#[test]
fn undo_takes_back_a_constant_for_functions_too() {
    assert_eq!(
        Sandbox::new().feed(&[], "const K = 1\nfn f() { global::K }\nconst K = 2\nf()\n:undo\nf()\n").ok(),
        "2\n1\n"
    );
}

#[test]
fn a_force_passed_by_name_follows_its_function() {
    let input = "fn law(p) { [1, 0] }\nlet p = world.particle()\nworld.force(law);\np.force.x\nfn law(p) { [2, 0] }\np.force.x\n";
    for args in [&["repl"][..], &["repl", "--interpret"]] {
        assert_eq!(Sandbox::new().feed(args, input).ok(), "1.0\n2.0\n");
    }
}

#[test]
fn the_last_value_is_ans_unless_the_script_has_its_own() {
    let input = "1 + 2\nans * 2\nlet k = [1, 2]\n:vars\nlet ans = 10\n7\nans\nmatrix([[1, -20], [300, 4]])\n";
    let shown = "3\n6\nans = 6\nk = [1, 2]\n7\n10\nmatrix([[  1, -20],\n        [300,   4]])\n";
    assert_eq!(Sandbox::new().feed(&["repl", "--threads=1"], input).ok(), shown);
}

#[test]
fn a_saved_session_runs_to_the_same_state() {
    let sandbox = Sandbox::with_scene("let p = world.particle()  // no semicolon");
    let input = "fn f(x) { x }\nfn f(x) { 2 * x }\nlet a = 1; f(a + 1)\np.vel.x = ans\nnonsense()\np.vel.y = 9\n:undo\n\
                 :time :run 0.5\nprint(p.pos.x + p.pos.y > 1.99 && p.pos.norm() < 2.01)\n:save scene.rhai\n:save again.rhai\nexit\nhelp\n";
    let ran = sandbox.feed(&["repl", "scene.rhai"], input);
    assert!(
        ["destroy", "last definition of `f`", "`:quit`", "`:help`"]
            .iter()
            .all(|words| ran.stderr.contains(words)),
        "{}",
        ran.stderr
    );
    assert!(ran.ok().contains("took "));
    assert!(sandbox.run("run again.rhai").ok().starts_with("true\nt = 0.5: 1 body"));
}

#[test]
fn a_script_that_leaves_the_world_alone_gets_no_summary() {
    assert_eq!(Sandbox::with_scene("print(random() < 1);").run("run scene.rhai").ok(), "true\n");
}

#[test]
fn a_closure_keeps_the_ans_that_it_captured() {
    assert_eq!(Sandbox::new().feed(&[], "2\nlet f = |x| x * ans;\n100\nf.call(1)\n").ok(), "2\n100\n2\n");
}
