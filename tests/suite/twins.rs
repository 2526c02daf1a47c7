//! Each call and property of a world in scripts has a typed twin in Rust, which its binding calls.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use sprung::{
    Direction, Integrator, Joint, Material, Motor, Particle, Plane, Quat, Result, RigidBody, Sampling, Shape,
    Spring, Value, Vec3, World,
};

/// The private methods that a binding shares with its twin.
const SHARED: [&str; 18] = [
    // These take a script's closure, and its place in the source.
    "add_effect",
    "add_hook",
    "add_event",
    "add_variable_of",
    "add_closure_joint",
    "add_distance_joint",
    "add_bead_on",
    "add_gear_at",
    "mass_by",
    "set_mass_by",
    "gives_vectors",
    "check_reader_of_sum",
    // These keep a script's loop over bodies or data linear.
    "remove_all_later",
    "node",
    "set_in_data",
    "edit_in_data",
    // It asks the script's host for each file.
    "load_model_with",
    // `World::new`, within a scene.
    "hosted",
];

fn code_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_in(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> &str {
    text.split(|c| !is_in_word(c)).next().unwrap()
}

/// With the pairs `x, set_x, ..` that macros make.
fn public_methods_of_world() -> BTreeSet<String> {
    let code = code_in(Path::new("src/world"));
    let blocks = code.split("\nimpl World {").skip(1).map(|rest| rest.split("\n}").next().unwrap());
    let names = blocks.flat_map(str::lines).map(str::trim).flat_map(|line| {
        match (line.strip_prefix("pub fn "), line.split(", ").collect::<Vec<_>>().as_slice()) {
            (Some(rest), _) => vec![first_word(rest)],
            (_, &[get, set, _]) if set.starts_with("set_") => vec![get, set],
            _ => vec![],
        }
    });
    names.map(String::from).collect()
}

#[test]
fn bindings_call_only_public_methods_of_a_world_and_those_that_they_share() {
    let code = code_in(Path::new("src/script/bindings")).replace("\\\"", "").replace("'\"'", "");
    let lines = code.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    let code =
        lines.collect::<Vec<_>>().join(" ").replace(" .", ".").split('"').step_by(2).collect::<String>();
    for rest in [".peek(|", ".write(|", ".add(|"].into_iter().flat_map(|call| code.split(call).skip(1)) {
        assert!(["world", "_"].contains(&first_word(rest)), "name it `world`, so that this test sees it");
    }
    let found = ["w.", "world.", "World::"].into_iter().flat_map(|receiver| code.match_indices(receiver));
    let used = found
        .filter(|&(at, _)| !code[..at].ends_with(is_in_word) && !code[..at].ends_with("self."))
        .map(|(at, receiver)| first_word(&code[at + receiver.len()..]));
    let public = public_methods_of_world();
    let private: BTreeSet<&str> = used.filter(|name| !public.contains(*name)).collect();
    assert_eq!(private, SHARED.into(), "give the call a `pub` twin on `World`, and call that");
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

#[test]
fn each_entry_of_the_reference_has_a_twin() {
    const OWNERS: [&str; 9] =
        ["world", "body", "spring", "joint", "plane", "force", "surface", "variable", "hook"];
    let (public, guide) = (public_methods_of_world(), include_str!("../../docs/embedding.md"));
    let table = guide.split("These names differ:").nth(1).unwrap().split("\n## ").next().unwrap();
    let mut listed = Vec::new();
    for (script, rust) in table.lines().filter_map(|row| row.split_once(" | ")) {
        assert!(quoted(rust).all(|twin| twin.contains("::") || public.contains(twin)), "{rust}");
        listed.extend(quoted(script));
    }
    let heads = include_str!("../../docs/reference.md").lines().filter_map(|line| line.split_once("`: "));
    let entries = heads.flat_map(|(head, _)| quoted(head)).filter_map(|entry| entry.split_once('.'));
    let entries: Vec<_> = entries.filter(|(owner, _)| OWNERS.contains(owner)).collect();
    assert!(entries.len() > 100);
    for (owner, name) in entries.into_iter().map(|(owner, rest)| (owner, first_word(rest))) {
        let prefixes = match owner {
            "world" => ["".into(), "add_".into()],
            "body" => ["".into(), "is_".into()],
            _ => [format!("{owner}_"), "is_".into()],
        };
        let follows_rule = prefixes.iter().any(|prefix| public.contains(&format!("{prefix}{name}")));
        let is_listed = listed.iter().any(|it| it.strip_prefix(owner).unwrap_or(it) == format!(".{name}"));
        assert!(follows_rule || is_listed, "`{owner}.{name}` needs a twin: see docs/embedding.md");
    }
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-6, "{actual} is not {expected}");
}

#[test]
fn typed_settings_are_those_of_their_names() -> Result<()> {
    let mut world = World::new();
    world.set_sampling(Sampling::Clamp)?;
    world.set_max_step(Some(f64::INFINITY))?;
    world.set("fps", 24)?;
    assert_eq!((world.setting("sampling")?, world.max_step(), world.fps()), ("clamp".into(), None, 24.0));
    assert_eq!(world.set_dt(0.0).unwrap_err().message(), world.set("dt", 0).unwrap_err().message());
    assert!(world.set_gravity([f64::NAN; 3]).is_err() && world.set_atol(Some(-1.0)).is_err());
    assert_eq!((world.dt(), world.gravity(), world.atol()), (0.01, Vec3::zeros(), None));
    world.set_seed(7)?;
    let first = world.random();
    world.set_seed(7)?;
    assert_eq!(world.random(), first);

    assert_eq!("Velocity-Verlet".parse::<Integrator>()?, Integrator::VelocityVerlet);
    assert!("rk45".parse::<Integrator>().unwrap_err().help().unwrap().contains("dopri5"));
    assert!(world.set_integrator(Integrator::TaylorOfOrder(1)).is_err());
    assert!(world.set_integrator(Integrator::Custom("unknown".into())).is_err());
    // Euler's method, whose n steps fall by g h² n (n − 1) / 2.
    let euler = Integrator::RungeKutta { a: vec![vec![0.0]], b: vec![1.0], c: Some(vec![0.0]) };
    world.set_integrator(euler.clone())?;
    world.set_sampling(Sampling::Interpolate)?;
    world.set_gravity([0.0, -10.0, 0.0])?;
    let ball = world.add_particle(Particle::at([0.0; 3]))?;
    world.steps(100)?;
    assert_close(world.position(ball)?.y, -4.95);
    assert_eq!(world.integrator(), euler);
    Ok(())
}

#[test]
fn springs_probes_and_events_follow_a_cosine() -> Result<()> {
    let mut world = World::new();
    let [a, b] = [1.0, -1.0].map(|x| world.add_particle(Particle::at([3.0 * x, 0.0, 0.0])).unwrap());
    world.add_spring(a, [0.0; 3], Spring::law(|length, _rate, _time| 4.0 * (length - 2.0)))?;
    let spring = world.add_spring(b, [0.0; 3], Spring::new(1.0))?;
    world.set_spring_k(spring, 8.0)?;
    world.set_spring_rest(spring, 2.0)?;
    world.set_mass(b, 2.0)?;
    assert!(world.set_spring_damping(spring, -1.0).is_err() && world.is_enabled(spring).is_err());
    assert_eq!(world.spring_ends(spring)?.map(|end| end.body()), [Some(b), None]);
    world.add_probe("x", move |world| Ok(world.position(a)?.x))?;
    let stretch = move |world: &World| world.spring_length(spring).unwrap() - 2.0;
    world.when_once(stretch, Direction::Either, move |world| world.set_body_datum(b, "at", world.time()))?;
    world.run(3.0)?;
    let history = world.recorded("x")?;
    assert_eq!(history.times.len(), 181);
    for (time, x) in history.times.iter().zip(&history.values) {
        assert_close(x.parts()[0], 2.0 + (2.0 * time).cos());
    }
    assert_close(world.body_datum(b, "at")?.and_then(Value::as_f64).unwrap(), std::f64::consts::FRAC_PI_4);
    Ok(())
}

#[test]
fn a_varying_mass_a_wind_and_an_animation_follow_their_closed_forms() -> Result<()> {
    let mut world = World::new();
    let rocket = world.add_particle(Particle::at([0.0; 3]))?;
    world.set_varying_mass(rocket, |world| 2.0 - world.time())?;
    world.add_force(rocket, |_, _| Vec3::x())?;
    let corners =
        [Vec3::zeros(), Vec3::x(), Vec3::y()].map(|at| world.add_particle(Particle::at(at).fixed()).unwrap());
    let sail = world.add_surface(vec![corners])?;
    let wind = world.add_wind(sail, 1.5, |at, time| Vec3::z() * 6.0 * at.x * time)?;
    let top = world.add_body(RigidBody::at([0.0; 3]))?;
    world.animate_pose(top, |time| Vec3::y() * time, |time| Quat::from_scaled_axis(Vec3::z() * time))?;
    world.run(1.0)?;
    assert_close(world.velocity(rocket)?.x, 2f64.ln());
    // A third of ½ ρ A u².
    assert_close(world.net_force(corners[0])?.z, 0.5 * 1.5 * 0.5 * 4.0 / 3.0);
    world.set_enabled(wind, false)?;
    assert_eq!((world.is_enabled(wind)?, world.net_force(corners[0])?.z), (false, 0.0));
    assert_close(world.angular_velocity(top)?.z, 1.0);
    assert_close(world.to_local(top, [1.0, 1.0, 0.0])?.y, -1f64.sin());
    world.remove_all([corners[0], top])?;
    assert!(world.surface_triangles(sail)?.is_empty() && world.remove_all([rocket, top]).is_err());
    assert!(world.contains(rocket));
    Ok(())
}

#[test]
fn joints_and_planes_heed_their_setters() -> Result<()> {
    let mut world = World::new();
    let wheel = world.add_body(RigidBody::at([0.0, 9.0, 0.0]).shape(Shape::sphere(1.0)?).mass(5.0))?;
    let hinge = world.add_joint(wheel, None, Joint::hinge([0.0, 9.0, 0.0], Vec3::z()).effort(4.0))?;
    let ball = world.add_particle(Particle::at([0.0, 1.0, 0.0]).vel([0.0, -2.0, 0.0]))?;
    let floor = world.insert_plane(Plane::new([0.0, 3.0, 0.0], [0.0; 3]))?;
    world.set_material(floor, Material::default().restitution(0.5))?;
    world.set_radius(ball, 0.5)?;
    world.run(1.0)?;
    // I = 2, so the angle is t². The ball bounces at t = ¼.
    assert_close(world.joint_angle(hinge)?, 1.0);
    assert_close(world.position(ball)?.y, 1.25);
    world.set_joint_motor(hinge, Some(Motor { speed: -1.0, max_force: f64::INFINITY }))?;
    world.run(1.0)?;
    assert_close(world.joint_angle(hinge)?, 0.0);
    assert!(world.joint_length(hinge).is_err() && world.set_joint_limits(hinge, Some([1.0, 0.0])).is_err());
    assert_eq!((world.joint_kind(hinge)?, world.plane(floor)?.normal), ("hinge", [0.0, 1.0, 0.0]));
    Ok(())
}
