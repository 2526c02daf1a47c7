//! An axis: its range, and numbers of about 1 for drawing on it.

use super::Panel;
use crate::text;

#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// In drawing numbers.
    pub range: [f64; 2],
    /// The power of ten that makes those values again; `None` where they are logarithms.
    unit: Option<f64>,
}

impl Scale {
    /// With a margin, as a share of the range.
    pub fn over(values: impl Iterator<Item = f64>, is_log: bool, margin: f64) -> Self {
        let values = values
            .map(|value| if is_log { value.log10() } else { value })
            .filter(|value| value.abs() < 1e300);
        let [low, high] = values
            .map(|value| [value; 2])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
            .unwrap_or([0.0, 1.0]);
        if is_log {
            return Self { range: [(low - 0.02).floor(), (high + 0.02).ceil()], unit: None };
        }
        // What is constant but for rounding gets a level line.
        let size = low.abs().max(high.abs());
        let margin = if high - low > (1e-9 * size).max(1e-290) {
            margin * (high - low)
        } else if size > 1e-290 {
            0.1 * size
        } else {
            1.0
        };
        let unit = 10f64.powf((high - low + 2.0 * margin).log10().floor());
        Self { range: [(low - margin) / unit, (high + margin) / unit], unit: Some(unit) }
    }

    /// Not finite for what can't be shown.
    pub fn place(self, value: f64) -> f64 {
        self.unit.map_or(value.log10(), |unit| if value.abs() < 1e300 { value / unit } else { f64::NAN })
    }

    pub fn span(self) -> f64 {
        self.range[1] - self.range[0]
    }

    pub fn share(self, value: f64) -> f64 {
        (self.place(value) - self.range[0]) / self.span()
    }

    pub fn value(self, place: f64) -> f64 {
        self.unit.map_or(10f64.powf(place), |unit| place * unit)
    }

    pub fn label(self, place: f64) -> String {
        match self.unit {
            None if place.abs() > 3.5 => format!("1e{place:.0}"),
            None => text::rounded(self.value(place), 3),
            Some(_) => {
                let digits = (place.abs() / self.span() * 1e3).log10().ceil();
                if digits < 1.0 { "0".into() } else { text::rounded(self.value(place), digits as usize) }
            }
        }
    }

    /// How many labels fit so many pixels.
    pub fn ticks(self, pixels: f64, each: f64) -> usize {
        ((pixels / each) as usize).min(if self.unit.is_none() { self.span() as usize + 1 } else { 12 }).max(2)
    }
}

impl Panel {
    pub(super) fn points(&self) -> impl Iterator<Item = &[f64; 2]> + Clone {
        self.series.iter().flat_map(|series| &series.points)
    }

    /// `aspect` is the width of the place for it, over its height.
    pub(super) fn scales(&self, aspect: f64) -> [Scale; 2] {
        let mut scales = [0, 1].map(|axis| match &self.heat {
            Some(heat) => Scale::over(heat.ranges[axis].into_iter(), false, 0.0),
            None => {
                let ends = self.series.iter().flat_map(|series| series.bars()).flatten();
                let points = self.points().copied().chain(ends).filter(|point| point[1 - axis].is_finite());
                let is_tight =
                    axis == 0 && !self.is_equal && !self.series.iter().any(|series| series.has_dots);
                let margin = if is_tight { 0.0 } else { 0.05 };
                Scale::over(points.map(|point| point[axis]), self.is_log[axis], margin)
            }
        });
        if let ([Some(across), Some(up)], true) =
            (scales.map(|scale| scale.unit), self.is_equal && self.heat.is_none())
        {
            let spread = |axis: usize| {
                let values = self.points().map(|point| point[axis]);
                values.clone().fold(f64::MIN, f64::max) > values.fold(f64::MAX, f64::min)
            };
            let sizes = [scales[0].span() * across / aspect, scales[1].span() * up];
            let spread_sizes = (0..2).filter(|&axis| spread(axis)).map(|axis| sizes[axis]);
            let height = spread_sizes.reduce(f64::max).unwrap_or(sizes[1]);
            for (scale, size) in scales.iter_mut().zip([height * aspect, height]) {
                let middle = scale.value(scale.range[0].midpoint(scale.range[1]));
                *scale = Scale::over([middle - size / 2.0, middle + size / 2.0].into_iter(), false, 0.0);
            }
        }
        scales
    }
}
