//! Scripts with rigid bodies, as the commands show, export and resume them.

use crate::sandbox::Sandbox;

#[test]
fn outputs_hold_the_rotation_and_omega() {
    let sandbox = Sandbox::with_scene("world.body(#{ omega: [0, 2, 0] }); world.duration = 1;");
    sandbox.run("run scene.rhai --out a.csv --out a.jsonl").ok();
    let (csv, json) = (sandbox.read("a.csv"), sandbox.read("a.jsonl"));
    let cells: Vec<f64> =
        csv.lines().last().unwrap().split(',').skip(8).map(|cell| cell.parse().unwrap()).collect();
    let frame: serde_json::Value = serde_json::from_str(json.lines().last().unwrap()).unwrap();
    let parts = ["rot", "omega"].iter().flat_map(|key| frame["bodies"][0][key].as_array().unwrap());
    assert_eq!(parts.map(|part| part.as_f64().unwrap()).collect::<Vec<_>>(), cells);
    let expected = [1f64.cos(), 0.0, 1f64.sin(), 0.0, 0.0, 2.0, 0.0];
    assert!(
        cells.len() == 7 && cells.iter().zip(expected).all(|(cell, it)| (cell - it).abs() < 1e-7),
        "{cells:?}"
    );
}

#[test]
fn check_lists_the_closures_of_torques_turns_and_joints() {
    let sandbox = Sandbox::with_scene(
        "let a = world.body(); let b = world.body(); let hinge = world.hinge(a);
        world.torque(a, |a| -a.omega);
        world.animate(b, #{ pos: |t| [t, 0], rot: |t| rotation([0, 0, 1], t) });
        world.rope(a, |t| [2, t]);
        world.inequality(a, |a| 1 - hinge.angle);",
    );
    let report = sandbox.run("check scene.rhai").ok();
    for (words, count) in [
        ("torque: compiled", 1),
        ("animate: compiled", 2),
        ("moving anchor: compiled", 1),
        ("inequality: compiled", 1),
    ] {
        assert_eq!(report.matches(words).count(), count, "{report}");
    }
}

#[test]
fn closures_that_a_hook_made_resume_with_their_shapes_and_points() {
    let sandbox = Sandbox::with_scene(
        "world.duration = 1; world.integrator = \"rk4\"; world.plane(); 
        world.after(0.1, |w| {
            let top = w.body(#{ pos: [5, 5], omega: [0, 0, 1] });
            let tip = top.at([1, 0]);
            w.torque(top, |b| tip.vel);
            w.constraint(tip, |p| p.pos.z);
            w.animate(w.body(#{ pos: [9, 9] }), #{ rot: |t| rotation([0, 1, 0], t) });
            let ball = #{ shape: compound([#{ shape: sphere(0.5) }]), pos: [0, 0.7], vel: [0, -1] };
            w.after(0.5, |w| w.body(ball));
            w.on_collision(|hit, w| print(round(1000 * hit.impulse)));
        });",
    );
    sandbox.run("run scene.rhai --out whole.toml").ok();
    sandbox.run("run scene.rhai --duration 0.3 --out half.toml").ok();
    assert_eq!(sandbox.run("run scene.rhai --resume half.toml --out rest.toml --quiet").ok(), "1000\n");
    assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"));
}
