//! What every scene must do: run, keep its laws, and give the same motion however it is run.

use super::features::Trait;
use super::scene::{Plan, RATE, Scene};
use crate::sandbox::Sandbox;

/// The check that a run ends at all.
pub const TIME: &str = "time";

pub struct Finding {
    pub check: &'static str,
    pub details: String,
}

type Checked<T = ()> = Result<T, Finding>;

fn require(holds: bool, check: &'static str, details: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Finding { check, details: details() }) }
}

/// Follows each scene. It prints a line for each frame, and one for the state at the end.
const REPORT: &str = r#"
let nudge = param("nudge", 0.0);
for (p, i) in b { if nudge > 0 && !p.fixed { p.vel += [nudge * sin(i + 1), nudge * cos(3 * i)]; } }
world.on_frame(|w| {
    let balance = w.energy - w.data.added - if w.track_work { w.work } else { 0 };
    let excess = limited.reduce(|most, it| max(most, it.length / it.rest - 1 - it.max_stretch), 0);
    let is_exact = w.stats.together == 0 && integrators().some(|it| it.name == w.stats.method && it.adaptive);
    let flags = [is_exact, w.stats.method == "rapier"].map(|it| if it { 1 } else { 0 });
    print(`frame ${[balance, w.kinetic_energy, w.constraint_error, excess, flags, w.momentum]}`);
});
world.after(duration, |w| print(`end ${[w.data.count, w.bodies.map(|p| [p.pos, p.vel, p.omega])]}`));
let split = param("split", 0.0);
if split > 0 {
    world.run(split);
    let moment = world.snapshot();
    world.fork().run(duration - split);
    world.run(duration - split);
    world.restore(moment);
}
"#;

struct Frame {
    /// The energy, less the work and what edits have added.
    balance: f64,
    kinetic_energy: f64,
    constraint_error: f64,
    /// Beyond `max_stretch`, as a share of the rest length.
    excess_stretch: f64,
    /// A tolerance has bounded all errors so far.
    is_exact: bool,
    is_rapier: bool,
    momentum: [f64; 3],
}

struct Run {
    frames: Vec<Frame>,
    ends: Vec<Vec<f64>>,
}

fn largest(numbers: impl Iterator<Item = f64>) -> f64 {
    numbers.fold(0.0, |most, it| if it > most || it.is_nan() { it } else { most })
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    if a.len() == b.len() { largest(a.iter().zip(b).map(|(a, b)| (a - b).abs())) } else { f64::INFINITY }
}

impl Run {
    fn new(sandbox: &Sandbox, options: &str) -> Checked<Self> {
        let line = format!("run scene.rhai --quiet {options}");
        let ran = sandbox.limited("-t 120", &line.split(' ').collect::<Vec<_>>());
        let check = match ran.status {
            -1 => TIME,
            1 => "error",
            _ => "panic",
        };
        require(ran.status == 0, check, || format!("{options}: {}", ran.stderr))?;
        let lines = |label: &'static str| {
            ran.stdout.lines().filter_map(move |line| line.strip_prefix(label)).map(|line| {
                let words =
                    line.split(['[', ']', '(', ')', ',', ' ']).filter(|word| !["", "vec3"].contains(word));
                words.map(|word| word.parse().unwrap()).collect::<Vec<f64>>()
            })
        };
        let frame = |it: Vec<f64>| Frame {
            balance: it[0],
            kinetic_energy: it[1],
            constraint_error: it[2],
            excess_stretch: it[3],
            is_exact: it[4] > 0.0,
            is_rapier: it[5] > 0.0,
            momentum: [it[6], it[7], it[8]],
        };
        Ok(Self { frames: lines("frame").map(frame).collect(), ends: lines("end").collect() })
    }

    fn most(&self, read: impl Fn(&Frame) -> f64) -> f64 {
        largest(self.frames.iter().map(read))
    }

    /// As a share of the greatest kinetic energy. Where the work is tracked, a loss counts too.
    fn energy_error(&self, scene: &Scene) -> f64 {
        let gain = |frame: &Frame| frame.balance - self.frames[0].balance;
        self.most(|frame| if scene.tracks_work { gain(frame).abs() } else { gain(frame) })
            / self.most(|frame| frame.kinetic_energy).max(1.0)
    }
}

pub fn run(plan: &Plan) -> Checked {
    let scene = plan.build();
    let sandbox = Sandbox::with_scene(&(scene.script.clone() + REPORT));
    let whole = Run::new(&sandbox, "--threads 1")?;
    // Rapier's joints are soft, and its contacts may add energy.
    if !whole.frames.iter().any(|frame| frame.is_rapier) {
        keeps_its_constraints(&whole)?;
        keeps_its_momentum(plan, &whole)?;
        gains_no_energy(&scene, &sandbox, &whole)?;
    }
    repeats_exactly(&scene, &sandbox, &whole)?;
    agrees_with_the_interpreter(plan, &sandbox)?;
    has_true_derivatives(&scene)
}

fn keeps_its_constraints(run: &Run) -> Checked {
    let (error, excess) = (run.most(|it| it.constraint_error), run.most(|it| it.excess_stretch));
    let allowed = if run.frames.iter().all(|frame| frame.is_exact) { 1e-6 } else { 1e-4 };
    require(error < allowed, "joints", || format!("a joint is off by {error:e}"))?;
    require(excess < 1e-3, "stretch", || format!("a spring is {excess:e} beyond its limit"))
}

fn keeps_its_momentum(plan: &Plan, run: &Run) -> Checked {
    let change = run.most(|frame| distance(&frame.momentum, &run.frames[0].momentum));
    require(plan.has(Trait::External) || change < 1e-5, "momentum", || format!("it changes by {change:e}"))
}

/// An error is the method's own if it is within the tolerance, or else falls with the step.
fn gains_no_energy(scene: &Scene, sandbox: &Sandbox, run: &Run) -> Checked {
    let (error, is_exact) = (run.energy_error(scene), run.frames.iter().all(|frame| frame.is_exact));
    if scene.plan.has(Trait::Unaccounted) || error < if is_exact { 1e-5 } else { 1e-4 } {
        return Ok(());
    }
    let finer =
        if is_exact { error } else { Run::new(sandbox, "--threads 1 --set finer=4")?.energy_error(scene) };
    require(finer < 0.7 * error, "energy", || {
        format!("it is off by {error:e}, and by {finer:e} with a shorter step")
    })
}

fn repeats_exactly(scene: &Scene, sandbox: &Sandbox, whole: &Run) -> Checked {
    let same = |check, run: Run, count: usize| {
        let distances: Vec<f64> = run.ends.iter().map(|end| distance(end, &whole.ends[0])).collect();
        require(distances == vec![0.0; count], check, || {
            format!("split at {}, it ends {distances:?} away", scene.split)
        })
    };
    same(
        "fork, snapshot or threads",
        Run::new(sandbox, &format!("--threads 2 --set split={}", scene.split))?,
        3,
    )?;
    Run::new(sandbox, &format!("--threads 1 --duration {} --out half.toml", scene.split))?;
    same("resume", Run::new(sandbox, "--threads 1 --resume half.toml")?, 1)
}

/// The interpreter takes derivatives by differences, so it may part as far as a small change of the start does.
fn agrees_with_the_interpreter(plan: &Plan, sandbox: &Sandbox) -> Checked {
    // Differences of differences, for each body or pair, would take most of the time.
    let is_slow = if plan.is_implicit() {
        plan.count > 7 || plan.has(Trait::Costly)
    } else {
        plan.has(Trait::Costly) && plan.features.len() + plan.count > 12
    };
    if is_slow {
        return Ok(());
    }
    let duration = plan.steps(true) as f64 / RATE / 2.0;
    let run = |option: &str| Run::new(sandbox, &format!("--set duration={duration} {option}"));
    let compiled = run("--threads 1")?;
    let apart = |option| run(option).map(|run| distance(&run.ends[0], &compiled.ends[0]));
    let interpreted = apart("--interpret")?;
    let agrees = interpreted < 1e-5 || interpreted < 100.0 * apart("--set nudge=1e-7")?;
    require(agrees, "interpreter", || format!("it ends {interpreted:e} away"))
}

/// Follows a scene. It prints the derivative of a sum over the state by a push, if that is exact, and then three differences.
const SLOPES: &str = r#"
world.duration = 0;
let start = world.snapshot();
let outcome = |push| {
    world.restore(start);
    for (p, i) in b { if !p.fixed { p.vel += push * vec3(sin(i + 1), cos(3 * i), 0); } }
    world.run(duration);
    let total = 0;
    for (p, i) in world.bodies { total += dot(p.pos + 0.1 * p.vel + 0.01 * p.omega, vec3(cos(i), sin(2 * i + 1), 0.5)); }
    total
};
try {
    print(derivative(outcome, 0, #{ method: "exact" }));
    for h in [1e-3, 1e-5, 1e-7] { print(derivative(outcome, 0, #{ method: "central", h: h })); }
} catch (error) {
    assert(error.contains("can't be exact"), error);
}
"#;

/// A derivative that is called exact is that of differences.
fn has_true_derivatives(scene: &Scene) -> Checked {
    let plan = &scene.plan;
    // Each takes seven runs or more.
    if plan.has(Trait::Interpreted) || plan.count > if plan.is_implicit() { 4 } else { 13 } {
        return Ok(());
    }
    let ran = Sandbox::with_scene(&(scene.script.clone() + SLOPES))
        .limited("-t 120", &["run", "scene.rhai", "--quiet"]);
    require(ran.status == 0, "derivative", || ran.stderr.clone())?;
    let slopes: Vec<f64> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let agrees = |exact: &f64| slopes[1..].iter().any(|it| (it - exact).abs() < 1e-3 * (exact.abs() + 0.1));
    require(slopes.first().is_none_or(agrees), "derivative", || {
        format!("the exact one and the differences are {slopes:?}")
    })
}
