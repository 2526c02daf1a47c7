//! `sprung compare`.

use crate::sandbox::Sandbox;

fn rows(report: &str) -> Vec<Vec<&str>> {
    report.lines().skip(2).map(|line| line.split_whitespace().collect()).collect()
}

#[test]
fn it_shows_errors_drifts_costs_and_orders() {
    let report = Sandbox::new()
        .run("compare example:spiral --integrators euler,rk4,dopri5 --dt 0.02,0.01 --duration 1")
        .ok();
    let rows = rows(&report);
    let number = |row: usize, column: usize| rows[row][column].parse::<f64>().unwrap();
    // Euler's energy grows by 1 + h² a step, from 1.
    assert!((number(1, 4) / (1.0001f64.powi(100) - 1.0) - 1.0).abs() < 0.05, "{report}");
    assert!((number(1, 7) - 1.0).abs() < 0.05 && (number(3, 7) - 4.0).abs() < 0.05, "{report}");
    assert_eq!((number(3, 5), rows.len(), rows[4][2]), (400.0, 5, "1e-8"));
    assert!(number(4, 3) < 1e-7);
}

#[test]
fn a_method_that_diverges_is_a_row() {
    let sandbox = Sandbox::with_scene(
        "world.spring(world.particle(#{ pos: [1, 0] }), [0, 0], #{ k: 1e6, damping: 3e3, rest: 0 });",
    );
    let report = sandbox.run("compare scene.rhai --integrators rk4,backward_euler --dt 0.01").ok();
    let rows = rows(&report);
    assert!(rows[0][3] == "diverged" && rows[1][3].parse::<f64>().unwrap() < 1e-9, "{report}");
}

#[test]
fn wrong_usage_is_refused() {
    let sandbox = Sandbox::with_scene("");
    sandbox.run("compare example:spiral --integrators rk5").fails(2, "`rk4`");
    sandbox.run("compare example:spiral --dt 0.1,0").fails(2, "positive");
    sandbox.run("compare scene.rhai").fails(1, "no bodies");
}
