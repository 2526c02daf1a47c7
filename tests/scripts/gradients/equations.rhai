// `solve_ode`, against central differences.
import "../../modules/slopes" as slopes;

slopes::agree("ode", |x| {
    let s = solve_ode(|t, y| [y[1], -x[0] * sin(y[0])], [x[1], 0], [x[3], x[2]], #{ rtol: 1e-11 });
    [s.last[0], s.at(x[1])[1], s.at(1)[0]]
}, [9, 1.1, 2, 0.1]);

slopes::agree("ode rk4", |x| {
    let s = solve_ode(|t, y| [y[1], -x[0] * sin(y[0])], [x[1], 0], [0, 2], #{ method: "rk4", dt: 0.1 });
    [s.last[0], s.y[5][1], s.at(1.03)[0]]
}, [9, 1.1]);

slopes::agree("ode events", |x| {
    let s = solve_ode(|t, y| [y[1], -x[0]], [x[1], 0], [0, 1.2], #{ events: [#{ when: |t, y| y[0], direction: -1, action: |t, y| [0, -x[2] * y[1]] }] });
    [s.last[0], s.events[0].t, s.events[1].y[1]]
}, [9, 1.1, 0.6]);

slopes::agree("ode stop", |x| {
    let s = solve_ode(|t, y| [y[1], -x[0]], [x[1], 0], [0, 5], #{ events: [#{ when: |t, y| y[0], stop: true }] });
    [s.last[1], s.t[-1]]
}, [9, 1.1]);

slopes::agree("ode stiff", |x| solve_ode(|t, y| [-0.04 * x[0] * y[0] + 1e4 * y[1] * y[2], 0.04 * x[0] * y[0] - 1e4 * y[1] * y[2] - 3e7 * x[1] * y[1] ** 2, 3e7 * x[1] * y[1] ** 2], [1, 0, 0], [0, 100], #{rtol: 1e-10}).last, [1, 1]);

slopes::agree("ode back", |x| solve_ode(|t, y| x[0] * y * t, x[1], [1, -1 * x[0]], #{times: [0.5, 0]}).y, [0.7, 1]);
