//! A host that has a Rhai engine of its own, with its own type, adds physics to it.

use sprung::Embedding;
use sprung::rhai::{Engine, Scope};

#[derive(Clone)]
struct Cannon {
    speed: f64,
}

const SCRIPT: &str = r#"
    import "std/forces" as forces;
    world.gravity = [0, -9.81, 0];
    world.force(forces::quadratic_drag(0.01));
    print(`Integers still divide as Rhai has it: 7 / 2 is ${7 / 2}.`);

    fn fire(cannon, angle) {
        let ball = world.particle(#{ vel: cannon.speed * vec3(cos(angle), sin(angle), 0) });
        world.when(|| ball.pos.y, #{ direction: -1 }, || world.stop());
    }
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut engine = Engine::new();
    engine
        .register_type_with_name::<Cannon>("Cannon")
        .register_get("speed", |cannon: &mut Cannon| cannon.speed);
    let package = Embedding::new().package()?;
    package.register_into(&mut engine);

    // `call_fn` runs the top level too.
    let ast = engine.compile(SCRIPT)?;
    let fired = engine.call_fn::<sprung::rhai::Dynamic>(
        &mut Scope::new(),
        &ast,
        "fire",
        (Cannon { speed: 30.0 }, 0.7),
    );
    let _hook = fired.map_err(|error| package.explain(error))?;

    let (range, time) = package.with_world(&engine, |world| {
        world.run(60.0)?;
        Ok((world.positions()[0][0], world.time()))
    })?;
    println!("The ball lands {range:.1} m away, after {time:.2} s.");
    Ok(())
}
