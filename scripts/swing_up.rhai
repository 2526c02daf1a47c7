// Finds 100 pushes on a cart that swing its pole upright in two seconds, with as little force as will do.
fn cart_pole(w) {
    w.gravity = [0, -9.81, 0];
    w.planar = true;
    w.integrator = "rk4";
    w.dt = 0.02;
    let cart = w.particle(#{ name: "cart", radius: 0.08 });
    let bob = w.particle(#{ name: "bob", pos: [0, -0.5], mass: 0.2, radius: 0.04 });
    w.rod(bob, cart);
    #{ cart: cart, bob: bob, track: w.slider(cart, #{ axis: [1, 0, 0] }) }
}

fn cost(pushes) {
    let w = new_world();
    let it = cart_pole(w);
    for push in pushes {
        it.track.effort = push;
        w.step();
    }
    let miss = norm_squared(it.cart.pos) + 9 * norm_squared(it.bob.pos - vec3(0, 0.5, 0));
    0.01 * sum(pushes * pushes) + 100 * (miss + norm_squared(it.cart.vel) + norm_squared(it.bob.vel))
}

let guess = linspace(0, 2, 100).map(|t| 5 * sin(5 * t));
let best = minimize(|pushes| cost(pushes), #{ start: guess, bounds: [-10, 10], tol: 0.01, exact: true });
print(`the cost is ${best.value}, after ${best.evaluations} runs`);

let it = cart_pole(world);
it.track.effort = best.x[0];
world.on_step(|w| { it.track.effort = best.x[min(round(w.time / w.dt), 99)]; });
world.probe("push", || it.track.effort);
world.duration = 2;
