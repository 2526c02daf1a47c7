//! Where Rapier's own answer is wrong, the run says so.

use crate::sandbox::Sandbox;

const SLAB: &str = "world.gravity = [0, -9.81, 0];
    world.body(#{ shape: cuboid([20, 1, 20]), pos: [0, -0.5, 0], fixed: true, friction: 0.5 });";

fn warnings(scene: &str, duration: f64) -> String {
    let line = format!("run scene.rhai --quiet --integrator rapier --duration {duration}");
    let ran = Sandbox::with_scene(scene).run(&line);
    ran.fails(0, "");
    ran.stderr
}

#[test]
fn a_fast_spin_or_tumble_is_warned_of() {
    for body in ["shape: sphere(0.1), omega: [0, 100, 0]", "shape: cuboid([0.1, 1, 0.4]), omega: [30, 5, 60]"]
    {
        assert!(warnings(&format!("world.body(#{{ {body} }});"), 1.0).contains("its spin drift"), "{body}");
    }
}

#[test]
fn an_arm_that_swings_too_fast_to_gain_speed_is_warned_of() {
    let arm = "world.hinge(world.body(#{ pos: [1.5, 0, 0] }), #{ point: [0, 0, 0], effort: 20 });";
    assert!(warnings(arm, 10.0).contains("a hinge swings so fast"));
}

#[test]
fn a_cylinder_on_its_side_is_warned_of() {
    let drum =
        "world.body(#{ shape: cylinder(0.3, 0.9), pos: [5, 0.3, 0], rot: rotation([1, 0, 0], PI / 2) });";
    assert!(warnings(&format!("{SLAB} {drum}"), 1.0).contains("may start to roll"));
}

#[test]
fn a_heavy_box_that_crushes_a_light_one_is_warned_of() {
    let boxes = "world.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0, 0.1, 0], mass: 0.1, friction: 0.5 });
        world.body(#{ shape: cuboid([1, 1, 1]), pos: [0, 2, 0], mass: 500 });";
    assert!(warnings(&format!("{SLAB} {boxes}"), 3.0).contains("a heavy body has sunk"));
}

#[test]
fn what_it_gets_right_is_not_warned_of() {
    let bodies = "world.body(#{ shape: cylinder(0.3, 0.9), pos: [5, 0.45, 0] });
        world.body(#{ shape: sphere(0.2), pos: [0, 0.2, 0], vel: [2, 0, 0] });
        world.rod(world.particle(#{ pos: [1, 5, 0] }), [0, 5, 0]);
        world.hinge(world.body(#{ pos: [0, 9, 0], omega: [0, 0, 30] }));";
    assert_eq!(warnings(&format!("{SLAB} {bodies}"), 1.0), "");
}
