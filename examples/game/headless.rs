//! Plays the level with no terminal.

use std::error::Error;

use crossterm::event::KeyCode;

use crate::Game;

/// Fires, runs to the lift, waits for it, and runs to the flag.
fn frame(game: &mut Game) -> sprung::Result<()> {
    let world = game.scene.world();
    let (time, hero, lift) = (world.time(), world.position(game.hero)?, world.position(world.body("lift")?)?);
    let waits = match hero.x {
        ..13.3 => time < 1.0,
        ..13.5 => lift.y > 0.3,
        ..15.0 => false,
        x => x < 15.2 && hero.y < 3.75,
    };
    game.press(if waits { KeyCode::Down } else { KeyCode::Right })?;
    game.press(match hero.x {
        _ if (0.5..0.51).contains(&(time + 0.005)) => KeyCode::Char('f'),
        2.0..11.0 => KeyCode::Up,
        _ => KeyCode::Null,
    })?;
    game.scene.world_mut().step()
}

fn state_after(game: &mut Game, frames: usize) -> sprung::Result<[Vec<f64>; 3]> {
    (0..frames).try_for_each(|_| frame(game))?;
    Ok(game.scene.world().positions().map(<[f64]>::to_vec))
}

pub fn play(mut game: Game, level: &str) -> Result<(), Box<dyn Error>> {
    state_after(&mut game, 45)?;
    assert_eq!(game.scene.world().datum("hits"), Some(&1.into()), "the shot hits a crate");

    game.press(KeyCode::Char('s'))?;
    let first = state_after(&mut game, 60)?;
    game.press(KeyCode::Char('l'))?;
    assert_eq!(state_after(&mut game, 60)?, first, "a loaded game goes on as the saved one did");

    assert!(game.scene.hot_reload_source("let speed = ;").is_err());
    game.scene.hot_reload_source(&level.replace("let speed = 4;", "let speed = 5;"))?;
    assert_eq!(state_after(&mut game, 0)?, first, "a reload moves nothing");

    while !game.is_won() {
        frame(&mut game)?;
        let world = game.scene.world();
        assert!(world.time() < 30.0, "the hero is stuck at {}", world.position(game.hero)?);
    }
    println!("won at t = {:.2}", game.scene.world().time());
    Ok(())
}
