// A plucked string, by the wave equation. The corner splits in two, and after one period the string is back in its shape.
const LENGTH = 0.65;
const SPEED = 143;    // a guitar's A string: 110 Hz
let pluck = param("pluck", 0.2, #{ min: 0.01, max: 0.99 }) * LENGTH;
let period = 2 * LENGTH / SPEED;

let string = solve_wave(#{
    domain: [0, LENGTH], n: 400, speed: SPEED, duration: period, method: param("method", "spectral"),
    initial: |x| 0.05 * min(x / pluck, (LENGTH - x) / (LENGTH - pluck)),
});
print(`at the pluck: ${string.at_time(period / 2).at(pluck)} m after half a period, and ${string.at(pluck)} m after a whole one`);
show(string);
world.duration = 0;
