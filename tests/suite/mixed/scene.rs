//! From a seed to a script: bodies on a grid, and the features that act on them.

use std::fmt;

use super::features::{self, Feature, Trait};
use super::random::Random;

const FIXED_STEP: [&str; 17] = [
    "euler",
    "midpoint",
    "heun",
    "rk4",
    "symplectic_euler",
    "velocity_verlet",
    "verlet",
    "leapfrog",
    "yoshida4",
    "constant_acceleration",
    "matsuno",
    "adams_bashforth4",
    "adams_moulton4",
    "backward_euler",
    "linearly_implicit_euler",
    "implicit_midpoint",
    "implicit_trapezoid",
];
const ADAPTIVE: [&str; 7] = ["rk4_doubling", "dopri5", "dop853", "bulirsch_stoer", "taylor", "radau", "bdf"];
const STIFF: [&str; 5] = ["auto", "backward_euler", "linearly_implicit_euler", "radau", "bdf"];

/// Counts of bodies, on both sides of each size at which the engine changes its algorithm.
const SMALL: [usize; 9] = [2, 3, 4, 5, 6, 7, 10, 11, 13];
const MEDIUM: [usize; 6] = [12, 16, 17, 24, 25, 33];
const LARGE: [usize; 8] = [48, 49, 65, 99, 100, 128, 129, 257];

/// Steps and frames in a second.
pub const RATE: f64 = 100.0;
const SPACING: f64 = 0.5;

#[derive(Clone)]
pub struct Plan {
    pub seed: u64,
    pub method: &'static str,
    pub count: usize,
    /// Every so many bodies, one is rigid. None is for 0.
    rigid_period: usize,
    is_planar: bool,
    pub features: Vec<&'static Feature>,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let mut random = Random::new(seed, "plan");
        let others = if cfg!(feature = "rapier") { ["rapier"; 2] } else { ["auto"; 2] };
        let methods = [&FIXED_STEP[..], &ADAPTIVE, &others, &["auto"; 11]].concat();
        let method = methods[seed as usize % methods.len()];
        let sizes: [&[usize]; 8] = [&SMALL, &SMALL, &SMALL, &SMALL, &SMALL, &MEDIUM, &MEDIUM, &LARGE];
        let sizes = random.pick(&sizes);
        let mut plan = Self {
            seed,
            method,
            count: random.pick(sizes),
            rigid_period: if method == "taylor" { 0 } else { random.pick(&[0, 0, 1, 1, 2, 3]) },
            is_planar: random.chance(0.2),
            features: Vec::new(),
        };
        let share = random.pick(&[0.04, 0.08, 0.14]);
        let is_chosen = |it: &&Feature| Random::new(!seed, it.name).chance(share) && plan.admits(it);
        plan.features = features::all().filter(is_chosen).collect();
        plan
    }

    fn admits(&self, feature: &Feature) -> bool {
        let is_barred = |it: &Trait| match it {
            Trait::Rigid => self.rigid_period == 0,
            Trait::Rough => self.method == "taylor",
            Trait::NoRapier => self.method == "rapier",
            Trait::Stiff => !STIFF.contains(&self.method),
            Trait::FixedStep => self.is_adaptive(),
            Trait::Spatial => self.is_planar,
            Trait::Driven | Trait::External | Trait::Unaccounted | Trait::Interpreted | Trait::Costly => {
                false
            }
        };
        !feature.traits.iter().any(is_barred)
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.features.iter().any(|feature| feature.traits.contains(&wanted))
    }

    /// `auto` takes fixed steps in a large scene.
    pub fn is_adaptive(&self) -> bool {
        ADAPTIVE.contains(&self.method)
    }

    pub fn is_implicit(&self) -> bool {
        self.method.contains("implicit") || STIFF[1..].contains(&self.method)
    }

    /// How many `dt` a run lasts. Each thing that makes a step slow shortens it.
    pub fn steps(&self, is_interpreted: bool) -> usize {
        let burdens = [
            is_interpreted,
            self.is_implicit(),
            self.is_implicit() && self.is_adaptive(),
            self.count >= LARGE[0],
            self.features.len() > 8,
        ];
        [30, 12, 5, 3, 2, 2][burdens.into_iter().filter(|&it| it).count()]
    }

    pub fn build(&self) -> Scene {
        let mut random = Random::new(self.seed, "bodies");
        let steps = self.steps(self.has(Trait::Interpreted));
        let duration = steps as f64 / RATE;
        let split =
            ((1 + random.below(steps - 1)) as f64 - if self.is_adaptive() { 0.37 } else { 0.0 }) / RATE;
        let tracks_work = (random.chance(0.2) || self.has(Trait::Driven)) && self.method != "rapier";
        let mut scene = Scene {
            script: String::new(),
            duration,
            split,
            tracks_work,
            random,
            plan: self.clone(),
            is_placed: vec![false; self.count],
        };
        scene.add(format!(
            r#"// {self}
import "std/build" as build;
world.integrator = "{}"; world.dt = 1 / {RATE} / param("finer", 1); world.fps = {RATE};
let duration = param("duration", {duration:?}); world.duration = duration;
world.planar = {}; world.track_work = {tracks_work};
world.data.added = 0.0; world.data.count = 0;
let b = []; let limited = [];"#,
            self.method, self.is_planar
        ));
        (0..self.count).for_each(|index| scene.add_body(index));
        for feature in &self.features {
            scene.random = Random::new(self.seed, feature.name);
            let code = (feature.write)(&mut scene);
            scene.add(format!("// {}\n{{ {code} }}", feature.name));
        }
        scene
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.features.iter().map(|feature| feature.name).collect();
        write!(f, "seed {}, {}, {} bodies: {}", self.seed, self.method, self.count, names.join(", "))
    }
}

/// In the script, `b` holds the bodies, and `limited` the springs that have a `max_stretch`.
pub struct Scene {
    pub script: String,
    pub duration: f64,
    /// A time at which a run may end without changing its steps.
    pub split: f64,
    pub tracks_work: bool,
    pub random: Random,
    pub plan: Plan,
    /// Whether a joint or a path has the body as its own.
    is_placed: Vec<bool>,
}

impl Scene {
    fn add(&mut self, code: String) {
        self.script += &(code + "\n");
    }

    fn is_rigid(&self, index: usize) -> bool {
        self.plan.rigid_period > 0 && (self.plan.count - 1 - index).is_multiple_of(self.plan.rigid_period)
    }

    /// No two overlap, and all are a little above y = 0.
    fn add_body(&mut self, index: usize) {
        let side =
            (self.plan.count as f64).powf(if self.plan.is_planar { 0.75 } else { 0.4 }).ceil() as usize;
        let depth = if self.plan.is_planar { 1 } else { side };
        let cell = [index % side, index / side / depth, index / side % depth].map(|at| at as f64 * SPACING);
        let (jitter, vel, mass) = (self.vector(0.04), self.vector(2.0), self.random.between(0.5, 3.0));
        let common = format!(
            "pos: vec3({}, {}, {}) + {jitter}, vel: {vel}, mass: {mass}",
            cell[0],
            cell[1] + if self.is_rigid(index) { 0.25 } else { 0.07 },
            cell[2]
        );
        let code = if self.is_rigid(index) {
            let (shape, omega) = (self.shape(), self.axial(3.0));
            format!("b.push(world.body(#{{ {common}, shape: {shape}, omega: {omega}, collide: false }}));")
        } else {
            format!("b.push(world.particle(#{{ {common} }}));")
        };
        self.add(code);
    }

    /// Within 0.2 of its centre.
    pub fn shape(&mut self) -> &'static str {
        self.random.pick(&[
            "sphere(0.18)",
            "sphere(0.12)",
            "cuboid([0.25, 0.2, 0.15])",
            "cuboid([0.2, 0.2, 0.2])",
            "capsule(0.08, 0.2)",
            "cylinder(0.12, 0.25)",
            "cone(0.12, 0.25)",
            "convex([[0, 0, 0], [0.25, 0, 0], [0, 0.25, 0], [0, 0, 0.25]])",
            "compound([#{ shape: sphere(0.1), pos: [-0.08, 0, 0] }, #{ shape: cuboid([0.1, 0.1, 0.1]), pos: [0.08, 0, 0] }])",
        ])
    }

    pub fn number(&mut self, low: f64, high: f64) -> f64 {
        self.random.between(low, high)
    }

    /// In the plane, if the scene has one.
    pub fn vector(&mut self, size: f64) -> String {
        let [x, y, z] = [0; 3].map(|_| self.number(-size, size));
        format!("vec3({x}, {y}, {})", if self.plan.is_planar { 0.0 } else { z })
    }

    /// Across the plane, if the scene has one.
    pub fn axial(&mut self, size: f64) -> String {
        if self.plan.is_planar {
            format!("vec3(0, 0, {})", self.number(0.1 * size, size))
        } else {
            self.vector(size)
        }
    }

    /// Within the run.
    pub fn time(&mut self) -> f64 {
        self.number(0.1, 0.9) * self.duration
    }

    pub fn any(&mut self) -> String {
        format!("b[{}]", self.random.below(self.plan.count))
    }

    /// Two different bodies.
    pub fn two(&mut self) -> [String; 2] {
        let (count, first) = (self.plan.count, self.random.below(self.plan.count));
        [first, (first + 1 + self.random.below(count.min(6) - 1)) % count].map(|index| format!("b[{index}]"))
    }

    pub fn rigid(&mut self) -> String {
        let rigid: Vec<usize> = (0..self.plan.count).filter(|&index| self.is_rigid(index)).collect();
        format!("b[{}]", self.random.pick(&rigid))
    }

    /// Code for a body `p` that no joint or path has yet, and an earlier body `q`, if there is one. Joints
    /// that are made so close no loop, and cannot contradict each other.
    pub fn joining(&mut self, is_rigid: bool, write: impl FnOnce(&mut Self, bool) -> String) -> String {
        let suits = |index: &usize| !is_rigid || self.is_rigid(*index);
        let free: Vec<usize> = (0..self.plan.count).filter(suits).filter(|&it| !self.is_placed[it]).collect();
        let Some(own) = (!free.is_empty()).then(|| self.random.pick(&free)) else { return String::new() };
        let earlier = (0..own).rev().find(|&index| !is_rigid || self.is_rigid(index));
        let other = earlier.filter(|_| self.random.chance(0.7)).map(|index| format!("let q = b[{index}]; "));
        self.is_placed[own] = true;
        let code = write(self, other.is_some());
        format!("let p = b[{own}]; {}{code}", other.unwrap_or_default())
    }

    /// A hook that makes an edit, and notes the energy that this adds.
    pub fn edit_later(&mut self, edit: &str) -> String {
        format!("world.after({}, {});", self.time(), accounted(edit))
    }
}

/// The closure of a hook that makes this edit.
pub fn accounted(edit: &str) -> String {
    format!("|w| {{ let before = w.energy; {edit} w.data.added += w.energy - before; }}")
}
