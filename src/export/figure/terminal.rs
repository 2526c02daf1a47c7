//! A panel in a terminal: lines in Braille dots, and a heat map in shades.

use super::Panel;
use super::scale::Scale;
use crate::export::as_text;

const SIZE: [usize; 2] = [64, 16];
const SHADES: [char; 10] = [' ', '.', ':', '-', '=', '+', '*', '#', '%', '@'];
/// Without colour, each series gets its mark along the way.
const MARKS: [char; 6] = ['o', 'x', '+', '*', '#', '%'];
const COLORS: [u8; 6] = [34, 33, 32, 31, 35, 36];

impl Panel {
    pub fn to_text(&self, has_color: bool) -> String {
        let ([width, height], paint) = (SIZE, |text: char, series: usize| match has_color {
            true => format!("\u{1b}[{}m{text}\u{1b}[0m", COLORS[series % COLORS.len()]),
            false => text.into(),
        });
        // A character is about twice as high as it is wide.
        let [x, y] = self.scales(width as f64 / (2 * height) as f64);
        let (cells, key): (Vec<String>, Vec<String>) = match &self.heat {
            Some(heat) => {
                let values = Scale::over(heat.values.iter().flatten().copied(), false, 0.0);
                let shade = |index: usize| {
                    let across = (index % width) as f64 / (width - 1) as f64;
                    let up = 1.0 - (index / width) as f64 / (height - 1) as f64;
                    let level = (values.share(heat.at([across, up])) * SHADES.len() as f64) as usize;
                    SHADES[level.min(SHADES.len() - 1)].into()
                };
                let [low, high] = values.range.map(|end| values.label(end));
                let key = format!("{low} [{}] {high}", String::from_iter(SHADES));
                ((0..width * height).map(shade).collect(), vec![key])
            }
            None => {
                let is_marked = !has_color && self.series.len() > 1;
                let entry = |(index, name): (usize, &String)| {
                    let mark = if is_marked { MARKS[index % MARKS.len()] } else { '━' };
                    format!("{} {}", paint(mark, index), as_text(name))
                };
                let names = self.series.iter().map(|series| &series.name).enumerate();
                let key = names.filter(|it| !it.1.is_empty()).take(MARKS.len()).map(entry);
                let cell = |(text, series)| if text == ' ' { " ".into() } else { paint(text, series) };
                (self.dots([x, y], is_marked).into_iter().map(cell).collect(), key.collect())
            }
        };
        let label = |row: usize| {
            if row.is_multiple_of(5) {
                y.label(y.range[1] - y.span() * row as f64 / (height - 1) as f64)
            } else {
                String::new()
            }
        };
        let margin = (0..height).map(|row| label(row).len()).max().unwrap_or(0);
        let rows = cells.chunks(width).enumerate().map(|(row, cells)| {
            format!("{:>margin$} {}{}", label(row), if row % 5 == 0 { '┤' } else { '│' }, cells.concat())
        });
        let [from, to] = x.range.map(|end| x.label(end));
        let rest = width.saturating_sub(from.len() + to.len());
        let foot = [
            format!("{:margin$} └{}", "", "─".repeat(width)),
            format!("{:margin$}  {from}{:^rest$}{to}", "", as_text(&self.labels[0])),
            format!("{:margin$}  {}", "", key.join("   ")),
        ];
        let lines = [as_text(&self.labels[1])].into_iter().chain(rows).chain(foot);
        let lines = lines.map(|line| line.trim_end().to_string()).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Each cell's character, and the series that drew it last.
    fn dots(&self, scales: [Scale; 2], is_marked: bool) -> Vec<(char, usize)> {
        const BITS: [[u32; 4]; 2] = [[1, 2, 4, 64], [8, 16, 32, 128]];
        let (mut cells, mut marks) = (vec![(0, 0); SIZE[0] * SIZE[1]], Vec::new());
        let dot = |[x, y]: [f64; 2]| {
            [
                scales[0].share(x) * (2 * SIZE[0] - 1) as f64,
                (1.0 - scales[1].share(y)) * (4 * SIZE[1] - 1) as f64,
            ]
        };
        for (index, series) in self.series.iter().enumerate() {
            let (mut last, mut since_mark) = (None::<[f64; 2]>, 5 * index % 24);
            for to in series.points.iter().map(|&point| Some(dot(point)).filter(|[x, y]| (x + y).is_finite()))
            {
                let from = std::mem::replace(&mut last, to).filter(|_| series.has_line).or(to);
                let Some((from, to)) = from.zip(to) else { continue };
                let steps = (to[0] - from[0]).abs().max((to[1] - from[1]).abs()).ceil().clamp(1.0, 300.0);
                for share in (0..=steps as usize).map(|step| step as f64 / steps) {
                    let [x, y] = [0, 1].map(|axis| {
                        ((from[axis] + share * (to[axis] - from[axis])).round() as usize)
                            .min([2, 4][axis] * SIZE[axis] - 1)
                    });
                    let (place, bit) = (y / 4 * SIZE[0] + x / 2, BITS[x % 2][y % 4]);
                    since_mark += usize::from(cells[place].0 & bit == 0 || cells[place].1 != index);
                    cells[place] = (cells[place].0 | bit, index);
                    if since_mark >= 40 && is_marked {
                        marks.push((place, index));
                        since_mark = 0;
                    }
                }
            }
        }
        let mut shown: Vec<_> = cells
            .into_iter()
            .map(|(bits, index)| (char::from_u32(0x2800 + bits).filter(|_| bits > 0).unwrap_or(' '), index))
            .collect();
        marks.into_iter().for_each(|(place, index)| shown[place] = (MARKS[index % MARKS.len()], index));
        shown
    }
}
