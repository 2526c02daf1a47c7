let w = new_world(#{ gravity: [0, 0, -10] });
let model = w.load_model("../../models/gripper.urdf", #{ pos: [1, 0, 0] });
let roll = model.joints.roll;
let pitch = model.joints.pitch;
let open = model.joints.open;
assert_close([open.offset, model.joints.follow.offset], [0.01, -0.01], 1e-12);
open.offset = 0.05;
pitch.angle = 0.4;
assert_close(model.links.right.pos, [1 - sin(0.4), -0.05, 2 - cos(0.4)], 1e-9);
assert_close(pitch.acceleration, -20 * sin(0.4) / (0.6 + 1.002), 1e-8);
roll.angle = 0.3;
pitch.angle = 0;
assert_close(model.links.cross.pos, [1, 0, 2], 1e-12);

// It swings about both axes, and keeps its energy.
open.limits = ();
pitch.speed = 1;
let start = w.energy;
w.run(1);
assert_close(w.energy, start, 1e-5);
assert(w.constraint_error < 1e-9 && abs(roll.angle - 0.3) > 0.1);

// Without its base held, it falls.
let w = new_world(#{ gravity: [0, 0, -10] });
let base = w.load_model("../../models/gripper.urdf", #{ fixed: false }).links.base;
w.run(1);
assert_close(base.pos, [0, 0, -5], 1e-8);

// A motor's control is clamped, and a tendon shares its force by the coefficients.
let w = new_world(#{ gravity: [0, -10] });
let model = w.load_model("../../models/tendon.xml");
let pull = model.actuators.pull;
let brake = model.actuators.brake;
let y = model.joints.y;
pull.control = 7;
brake.control = 1;
y.speed = 3;
assert_close([w.gravity.norm(), model.joints.x.offset], [0, 0.5], 1e-12);
assert_close([model.joints.x.acceleration, y.acceleration], [(3 + 8 * 0.5) / 2, (-6 - 5 * 2) / 4], 1e-9);
assert_close(model.links.second.vel, [0, 3, 0], 1e-12);

assert_close(mesh("../../models/wedge.dae").volume, 0.2 * 0.2 * 0.3 / 6, 1e-12);

// A mocap body is moved by hand, and a body may have a slide and a ball joint.
let w = new_world();
let model = w.load_model("../../models/mixed_joints.xml");
w.run(1);
assert_close(model.joints.lift.offset, -2.5 * (1 - cos(2)), 1e-6);
let handle = model.links.handle.body;
handle.pos.z += 1e-4;
w.step();
assert_close([model.links.held.pos.z, model.links.top.pos.x], [0.5001, 0], 1e-7);
