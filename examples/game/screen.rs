//! Draws a world from the side, with a coloured cell for each pixel.

use std::error::Error;
use std::io::{Write, stdout};

use crossterm::style::{Color, Print, ResetColor, SetBackgroundColor};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use sprung::nalgebra::Vector2;
use sprung::{Drawer, Thing, World};

/// A cell is about twice as high as wide.
const CELLS_PER_METRE: [f64; 2] = [6.0, 3.0];

pub struct Screen {
    drawer: Drawer,
}

impl Screen {
    pub fn open() -> std::io::Result<Self> {
        terminal::enable_raw_mode()?;
        execute!(stdout(), terminal::EnterAlternateScreen, cursor::Hide)?;
        Ok(Self { drawer: Drawer::new() })
    }

    /// `middle` is the x at the middle of the screen.
    pub fn draw(&mut self, world: &World, middle: f64, status: &str) -> Result<(), Box<dyn Error>> {
        let (width, height) = terminal::size().map(|(w, h)| (usize::from(w), h.saturating_sub(1)))?;
        let mut rows = vec![vec![Color::Reset; width]; height.into()];
        for it in self.drawer.update(world)? {
            let color = it.color.map_or(Color::Grey, |[r, g, b]| Color::Rgb { r, g, b });
            if let (Thing::Plane(_), Some(ground)) = (it.thing, rows.first_mut()) {
                ground.fill(color);
            }
            for triangle in &it.mesh.triangles {
                let corners = triangle.map(|corner| {
                    let at = it.pos + it.rot * it.mesh.positions[corner as usize].component_mul(&it.scale);
                    let [across, up] = CELLS_PER_METRE;
                    Vector2::new((at.x - middle) * across + width as f64 / 2.0, at.y * up + 1.0)
                });
                fill(&mut rows, corners, color);
            }
        }
        let mut out = Vec::new();
        for (line, row) in (0..).zip(rows.iter().rev()) {
            queue!(out, cursor::MoveTo(0, line))?;
            for run in row.chunk_by(PartialEq::eq) {
                queue!(out, SetBackgroundColor(run[0]), Print(" ".repeat(run.len())))?;
            }
        }
        let status: String = status.chars().filter(|it| !it.is_control()).take(width).collect();
        queue!(out, ResetColor, cursor::MoveTo(0, height), Clear(ClearType::CurrentLine), Print(status))?;
        stdout().write_all(&out)?;
        Ok(stdout().flush()?)
    }
}

/// Colours the cells whose centres lie in a triangle that faces the viewer.
fn fill(rows: &mut [Vec<Color>], [a, b, c]: [Vector2<f64>; 3], color: Color) {
    if (b - a).perp(&(c - a)) <= 0.0 {
        return;
    }
    let (low, high) = (a.inf(&b).inf(&c), a.sup(&b).sup(&c));
    for (y, row) in rows.iter_mut().enumerate().take(high.y.ceil() as usize).skip(low.y as usize) {
        for (x, cell) in row.iter_mut().enumerate().take(high.x.ceil() as usize).skip(low.x as usize) {
            let centre = Vector2::new(x as f64 + 0.5, y as f64 + 0.5);
            if [(a, b), (b, c), (c, a)].iter().all(|(from, to)| (to - from).perp(&(centre - from)) >= 0.0) {
                *cell = color;
            }
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = execute!(stdout(), cursor::Show, terminal::LeaveAlternateScreen);
        _ = terminal::disable_raw_mode();
    }
}
