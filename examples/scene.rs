//! Loads a scripted scene, and steps it as a game loop would.

use sprung::{Message, Scene};

fn main() -> sprung::Result<()> {
    let mut scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/projectile.rhai"))?;
    scene.set_param("angle", 60);
    scene.reload()?;

    let ball = scene.world().body("in air")?;
    while scene.world().position(ball)?.y >= 0.0 {
        scene.world_mut().advance(1.0 / 60.0)?;
    }
    for message in scene.take_messages() {
        if let Message::Warning(warning) = message {
            eprintln!("{warning}");
        }
    }
    let (range, time) = (scene.world().drawn_position(ball)?.x, scene.world().time());
    println!("The ball lands {range:.1} m away, after {time:.2} s.");
    Ok(())
}
