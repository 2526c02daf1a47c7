//! A game in the terminal: `cargo run --example game [LEVEL]`. Edit the level while it runs.
//! With `--headless`, it plays itself and checks what happens.

mod headless;
mod screen;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crossterm::event::{self, Event, KeyCode, KeyEventKind};
use sprung::{BodyId, Embedding, Scene, Value};

const HELP: &str = "arrows run and stop · space jumps · f fires · s saves · l loads · q quits";
const FRAME: Duration = Duration::from_millis(16);

struct Game {
    scene: Scene,
    hero: BodyId,
    saved: Option<Vec<u8>>,
}

impl Game {
    fn new(level: &Path) -> sprung::Result<Self> {
        let scene = Embedding::new().read_only_folder(level.with_file_name("")).load(level)?;
        Ok(Self { hero: scene.world().body("hero")?, scene, saved: None })
    }

    fn press(&mut self, key: KeyCode) -> sprung::Result<()> {
        let world = self.scene.world_mut();
        match key {
            KeyCode::Left => world.set_datum("run", -1)?,
            KeyCode::Right => world.set_datum("run", 1)?,
            KeyCode::Down => world.set_datum("run", 0)?,
            KeyCode::Up | KeyCode::Char(' ') => world.set_datum("jump", true)?,
            KeyCode::Char('f') => world.set_datum("fire", true)?,
            KeyCode::Char('s') => self.saved = Some(world.to_bytes()?),
            KeyCode::Char('l') => self.saved.iter().try_for_each(|bytes| self.scene.restore_bytes(bytes))?,
            _ => {}
        }
        Ok(())
    }

    fn is_won(&self) -> bool {
        self.scene.world().datum("won") == Some(&Value::Bool(true))
    }
}

/// When each of the scene's files was saved.
fn stamps(scene: &Scene) -> Vec<Option<SystemTime>> {
    scene.files().iter().map(|path| path.metadata().and_then(|file| file.modified()).ok()).collect()
}

fn play(mut game: Game) -> Result<(), Box<dyn Error>> {
    let mut screen = screen::Screen::open()?;
    let (mut seen, mut last, mut fault) = (stamps(&game.scene), Instant::now(), None);
    loop {
        while event::poll(FRAME.saturating_sub(last.elapsed()))? {
            match event::read()? {
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                Event::Key(key) if matches!(key.code, KeyCode::Esc | KeyCode::Char('q' | 'c')) => {
                    return Ok(());
                }
                Event::Key(key) => fault = game.press(key.code).err(),
                _ => {}
            }
        }
        let now = stamps(&game.scene);
        if std::mem::replace(&mut seen, now) != seen {
            // A level with a mistake leaves the old one playing.
            fault = game.scene.hot_reload().err();
        }
        let seconds = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
        fault = game.scene.world_mut().advance(seconds.min(0.1)).err().or(fault);
        let status =
            fault.as_ref().map_or(if game.is_won() { "You have won!" } else { HELP }, |it| it.message());
        screen.draw(game.scene.world(), game.scene.world().drawn_position(game.hero)?.x, status)?;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (flags, paths): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|it| it == "--headless");
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/game/level.rhai");
    let level = PathBuf::from(paths.first().map_or(own, String::as_str));
    let game = Game::new(&level)?;
    if flags.is_empty() { play(game) } else { headless::play(game, &std::fs::read_to_string(level)?) }
}

#[test]
fn it_can_be_won() {
    let level = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/game/level.rhai"));
    headless::play(Game::new(level).unwrap(), &std::fs::read_to_string(level).unwrap()).unwrap();
}
