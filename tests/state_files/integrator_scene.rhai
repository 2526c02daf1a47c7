// What a state file holds of events, variables and an integrator's own state. Its sample was saved at t = 0.5.
world.gravity = [0, -9.81, 0];
world.duration = 1;
world.data.bounces = 0;

let fuel = world.variable(1, || -0.5);
let ball = world.particle(#{ name: "ball", pos: [0, 0.3], mass: || 1 + fuel.value });
world.spring(ball, [1, 1], #{ k: 2, damping: 0.1, max_stretch: 9 });
world.when(|| ball.pos.y, #{ direction: -1 }, |w| {
    ball.vel.y *= -0.9;
    w.data.bounces += 1;
});
world.after(0.2, |w| {
    let path = w.variable(0, || ball.vel.norm());
    w.when(|| path.value - 1, #{ once: true }, |w| w.data.time_for_a_metre = w.time);
});
