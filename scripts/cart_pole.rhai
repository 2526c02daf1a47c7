// Linearises a pole on a cart, and balances it by the feedback that costs least.
import "std/control" as control;

fn cart_pole(w) {
    w.gravity = [0, -9.81, 0];
    let cart = w.body(#{ name: "cart", shape: cuboid([0.4, 0.15, 0.2]) });
    let pole = w.body(#{ name: "pole", shape: capsule(0.02, 1), mass: 0.1, pos: [0, 0.5, 0] });
    [w.slider(cart, #{ axis: [1, 0, 0], limits: [-2.4, 2.4] }), w.hinge(pole, cart, #{ point: cart.pos })]
}

// The rate of the state x = [offset, angle, their speeds], under a push on the cart.
fn rate(x, push) {
    let joints = cart_pole(new_world());
    let track = joints[0];
    let pivot = joints[1];
    track.offset = x[0];
    pivot.angle = x[1];
    track.speed = x[2];
    pivot.speed = x[3];
    track.effort = push;
    [x[2], x[3], track.acceleration, pivot.acceleration]
}

let a = jacobian(|x| rate(x, 0), [0, 0, 0, 0]);
let b = jacobian(|u| rate([0, 0, 0, 0], u[0]), [0]);
let gain = control::lqr(a, b, identity(4), [[0.1]])[0];

let joints = cart_pole(world);
let track = joints[0];
let pivot = joints[1];
pivot.angle = param("lean", 0.25);
track.effort = |t| clamp(-dot(gain, [track.offset, pivot.angle, track.speed, pivot.speed]), -20, 20);
world.probe("effort", || track.effort);
