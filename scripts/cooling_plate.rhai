// A hot spot in a steel plate spreads and cools. The left and right edges are held at 20 °C, and the others are insulated.
const STEEL = 1.2e-5;    // diffusivity, in m²/s
const WIDTH = 0.2;

let plate = solve_diffusion(#{
    domain: [[0, WIDTH], [0, 0.1]], n: [64, 32], diffusivity: STEEL, duration: 1200,
    initial: |x, y| 20 + 400 * exp(-((x - 0.07) ** 2 + (y - 0.04) ** 2) / 0.02 ** 2),
    boundary: #{ left: 20, right: 20, bottom: "insulated", top: "insulated" },
    method: param("method", "finite_element"),
});
let excess = |t| plate.at_time(t).at(0.07, 0.04) - 20;
for t in [0, 10, 60, 300, 1200] { print(`after ${t} s the spot is at ${round(20 + excess.call(t))} °C`); }

// In the end only the slowest mode is left.
print(`it decays at ${ln(excess.call(1100) / excess.call(1200)) / 100} per second; the slowest mode does at ${STEEL * (PI / WIDTH) ** 2}`);
show(plate);
world.duration = 0;

let picture = param("plot", "");
if picture != "" { plot(picture, plate.at_time(60), #{ title: "°C after a minute", x_label: "x (m)", y_label: "y (m)" }); }
