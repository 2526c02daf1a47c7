//! A depth buffer that triangles, balls and lines are drawn into.

use crate::export::recording::Rgb;
use crate::geometry::{Mat3, Vec3};

/// A pinhole, in units of the scene's radius. From far away it is as good as parallel.
pub(super) struct Projection {
    /// Its rows point right, up, and back at the viewer.
    pub axes: Mat3,
    pub target: Vec3,
    pub distance: f64,
    /// Pixels for a unit at the target.
    pub zoom: f64,
    pub size: [usize; 2],
}

impl Projection {
    /// The column, the row, and the nearness, which is 1 at the target and linear across the picture.
    pub fn project(&self, point: Vec3) -> Vec3 {
        let seen = self.axes * (point - self.target);
        let nearness = self.distance / (self.distance - seen.z);
        Vec3::new(
            self.size[0] as f64 / 2.0 + self.zoom * nearness * seen.x,
            self.size[1] as f64 / 2.0 - self.zoom * nearness * seen.y,
            nearness,
        )
    }

    pub fn unproject(&self, pixel: Vec3) -> Vec3 {
        let across = [pixel.x - self.size[0] as f64 / 2.0, self.size[1] as f64 / 2.0 - pixel.y]
            .map(|offset| offset / (self.zoom * pixel.z));
        self.target
            + self.axes.tr_mul(&Vec3::new(across[0], across[1], self.distance * (1.0 - 1.0 / pixel.z)))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shading {
    #[default]
    Unlit,
    Lit,
    /// Lit, with a grid.
    Ground,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Fragment {
    /// 0 where nothing is drawn.
    pub nearness: f64,
    pub normal: [f32; 3],
    pub color: Rgb,
    pub shading: Shading,
}

pub(super) struct Raster {
    pub projection: Projection,
    pub fragments: Vec<Fragment>,
}

fn is_before_lens(pixel: &Vec3) -> bool {
    (1e-6..50.0).contains(&pixel.z)
}

impl Raster {
    pub fn new(projection: Projection) -> Self {
        Self { fragments: vec![Fragment::default(); projection.size[0] * projection.size[1]], projection }
    }

    /// `shade` gets the centre of each pixel in the box, and gives the nearness, the normal and the colour there.
    fn fill(
        &mut self,
        low: Vec3,
        high: Vec3,
        shading: Shading,
        shade: impl Fn(f64, f64) -> Option<(f64, Vec3, Rgb)>,
    ) {
        let range = |axis: usize| {
            (low[axis] + 0.5) as usize..((high[axis] + 0.5) as usize).min(self.projection.size[axis])
        };
        let columns = range(0);
        for (row, column) in range(1).flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let fragment = &mut self.fragments[row * self.projection.size[0] + column];
            if let Some((nearness, normal, color)) =
                shade(column as f64 + 0.5, row as f64 + 0.5).filter(|it| it.0 > fragment.nearness)
            {
                *fragment = Fragment { nearness, normal: normal.cast::<f32>().into(), color, shading };
            }
        }
    }

    /// Its corners have been projected.
    pub fn triangle(&mut self, [a, b, c]: [Vec3; 3], normals: [Vec3; 3], color: Rgb, shading: Shading) {
        let area = (b - a).xy().perp(&(c - a).xy());
        if area == 0.0 || ![a, b, c].iter().all(is_before_lens) {
            return;
        }
        self.fill(a.inf(&b).inf(&c), a.sup(&b).sup(&c), shading, |x, y| {
            let [u, v, w] = [(b, c), (c, a), (a, b)]
                .map(|(from, to)| ((to.x - from.x) * (y - from.y) - (to.y - from.y) * (x - from.x)) / area);
            (u.min(v).min(w) >= 0.0).then(|| {
                (u * a.z + v * b.z + w * c.z, u * normals[0] + v * normals[1] + w * normals[2], color)
            })
        });
    }

    /// It is 2 pixels wide at least. `color` is by the normal.
    pub fn ball(&mut self, centre: Vec3, radius: f64, color: impl Fn(Vec3) -> Rgb) {
        let (pixel, axes, depth) =
            (self.projection.project(centre), self.projection.axes, radius / self.projection.distance);
        let reach = (radius * self.projection.zoom * pixel.z).max(2.0);
        if is_before_lens(&pixel) {
            self.fill(pixel.add_scalar(-reach), pixel.add_scalar(reach), Shading::Lit, |x, y| {
                let (right, up) = ((x - pixel.x) / reach, (pixel.y - y) / reach);
                let back = Some(1.0 - right * right - up * up).filter(|square| *square >= 0.0)?.sqrt();
                let normal = axes.tr_mul(&Vec3::new(right, up, back));
                Some((pixel.z / (1.0 - back * depth * pixel.z), normal, color(normal)))
            });
        }
    }

    /// `width` is in pixels.
    pub fn line(&mut self, ends: [Vec3; 2], width: f64, color: Rgb) {
        let [a, b] = ends.map(|end| self.projection.project(end));
        let Some(way) = Vec3::new(b.x - a.x, b.y - a.y, 0.0).try_normalize(0.0) else { return };
        let along = way * width / 2.0;
        let (a, b, side) = (a - along / 2.0, b + along / 2.0, Vec3::new(-along.y, along.x, 0.0));
        for corners in [[a - side, a + side, b + side], [a - side, b + side, b - side]] {
            self.triangle(corners, [Vec3::zeros(); 3], color, Shading::Unlit);
        }
    }
}
