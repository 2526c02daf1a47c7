// Fits a pendulum's length and damping to a table of angles, with error bars on both.
fn hang(w, length, damping) {
    w.gravity = [0, -9.81, 0];
    let bob = w.particle(#{ name: "bob", pos: length * vec3(sin(1), -cos(1), 0) });
    w.rod(bob, [0, 0, 0]);
    w.force(|p| -damping * p.vel);
    bob
}
fn angles(times, v) {
    let w = new_world();
    let bob = hang(w, v[0], v[1]);
    times.map(|t| { w.run(t - w.time); atan2(bob.pos.x, -bob.pos.y) })
}

// Give your own table, with columns time, angle and error, by `--set table=FILE`. This one is of 0.5 m and 0.3/s.
let table = param("table", "");
let rows = if table != "" { read_csv(table) } else {
    let times = linspace(0.1, 4, 40);
    times.zip(angles(times, [0.5, 0.3]), |t, angle| #{ time: t, angle: angle + 0.03 * random_normal(), error: 0.03 })
};
let data = #{ x: rows.map(|row| row.time), y: rows.map(|row| row.angle), errors: rows.map(|row| row.error) };

let best = fit(|v| (angles(data.x, v) - data.y) / data.errors, #{ start: [0.52, 0.1] });
print(`length ${best.x[0]} ± ${best.errors[0]} m, damping ${best.x[1]} ± ${best.errors[1]} /s`);

let picture = param("plot", "");
if picture != "" {
    let times = linspace(0, data.x[-1], 400);
    plot(picture, #{ measured: data, fitted: #{ x: times, y: angles(times, best.x) } }, #{ x_label: "time (s)", y_label: "angle (rad)" });
}
hang(world, best.x[0], best.x[1]);
world.duration = data.x[-1];
