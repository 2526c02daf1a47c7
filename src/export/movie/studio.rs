//! Draws a moment of a reel as the player does, without a graphics card.

use super::raster::{Finish, Fragment, Lens, Raster};
use crate::export::film::{BALL, GREY, Item, Moment, Reel, Rgb};
use crate::geometry::{Mat3, Skin, Vec3, smooth_normals};

pub(super) const BACKGROUND: Rgb = [247, 248, 250];
const GROUND: Rgb = [236, 238, 242];
/// Each pixel is the mean of so many samples a side.
const FINE: usize = 2;

pub(super) struct Studio<'a> {
    reel: &'a Reel,
    camera: Raster,
    /// The scene as the light sees it, where there are shadows.
    light: Option<Raster>,
}

fn axes(yaw: f64, pitch: f64) -> Mat3 {
    let (right, back) = (
        Vec3::new(yaw.cos(), 0.0, -yaw.sin()),
        Vec3::new(yaw.sin() * pitch.cos(), pitch.sin(), yaw.cos() * pitch.cos()),
    );
    Mat3::from_columns(&[right, back.cross(&right), back]).transpose()
}

fn blend(from: Rgb, to: Rgb, share: f64) -> Rgb {
    [0, 1, 2].map(|at| (f64::from(from[at]) * (1.0 - share) + f64::from(to[at]) * share) as u8)
}

impl<'a> Studio<'a> {
    pub fn new(reel: &'a Reel, size: [usize; 2]) -> Self {
        let (stage, size) = (&reel.stage, size.map(|side| FINE * side));
        let [yaw, pitch] = stage
            .flat
            .map_or(stage.angles, |axis| [0.0, if axis == 1 { std::f64::consts::FRAC_PI_2 } else { 0.0 }]);
        let mut lens = Lens {
            axes: axes(yaw, pitch),
            target: Vec3::zeros(),
            distance: if stage.flat.is_some() { 1e3 } else { 4.5 },
            zoom: 1.0,
            size,
        };
        let corners = (0..8).map(|signs| {
            Vec3::from_fn(|axis, _| stage.half[axis] / stage.radius * f64::from((signs >> axis & 1) * 2 - 1))
        });
        let reach = corners
            .map(|corner| lens.project(corner))
            .flat_map(|pixel| [0, 1].map(|axis| (2.0 * pixel[axis] / size[axis] as f64 - 1.0).abs()));
        lens.zoom = 0.88 / reach.fold(0.0, f64::max);
        let [x, y, z] = stage.light;
        let light = Lens {
            axes: axes(x.atan2(z), y.asin()),
            target: Vec3::zeros(),
            distance: 1e3,
            zoom: 300.0,
            size: [900; 2],
        };
        Self { reel, camera: Raster::new(lens), light: stage.flat.is_none().then(|| Raster::new(light)) }
    }

    /// The pixels, by rows.
    pub fn draw(&mut self, moment: Moment) -> Vec<Rgb> {
        for raster in self.light.iter_mut().chain([&mut self.camera]) {
            raster.fragments.fill(Fragment::default());
            Pen { reel: self.reel, raster, moment }.draw_things();
        }
        Pen { reel: self.reel, raster: &mut self.camera, moment }.draw_backdrop();
        let [width, height] = self.camera.lens.size.map(|side| side / FINE);
        let pixel = |index: usize| {
            let samples = (0..FINE * FINE).map(|part| {
                self.shade(index % width * FINE + part % FINE, index / width * FINE + part / FINE)
            });
            (samples.sum::<Vec3>() / (FINE * FINE) as f64).map(|part| part.round() as u8).into()
        };
        (0..width * height).map(pixel).collect()
    }

    fn shade(&self, column: usize, row: usize) -> Vec3 {
        let (lens, stage) = (&self.camera.lens, &self.reel.stage);
        let Fragment { nearness, normal, color, finish } = self.camera.fragments[row * lens.size[0] + column];
        let color = Vec3::from(if nearness == 0.0 { BACKGROUND } else { color }.map(f64::from));
        if finish == Finish::Unlit {
            return color;
        }
        let (point, normal) = (
            lens.unproject(Vec3::new(column as f64 + 0.5, row as f64 + 0.5, nearness)),
            Vec3::from(normal.map(f64::from)).normalize(),
        );
        let eye = lens.axes.row(2).transpose() * lens.distance - point;
        let normal = normal * normal.dot(&eye).signum();
        let sun = self.light.as_ref().map_or(1.0, |light| {
            let seen = light.lens.project(point + 0.012 * normal);
            let is_lit = |[dx, dy]: &[f64; 2]| {
                let [x, y] = [seen.x + dx, seen.y + dy].map(|part| part as usize);
                x.max(y) >= light.lens.size[0]
                    || light.fragments[y * light.lens.size[0] + x].nearness <= seen.z + 4e-6
            };
            [[-0.7, -0.3], [0.3, -0.7], [0.7, 0.3], [-0.3, 0.7]].into_iter().filter(is_lit).count() as f64
                / 4.0
        });
        if finish == Finish::Ground {
            let cells = (point * stage.radius + Vec3::from(stage.centre)) / stage.grid;
            let near = 1.2 * stage.radius / (stage.grid * lens.zoom * nearness);
            let is_on_line =
                (0..3).any(|axis| axis != normal.iamax() && (cells[axis] - cells[axis].round()).abs() < near);
            return color * (0.76 + 0.2 * sun + 0.04 * normal.y.abs()) * if is_on_line { 0.94 } else { 1.0 };
        }
        let light = if self.light.is_some() {
            Vec3::from(stage.light)
        } else {
            lens.axes.tr_mul(&Vec3::new(-0.3, 0.5, 0.8))
        };
        let (direct, eye) = (normal.dot(&light).max(0.0) * sun, eye.normalize());
        let gleam = 45.0 * sun * normal.dot(&(light + eye).normalize()).max(0.0).powi(40);
        (color * (0.52 + 0.08 * normal.y + 0.22 * normal.dot(&eye) + 0.34 * direct))
            .add_scalar(gleam)
            .map(|part| part.min(255.0))
    }
}

struct Pen<'a> {
    reel: &'a Reel,
    raster: &'a mut Raster,
    moment: Moment,
}

impl Pen<'_> {
    fn staged(&self, point: impl Into<Vec3>) -> Vec3 {
        (point.into() - Vec3::from(self.reel.stage.centre)) / self.reel.stage.radius
    }

    fn line(&mut self, ends: [Vec3; 2], width: f64, color: Rgb) {
        self.raster.line(ends.map(|end| self.staged(end)), width * FINE as f64, color);
    }

    fn mesh(
        &mut self,
        skin: &Skin,
        place: impl Fn(Vec3, Vec3) -> (Vec3, Vec3),
        color: impl Fn(Vec3) -> Rgb,
        finish: Finish,
    ) {
        let placed =
            skin.positions.iter().zip(&skin.normals).map(|(&position, &normal)| place(position, normal));
        let (pixels, normals): (Vec<Vec3>, Vec<Vec3>) =
            placed.map(|(point, normal)| (self.raster.lens.project(self.staged(point)), normal)).unzip();
        for corners in skin.triangles.iter().map(|corners| corners.map(|corner| corner as usize)) {
            let color = color(corners.iter().map(|&corner| skin.positions[corner]).sum());
            self.raster.triangle(
                corners.map(|corner| pixels[corner]),
                corners.map(|corner| normals[corner]),
                color,
                finish,
            );
        }
    }

    fn item(&mut self, skin: usize, Item { pos, rot, scale, color }: Item, is_marked: bool) {
        let color = |local: Vec3| {
            if is_marked && local.x * local.z * if skin == BALL { local.y } else { 1.0 } > 0.0 {
                blend(color, [255; 3], 0.35)
            } else {
                color
            }
        };
        if skin == BALL {
            return self.raster.ball(self.staged(pos), scale.x / self.reel.stage.radius, |normal| {
                color(if is_marked { rot.inverse() * normal } else { normal })
            });
        }
        let place = |position: Vec3, normal: Vec3| {
            (pos + rot * position.component_mul(&scale), rot * normal.component_div(&scale).normalize())
        };
        self.mesh(&self.reel.skins[skin], place, color, Finish::Lit);
    }

    /// What casts a shadow.
    fn draw_things(&mut self) {
        let Self { reel, moment, .. } = *self;
        for look in moment.shown(&reel.looks).filter(|look| !look.covered) {
            self.item(look.skin, reel.look_item(look, moment), look.marked);
        }
        for tie in moment.shown(&reel.ties).filter(|tie| !tie.covered) {
            match (tie.skin, reel.tie_item(tie, moment)) {
                (Some(skin), item) => self.item(skin, item, false),
                (None, item) => self.line(reel.ends(tie, moment), 1.2, item.color),
            }
        }
        for sheet in moment.shown(&reel.sheets) {
            let positions = reel.corners(sheet, moment);
            let skin = Skin {
                normals: smooth_normals(&positions, &sheet.triangles),
                positions,
                triangles: sheet.triangles.clone(),
            };
            self.mesh(&skin, |position, normal| (position, normal), |_| sheet.color, Finish::Lit);
        }
        for ends in moment.shown(&reel.wires).flat_map(|wire| wire.points.windows(2)) {
            self.line([ends[0].into(), ends[1].into()], 1.6, GREY);
        }
    }

    fn draw_backdrop(&mut self) {
        let Self { reel, moment, .. } = *self;
        let eye = self.raster.lens.axes.row(2).transpose() * self.raster.lens.distance;
        for floor in moment.shown(&reel.floors) {
            let corners: Vec<Vec3> = floor.corners.iter().map(|&corner| corner.into()).collect();
            // A wall is left out where it would hide the scene.
            if Vec3::from(floor.normal).dot(&(eye - self.staged(corners[0]))) > 0.0
                && reel.stage.flat.is_none()
            {
                self.mesh(
                    &Skin::flat(&corners),
                    |position, normal| (position, normal),
                    |_| floor.color.unwrap_or(GROUND),
                    Finish::Ground,
                );
            }
            for (&a, &b) in corners.iter().zip(corners.iter().cycle().skip(1)).filter(|_| floor.real) {
                self.line(
                    [a, b],
                    1.0,
                    blend(GREY, BACKGROUND, if reel.stage.flat.is_some() { 0.0 } else { 0.5 }),
                );
            }
        }
        for look in moment.shown(&reel.looks).filter(|look| look.trail) {
            let Some(actor) = look.pin.0.map(|actor| &reel.actors[actor]) else { continue };
            let path = &actor.positions[..=moment.frame - actor.first];
            for (age, ends) in path.windows(2).rev().enumerate() {
                self.line(
                    [ends[0], ends[1]],
                    1.2,
                    blend(
                        look.color,
                        BACKGROUND,
                        (0.2 + 2.0 * age as f64 / reel.times.len() as f64).min(0.75),
                    ),
                );
            }
        }
    }
}
