//! Plots: what they hold, apart from how they are drawn.

mod of_run;
#[cfg(feature = "pictures")]
mod raster;
mod scale;
mod svg;
mod terminal;

use std::path::Path;

pub(super) use of_run::of_run;
#[cfg(feature = "pictures")]
pub(super) use raster::pixels;

use crate::error::{Error, Result};

pub(crate) struct Figure {
    pub title: String,
    pub panels: Vec<Panel>,
    /// Of each panel, in pixels.
    pub size: [u32; 2],
}

#[derive(Default)]
pub(crate) struct Panel {
    pub labels: [String; 2],
    pub is_log: [bool; 2],
    /// A unit is as long on both axes.
    pub is_equal: bool,
    pub series: Vec<Series>,
    pub heat: Option<Heat>,
}

pub(crate) struct Series {
    /// Empty for one that the legend leaves out.
    pub name: String,
    /// One that is not finite breaks the line.
    pub points: Vec<[f64; 2]>,
    pub color: Option<[u8; 3]>,
    pub has_line: bool,
    pub has_dots: bool,
    /// How far each point's bar reaches up and down; empty for none.
    pub errors: Vec<f64>,
    /// The radius of a dot, or without dots the width of the line, in pixels.
    pub size: Option<f64>,
}

impl Series {
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let points = points.into_iter().collect();
        Self {
            name: name.into(),
            points,
            color: None,
            has_line: true,
            has_dots: false,
            errors: Vec::new(),
            size: None,
        }
    }

    /// The lower and the upper end of each error bar.
    fn bars(&self) -> impl Iterator<Item = [[f64; 2]; 2]> + Clone {
        self.points.iter().zip(&self.errors).map(|(&[x, y], error)| [[x, y - error], [x, y + error]])
    }
}

/// Values on a grid that has its first and last nodes on the edges.
pub(crate) struct Heat {
    pub ranges: [[f64; 2]; 2],
    /// For each x, those along y.
    pub values: Vec<Vec<f64>>,
}

impl Heat {
    /// Between the nodes, by the shares of the two ranges.
    fn at(&self, shares: [f64; 2]) -> f64 {
        let between = |count: usize, share: f64, value: &dyn Fn(usize) -> f64| {
            let place = share * (count - 1) as f64;
            value(place as usize) * (1.0 - place.fract()) + value(place.ceil() as usize) * place.fract()
        };
        between(self.values.len(), shares[0], &|i| {
            between(self.values[i].len(), shares[1], &|j| self.values[i][j])
        })
    }
}

impl Figure {
    pub fn new(title: impl Into<String>, panels: Vec<Panel>) -> Self {
        Self { title: title.into(), size: if panels.len() > 1 { [520, 350] } else { [720, 460] }, panels }
    }

    /// Whether the path asks for PNG, and not SVG.
    pub fn is_png(path: &Path) -> Result<bool> {
        let ending = path.extension().unwrap_or_default().to_string_lossy();
        crate::text::choose("kind of picture", &ending, &[("svg", false), ("png", true)])
            .map_err(|error| error.with_help("end the path in .svg or .png"))
    }

    pub fn to_svg(&self) -> Result<String> {
        svg::draw(self)
    }

    pub fn to_bytes(&self, is_png: bool) -> Result<Vec<u8>> {
        match is_png {
            false => self.to_svg().map(String::into_bytes),
            #[cfg(feature = "pictures")]
            true => pixels(&self.to_svg()?, 1.5)?.encode_png().map_err(undrawn),
            #[cfg(not(feature = "pictures"))]
            true => Err(undrawn("PNG needs the feature `pictures`").with_help("end the path in .svg")),
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        crate::platform::files::write_atomically(path, &self.to_bytes(Self::is_png(path)?)?)
    }
}

fn undrawn(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot draw the picture: {cause}"))
}
