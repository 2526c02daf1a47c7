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
