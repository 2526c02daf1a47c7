// Captured variables of every kind, changed by hooks. Its sample was saved at t = 0.5.
fn tick() { this.ticks += 1; }
fn adder(total) { |x| { total += x; total } }
fn double(x) { 2 * x }
world.duration = 1;

let p = world.particle(#{ name: "p" });
let push = 0.0;
let clock = #{ ticks: 0, gain: param("gain", 1), spare: true };
let add = adder(0);
let decay = solve_ode(|t, y| -y, 1, [0, 1]);
let kept = [];
world.force(p, |p| [push, 0]);
world.every(0.25, |w| {
    clock.tick();
    clock.remove("spare");
    push = clock.gain * add.call(clock.ticks);
});
world.after(0.1, |w| {
    let steps = 0;
    w.on_step(|| steps += 1);
    w.probe("steps", || steps);
    kept = ['c', 1..3, 1..=3, blob(2, 7), double, Fn("abs").curry(-4), decay, linear([0, 8]), sphere(1), p, w];
});
world.probe("push", || push);
world.probe("kept", || if kept.is_empty() { 0 } else {
    let sum = kept[0].to_int() + kept[1].end + kept[2].end + kept[3][1] + kept[4].call(1) + kept[5].call();
    sum + kept[6].at(0) + kept[7].at(0.5) + kept[9].mass + kept[10].bodies.len()
});
