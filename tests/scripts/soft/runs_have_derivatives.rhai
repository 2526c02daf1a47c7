// The derivative of a run of elements is exact, and agrees with differences.
import "std/soft" as soft;

fn tip(x, method, damping) {
    let w = new_world(#{ gravity: [0, -9.81, 0], integrator: method, dt: if method == "rk4" { 1e-3 } else { 0.01 } });
    let beam = soft::solid(w, #{ size: [0.3, 0.1, 0.1], counts: [4, 2, 2], density: 1000 * x[1], young: 1e5 * x[0], damping: damping, pin: |pos| pos.x < 0.01 });
    w.run(0.1);
    beam.particles[-1].pos.y
}
for each in [["rk4", 0], ["auto", 0], ["backward_euler", 0], ["rk4", 0.001]] {
    let f = |x| tip(x, each[0], each[1]);
    let exact = gradient(f, [1.0, 1.0], #{ method: "exact" });
    let h = 1e-4;
    let slope = (f.call([1 + h, 1]) - f.call([1 - h, 1])) / (2 * h);
    assert_close(exact[0] / slope, 1, 1e-4);
    // Only E / ρ counts.
    assert_close(exact[1] / exact[0], -1, 1e-5);
}
