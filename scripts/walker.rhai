// Four legs trot: a servo at each hip and knee follows a wave.
world.gravity = [0, -9.81, 0];
world.duration = 4;
world.plane(#{ friction: 0.9 });

let pace = TAU * param("steps_per_second", 3);
let trunk = world.body(#{ name: "trunk", shape: cuboid([0.6, 0.1, 0.3]), pos: [0, 0.42, 0], mass: 6, group: "walker", color: "darkorange" });
let bone = |pos| world.body(#{ shape: capsule(0.02, 0.2), pos: pos, mass: 0.4, friction: 0.9, group: "walker", color: "dimgray" });
let servo = |target| #{ target: target, k: 60, damping: 1, max_force: 25 };
for x in [-0.25, 0.25] {
    for z in [-0.17, 0.17] {
        // Diagonal legs move together. A knee bends while its leg swings forward.
        let phase = if x * z > 0 { 0.0 } else { PI };
        let thigh = bone.call([x, 0.32, z]);
        let shin = bone.call([x, 0.12, z]);
        let lift = |t| min(2 * t, 1) * max(cos(pace * t + phase), 0);
        let hip = |t| min(2 * t, 1) * 0.2 * sin(pace * t + phase) + 0.3 * lift.call(t);
        world.hinge(thigh, trunk, #{ point: [x, 0.42, z], armature: 0.005, servo: servo.call(hip) });
        world.hinge(shin, thigh, #{ point: [x, 0.22, z], armature: 0.005, servo: servo.call(|t| -0.6 * lift.call(t)) });
    }
}
world.probe("distance", || trunk.pos.x);
