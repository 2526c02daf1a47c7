//! A live run is the run that `sprung run` makes, however it is cut into parts.

use serde_json::json;

use super::*;
use crate::source::Source;
use crate::world::World;

const SCENE: &str = r#"
    world.gravity = [0, -param("g", 10.0)]; world.duration = 2; world.plane(#{ restitution: 0.8 });
    let ball = world.body(#{ shape: sphere(0.1), pos: [0, 1], restitution: 0.8 });
    world.spring(world.particle(#{ pos: [1, 2] }), ball, #{ k: 5 });
    let kicks = 0;
    world.every(0.3, || { kicks += 1; ball.vel.x += 0.1 * kicks; });
"#;

fn live(script: String) -> Live {
    let set_up = move |session: &mut Session| session.run(&Source::new("scene", &script), None).map(drop);
    let mut live = Live::new(Box::new(set_up), Options::new(drop), Feed::new(drop));
    while live.work() {}
    live
}

fn obey(live: &mut Live, mut command: serde_json::Value, time: f64) -> &World {
    command["at"] = json!({ "run": live.feed.run(), "time": time, "rate": 0.01 });
    live.obey(serde_json::from_value(command).unwrap());
    while live.work() {}
    live.run.as_ref().unwrap().world()
}

#[test]
fn parts_and_checkpoints_change_no_bit() {
    for method in ["auto", "rk4", "backward_euler"] {
        let script = format!("{SCENE} world.integrator = `{method}`;");
        let mut whole = crate::script::Scene::from_source(&script).unwrap();
        whole.world_mut().run_to_end().unwrap();
        let mut live = live(script);
        // There is no such body, so this only goes back.
        let grab = json!({ "kind": "grab", "body": 99, "local": [0, 0, 0], "to": [0, 0, 0], "size": 1 });
        for (back, on) in [(0.4, 0.7), (0.65, 1.3), (1.0, 1.9)] {
            assert!((obey(&mut live, grab.clone(), back).time() - back).abs() < 0.1);
            obey(&mut live, json!({ "kind": "play" }), on);
        }
        assert_eq!(
            obey(&mut live, json!({ "kind": "play" }), 2.0).positions(),
            whole.world().positions(),
            "{method}"
        );
    }
}

#[test]
fn a_control_changes_the_run_from_the_playhead_unless_it_changes_the_start() {
    let scene = r#"world.duration = 2; world.gravity = [0, -param("g", 2.0)]; world.particle(#{ vel: [param("v", 0), 0] });"#;
    let mut live = live(scene.into());
    obey(&mut live, json!({ "kind": "choose", "name": "g", "value": 6 }), 1.0);
    let [_, y, _] = obey(&mut live, json!({ "kind": "play" }), 2.0).positions();
    assert!((y[0] + 1.0 + 2.0 + 3.0).abs() < 1e-9, "{y:?}");
    let [x, y, _] = obey(&mut live, json!({ "kind": "choose", "name": "v", "value": 1 }), 1.5).positions();
    assert!((x[0] - 2.0).abs() < 1e-9 && (y[0] + 12.0).abs() < 1e-9, "{x:?} {y:?}");
}

#[test]
fn a_control_keeps_what_hooks_have_done() {
    let scene = r#"
        world.duration = 3; world.gravity = [0, -param("g", 0.0)];
        let bob = world.particle(#{ pos: [1, 0] });
        let rod = world.rod(bob, [0, 0]);
        let thrust = 0.0;
        world.force(|p| [thrust, 0]);
        world.after(0.5, |w| { w.remove(rod); thrust = 2.0; w.force(|p| [0, 0, 4]); });
    "#;
    let mut live = live(scene.into());
    obey(&mut live, json!({ "kind": "choose", "name": "g", "value": 6 }), 1.0);
    obey(&mut live, json!({ "kind": "play" }), 2.0);
    obey(&mut live, json!({ "kind": "choose", "name": "g", "value": 0 }), 2.0);
    let end = obey(&mut live, json!({ "kind": "play" }), 3.0).positions().map(|axis| axis[0]);
    let expected = [1.0 + 2.5 * 2.5, -3.0 - 6.0, 2.0 * 2.5 * 2.5];
    assert!(end.iter().zip(expected).all(|(x, expected)| (x - expected).abs() < 1e-9), "{end:?}");
}

#[test]
fn a_control_changes_a_spring() {
    let scene = r#"world.duration = PI; world.spring(world.particle(#{ pos: [1, 0] }), [0, 0], #{ k: param("k", 1.0), rest: 0 });"#;
    let mut live = live(scene.into());
    obey(&mut live, json!({ "kind": "choose", "name": "k", "value": 9 }), std::f64::consts::FRAC_PI_2);
    let [x, ..] = obey(&mut live, json!({ "kind": "play" }), 4.0).positions();
    // It passes the origin at a speed of 1, and swings on for three quarters of the new period.
    assert!((x[0] - 1.0 / 3.0).abs() < 1e-6, "{x:?}");
}

#[test]
fn a_hook_goes_on_at_its_new_period() {
    let mut live =
        live(r#"world.duration = 2.01; world.every(param("period", 0.125), |w| w.particle());"#.into());
    let before = obey(&mut live, json!({ "kind": "play" }), 3.0).body_count();
    obey(&mut live, json!({ "kind": "choose", "name": "period", "value": 0.5 }), 0.99);
    // From t = 1 to 2, it fires 3 times in place of 9.
    assert_eq!(obey(&mut live, json!({ "kind": "play" }), 3.0).body_count(), before - 6);
}
