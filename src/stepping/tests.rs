use super::*;
use crate::constraints::tests::{falling, with_solver};
use crate::geometry::{Shape, Vec3};
use crate::model::Material;
use crate::ode::Method;
use crate::thresholds::*;
use crate::world::{Particle, RigidBody, Spring, World};

const DT: f64 = 0.01;

struct NoParts;

impl PartStepper for NoParts {
    fn run(&mut self, _: &Submodel, _: Vec<f64>, _: PartHistory, _: Span) -> Result<PartRun> {
        unreachable!("an island has no parts")
    }
}

/// Of a world that is one island.
fn first_step(world: &World, history: &ContactHistory) -> StepResult {
    with_solver(world, |solver, y| {
        let request = StepRequest {
            bounds: Span { start: 0.0, end: DT, h: DT },
            start: &y,
            memory: &Memory::default(),
            clock: Clock::new(0.0, DT),
            history,
            surfaces: &history.surfaces,

            run_end: 1.0,
            steps_so_far: 0,
            wants_hits: false,
            scope: Scope::Island,
            is_tracked: false,
        };
        let islands = &mut ByIslands { workspace: &mut IslandWorkspace::default(), stepper: &mut NoParts };
        attempt_step(solver, (&mut Rapier::default(), islands), &mut Driver::new(world.method()), &request)
            .unwrap()
    })
}

fn is_time_stepped(world: &World) -> bool {
    first_step(world, &ContactHistory::default()).time_stepped.is_some()
}

/// A row of particles of radius 0.5, whose lowest points are at this height above a plane.
fn above_plane(method: &str, count: usize, height: f64) -> Result<World> {
    let mut world = falling();
    world.set("integrator", method)?;
    world.add_plane(Vec3::y(), [0.0; 3], Material::default())?;
    for index in 0..count {
        world.add_particle(Particle::at([index as f64, 0.5 + height, 0.0]).radius(0.5))?;
    }
    Ok(world)
}

/// Hangs each body from a point of its own.
fn hang_all(world: &mut World, k: f64) -> Result<()> {
    for body in world.bodies().collect::<Vec<_>>() {
        world.add_spring(body, world.position(body)? + Vec3::y(), Spring::new(k))?;
    }
    Ok(())
}

fn add_balls(world: &mut World, count: usize) -> Result<()> {
    (0..count).try_for_each(|index| {
        world.add_body(RigidBody::at([index as f64, 0.0, 0.0]).shape(Shape::sphere(0.5)?)).map(drop)
    })
}

#[test]
fn an_event_driven_step_is_cut_when_a_falling_ball_lands() -> Result<()> {
    let cut = |height: f64| Ok(first_step(&above_plane("rk4", 1, height)?, &ContactHistory::default()).cut);
    let fall = |time: f64| 5.0 * time * time;
    assert!(cut(fall(0.6 * DT))?.is_some_and(|time| (time - 0.6 * DT).abs() < 1e-7));
    cut(fall(1.01 * DT)).map(|cut| assert_eq!(cut, None))
}

#[test]
fn time_stepping_starts_beyond_the_most_contacts_in_all() -> Result<()> {
    assert!(!is_time_stepped(&above_plane("rk4", MAX_EVENT_CONTACTS, 0.0)?));
    assert!(is_time_stepped(&above_plane("rk4", MAX_EVENT_CONTACTS + 1, 0.0)?));
    Ok(())
}

#[test]
fn time_stepping_starts_beyond_the_most_contacts_in_an_island() -> Result<()> {
    for contacts in [MAX_EVENT_CONTACTS_IN_ISLAND, MAX_EVENT_CONTACTS_IN_ISLAND + 1] {
        let mut world = World::new();
        world.set("integrator", "rk4")?;
        add_balls(&mut world, contacts + 1)?;
        assert_eq!(is_time_stepped(&world), contacts > MAX_EVENT_CONTACTS_IN_ISLAND);
    }
    Ok(())
}

#[test]
fn only_an_implicit_method_time_steps_a_network_of_springs() -> Result<()> {
    let least = MIN_SPRINGS_FOR_TIME_STEPPING;
    for (method, springs, expected) in
        [("backward_euler", least - 1, false), ("backward_euler", least, true), ("rk4", least, false)]
    {
        let mut world = above_plane(method, springs, 1.0)?;
        hang_all(&mut world, 1.0)?;
        assert_eq!(is_time_stepped(&world), expected, "{method} with {springs}");
    }
    Ok(())
}

#[test]
fn frequent_events_start_a_period_of_time_stepping_and_rare_ones_do_not() -> Result<()> {
    let after_two_events = |interval: f64| {
        let (mut history, event_cost) = (ContactHistory::default(), MAX_EVENT_RATE / 2.0 + EVENT_RATE_DECAY);
        for time in [0.0, interval] {
            history.record(&StepResult { event_cost, ..StepResult::default() }, time, DT, false);
        }
        history
    };
    // Together they are too much by what decays in 2 dt.
    let ([frequent, rare], world) = ([1.9 * DT, 2.1 * DT].map(after_two_events), above_plane("rk4", 1, 0.0)?);
    assert!(first_step(&world, &frequent).time_stepped.is_some());
    assert!(first_step(&world, &rare).time_stepped.is_none());
    let end = (1.9 + TIME_STEPPING_PERIOD) * DT;
    assert!(frequent.is_time_stepping(end - 1e-9) && !frequent.is_time_stepping(end + 1e-9));
    // Without anything that may switch, the step is smooth all the same.
    let mut free = falling();
    free.add_particle(Particle::at([0.0; 3]))?;
    assert!(first_step(&free, &frequent).time_stepped.is_none());
    Ok(())
}

#[test]
fn auto_takes_substeps_for_a_network_that_is_both_large_and_stiff() -> Result<()> {
    let (size, rate) = (MIN_NETWORK_SIZE, MIN_NETWORK_STIFFNESS / DT);
    for (size, rate, expected) in [
        (size, 1.01 * rate, Method::MULTIRATE_VERLET),
        (size, 0.99 * rate, Method::Auto),
        (size - 1, 1.01 * rate, Method::Auto),
    ] {
        let mut world = above_plane("auto", size, 1.0)?;
        hang_all(&mut world, rate * rate)?;
        assert!(world.method() == expected, "{size} springs at {rate} rad/s");
        world.set("rtol", 1e-6)?;
        assert!(world.method() == Method::Auto);
    }
    Ok(())
}
