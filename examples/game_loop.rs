//! A game loop with hot reload: `cargo run --example game_loop -- SCENE SECONDS`. Edit the scene while it runs.

use std::time::{Duration, Instant, SystemTime};

use sprung::{Embedding, Scene};

const FRAME: Duration = Duration::from_millis(16);

/// When each of the scene's files was saved.
fn stamps(scene: &Scene) -> Vec<Option<SystemTime>> {
    scene.files().iter().map(|path| path.metadata().and_then(|file| file.modified()).ok()).collect()
}

fn main() -> sprung::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/cloth.rhai").into());
    let seconds: f64 = arguments.next().and_then(|text| text.parse().ok()).unwrap_or(1.0);

    let folder = std::path::Path::new(&path).with_file_name("");
    let mut scene =
        Embedding::new().read_only_folder(folder).on_message(|message| eprintln!("{message}")).load(&path)?;
    let (start, mut seen, mut is_playing) = (Instant::now(), stamps(&scene), true);
    for frame in (0u32..).take_while(|_| start.elapsed().as_secs_f64() < seconds) {
        if stamps(&scene) != seen {
            // A script with a mistake leaves the old scene playing.
            match scene.hot_reload() {
                Ok(()) => is_playing = true,
                Err(error) => eprintln!("{error}"),
            }
            seen = stamps(&scene);
        }
        if is_playing && let Err(error) = scene.world_mut().advance(FRAME.as_secs_f64()) {
            eprintln!("{error}");
            is_playing = false;
        }
        // A renderer would upload these slices.
        let [_x, y, _z] = scene.world().positions();
        if frame % 30 == 0 {
            let lowest = y.iter().copied().fold(f64::INFINITY, f64::min);
            println!("t = {:.2}: {} bodies, the lowest at y = {lowest:.3}", scene.world().time(), y.len());
        }
        std::thread::sleep((FRAME * (frame + 1)).saturating_sub(start.elapsed()));
    }
    Ok(())
}
