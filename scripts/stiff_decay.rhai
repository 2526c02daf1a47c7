// A stiff equation: y is drawn fast to the slow curve cos t, and explicit steps must stay below 2/k.
let k = param("k", 1000);
let f = |t, y| -k * (y - cos(t)) - sin(t);

for choice in [
    #{ method: "euler", dt: 2.01 / k },
    #{ method: "euler", dt: 1.9 / k },
    #{ method: "backward_euler", dt: 0.1 },
    #{ method: "dopri5" },
    #{ method: "radau" },
    #{ method: "auto" },
] {
    let s = solve_ode(f, 2, [0, 10], choice);
    print(`${choice.method}: ${s.stats.steps} steps, error ${abs(s.last - cos(10))}`);
}
world.duration = 0;

let picture = param("plot", "");
if picture != "" { plot(picture, solve_ode(f, 2, [0, 20 / k], #{ method: "euler", dt: 1.9 / k }), #{ title: "Euler, just stable" }); }
