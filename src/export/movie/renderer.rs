//! Draws a moment of an animation as the player does, without a graphics card.

use super::raster::{Fragment, Projection, Raster, Shading};
use crate::export::recording::{Animation, BALL, GREY, Moment, Placement, Rgb, blend};
use crate::geometry::{Mat3, RenderMesh, Vec3, smooth_normals};

pub(super) const BACKGROUND: Rgb = [247, 248, 250];
const GROUND: Rgb = [236, 238, 242];
/// Each pixel is the mean of so many samples a side.
const FINE: usize = 2;

pub(super) struct Renderer<'a> {
    animation: &'a Animation,
    camera: Raster,
    /// The scene as the light sees it, where there are shadows.
    light: Option<Raster>,
}

fn axes(yaw: f64, pitch: f64) -> Mat3 {
    let right = Vec3::new(yaw.cos(), 0.0, -yaw.sin());
    let back = Vec3::new(yaw.sin() * pitch.cos(), pitch.sin(), yaw.cos() * pitch.cos());
    Mat3::from_columns(&[right, back.cross(&right), back]).transpose()
}

impl<'a> Renderer<'a> {
    pub fn new(animation: &'a Animation, size: [usize; 2]) -> Self {
        let (framing, size) = (&animation.framing, size.map(|side| FINE * side));
        let [yaw, pitch] = framing
            .flat
            .map_or(framing.angles, |axis| [0.0, if axis == 1 { std::f64::consts::FRAC_PI_2 } else { 0.0 }]);
        let mut projection = Projection {
            axes: axes(yaw, pitch),
            target: framing.target.into(),
            distance: if framing.flat.is_some() { 1e3 } else { 4.5 },
            zoom: 1.0,
            size,
        };
        let corners = (0..8).map(|signs| {
            Vec3::from_fn(|axis, _| {
                framing.half[axis] / framing.radius * f64::from((signs >> axis & 1) * 2 - 1)
            })
        });
        let reach = corners
            .map(|corner| projection.project(corner))
            .flat_map(|pixel| [0, 1].map(|axis| (2.0 * pixel[axis] / size[axis] as f64 - 1.0).abs()));
        projection.zoom = 0.88 / reach.fold(0.0, f64::max);
        if let Some([distance, reach]) = framing.lens {
            projection.distance = if framing.flat.is_some() { 1e3 } else { distance };
            projection.zoom = size[1] as f64 / 2.0 / reach;
        }
        let [x, y, z] = framing.light;
        let axes = axes(x.atan2(z), y.asin());
        let light = Projection { axes, target: Vec3::zeros(), distance: 1e3, zoom: 300.0, size: [900; 2] };
        let light = framing.flat.is_none().then(|| Raster::new(light));
        Self { animation, camera: Raster::new(projection), light }
    }

    /// The pixels, by rows.
    pub fn draw(&mut self, moment: Moment) -> Vec<Rgb> {
        for raster in self.light.iter_mut().chain([&mut self.camera]) {
            raster.fragments.fill(Fragment::default());
            Pen { animation: self.animation, raster, moment }.draw_things();
        }
        Pen { animation: self.animation, raster: &mut self.camera, moment }.draw_backdrop();
        let [width, height] = self.camera.projection.size.map(|side| side / FINE);
        let pixel = |index: usize| {
            let samples = (0..FINE * FINE).map(|part| {
                self.shade(index % width * FINE + part % FINE, index / width * FINE + part / FINE)
            });
            (samples.sum::<Vec3>() / (FINE * FINE) as f64).map(|part| part.round() as u8).into()
        };
        (0..width * height).map(pixel).collect()
    }

    fn shade(&self, column: usize, row: usize) -> Vec3 {
        let (projection, framing) = (&self.camera.projection, &self.animation.framing);
        let Fragment { nearness, normal, color, shading } =
            self.camera.fragments[row * projection.size[0] + column];
        let color = Vec3::from(if nearness == 0.0 { BACKGROUND } else { color }.map(f64::from));
        if shading == Shading::Unlit {
            return color;
        }
        let point = projection.unproject(Vec3::new(column as f64 + 0.5, row as f64 + 0.5, nearness));
        let normal = Vec3::from(normal.map(f64::from)).normalize();
        let eye = projection.axes.row(2).transpose() * projection.distance - point;
        let normal = normal * normal.dot(&eye).signum();
        let sun = self.light.as_ref().map_or(1.0, |light| {
            let seen = light.projection.project(point + 0.012 * normal);
            let is_lit = |[dx, dy]: &[f64; 2]| {
                let [x, y] = [seen.x + dx, seen.y + dy].map(|part| part as usize);
                x.max(y) >= light.projection.size[0]
                    || light.fragments[y * light.projection.size[0] + x].nearness <= seen.z + 4e-6
            };
            [[-0.7, -0.3], [0.3, -0.7], [0.7, 0.3], [-0.3, 0.7]].into_iter().filter(is_lit).count() as f64
                / 4.0
        });
        if shading == Shading::Ground {
            let cells = (point * framing.radius + Vec3::from(framing.centre)) / framing.grid;
            let near = 1.2 * framing.radius / (framing.grid * projection.zoom * nearness);
            let is_on_line =
                (0..3).any(|axis| axis != normal.iamax() && (cells[axis] - cells[axis].round()).abs() < near);
            return color * (0.76 + 0.2 * sun + 0.04 * normal.y.abs()) * if is_on_line { 0.94 } else { 1.0 };
        }
        let light = if self.light.is_some() {
            Vec3::from(framing.light)
        } else {
            projection.axes.tr_mul(&Vec3::new(-0.3, 0.5, 0.8))
        };
        let (direct, eye) = (normal.dot(&light).max(0.0) * sun, eye.normalize());
        let gleam = 45.0 * sun * normal.dot(&(light + eye).normalize()).max(0.0).powi(40);
        (color * (0.52 + 0.08 * normal.y + 0.22 * normal.dot(&eye) + 0.34 * direct))
            .add_scalar(gleam)
            .map(|part| part.min(255.0))
    }
}

struct Pen<'a> {
    animation: &'a Animation,
    raster: &'a mut Raster,
    moment: Moment,
}

impl Pen<'_> {
    fn normalised(&self, point: impl Into<Vec3>) -> Vec3 {
        (point.into() - Vec3::from(self.animation.framing.centre)) / self.animation.framing.radius
    }

    fn line(&mut self, ends: [Vec3; 2], width: f64, color: Rgb) {
        self.raster.line(ends.map(|end| self.normalised(end)), width * FINE as f64, color);
    }

    fn mesh(
        &mut self,
        geometry: &RenderMesh,
        place: impl Fn(Vec3, Vec3) -> (Vec3, Vec3),
        color: impl Fn(Vec3) -> Rgb,
        shading: Shading,
    ) {
        let placed = geometry.positions.iter().zip(&geometry.normals).map(|(&at, &normal)| place(at, normal));
        let (pixels, normals): (Vec<Vec3>, Vec<Vec3>) = placed
            .map(|(point, normal)| (self.raster.projection.project(self.normalised(point)), normal))
            .unzip();
        for corners in geometry.triangles.iter().map(|corners| corners.map(|corner| corner as usize)) {
            let color = color(corners.iter().map(|&corner| geometry.positions[corner]).sum());
            let (pixels, normals) = (corners.map(|at| pixels[at]), corners.map(|at| normals[at]));
            self.raster.triangle(pixels, normals, color, shading);
        }
    }

    fn item(&mut self, geometry: usize, Placement { pos, rot, scale, color }: Placement, is_marked: bool) {
        let color = |local: Vec3| {
            if is_marked && local.x * local.z * if geometry == BALL { local.y } else { 1.0 } > 0.0 {
                blend(color, [255; 3], 0.35)
            } else {
                color
            }
        };
        if geometry == BALL {
            let color = |normal: Vec3| color(if is_marked { rot.inverse() * normal } else { normal });
            return self.raster.ball(self.normalised(pos), scale.x / self.animation.framing.radius, color);
        }
        let place = |position: Vec3, normal: Vec3| {
            (pos + rot * position.component_mul(&scale), rot * normal.component_div(&scale).normalize())
        };
        self.mesh(&self.animation.geometries[geometry], place, color, Shading::Lit);
    }

    /// What casts a shadow.
    fn draw_things(&mut self) {
        let Self { animation, moment, .. } = *self;
        for instance in moment.shown(&animation.instances).filter(|instance| !instance.covered) {
            self.item(instance.geometry, animation.place_instance(instance, moment), instance.marked);
        }
        for link in moment.shown(&animation.links).filter(|link| !link.covered) {
            match (link.geometry, animation.place_link(link, moment)) {
                (Some(geometry), item) => self.item(geometry, item, false),
                (None, item) => self.line(animation.ends(link, moment), 1.2, item.color),
            }
        }
        for sheet in moment.shown(&animation.sheets) {
            let positions = animation.corners(sheet, moment);
            let normals = smooth_normals(&positions, &sheet.triangles);
            let geometry = RenderMesh { normals, positions, triangles: sheet.triangles.clone() };
            self.mesh(&geometry, |position, normal| (position, normal), |_| sheet.color, Shading::Lit);
        }
        for ends in moment.shown(&animation.wires).flat_map(|wire| wire.points.windows(2)) {
            self.line([ends[0].into(), ends[1].into()], 1.6, GREY);
        }
    }

    fn draw_backdrop(&mut self) {
        let Self { animation, moment, .. } = *self;
        let eye = self.raster.projection.axes.row(2).transpose() * self.raster.projection.distance;
        for floor in moment.shown(&animation.floors) {
            let corners: Vec<Vec3> = floor.corners.iter().map(|&corner| corner.into()).collect();
            // A wall is left out where it would hide the scene.
            if Vec3::from(floor.normal).dot(&(eye - self.normalised(corners[0]))) > 0.0
                && animation.framing.flat.is_none()
            {
                let (geometry, color) = (RenderMesh::flat(&corners), floor.color.unwrap_or(GROUND));
                self.mesh(&geometry, |position, normal| (position, normal), |_| color, Shading::Ground);
            }
            for (&a, &b) in corners.iter().zip(corners.iter().cycle().skip(1)).filter(|_| floor.real) {
                let paleness = if animation.framing.flat.is_some() { 0.0 } else { 0.5 };
                self.line([a, b], 1.0, blend(GREY, BACKGROUND, paleness));
            }
        }
        for instance in moment.shown(&animation.instances).filter(|instance| instance.trail) {
            let Some(index) = instance.attachment.0 else { continue };
            let trajectory = &animation.trajectories[index];
            let path = &trajectory.positions[..=moment.frame - trajectory.first];
            for (age, ends) in path.windows(2).rev().enumerate() {
                let paleness = (0.2 + 2.0 * age as f64 / animation.times.len() as f64).min(0.75);
                self.line(
                    [ends[0], animation.image(ends[1], ends[0], moment.frame)],
                    1.2,
                    blend(instance.color, BACKGROUND, paleness),
                );
            }
        }
    }
}
