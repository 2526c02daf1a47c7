// A controller balances a pole on a cart, and brings the cart back to the middle.
world.gravity = [0, -9.81, 0];

let lean = rotation([0, 0, 1], param("lean", 0.25));
let cart = world.body(#{ name: "cart", shape: cuboid([0.4, 0.15, 0.2]) });
let pole = world.body(#{ name: "pole", shape: capsule(0.02, 1), mass: 0.1, pos: lean * vec3(0, 0.5, 0), rot: lean });
let track = world.slider(cart, #{ axis: [1, 0, 0], limits: [-2.4, 2.4] });
world.hinge(pole, cart, #{ point: cart.pos });

// It samples the state at 50 Hz, and holds its force in between.
world.every(0.02, || {
    let tilt = asin(2 * (pole.pos.x - cart.pos.x));
    track.effort = clamp(40 * tilt - 10 * pole.omega.z + 2 * track.offset + 3.5 * track.speed, -20, 20);
});

world.probe("effort", || track.effort);
