//! Gives each part of a film its skin, size and colour.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cast::{Cast, Costume, Form, Prop, Spot, Strut};
use super::palette::{GREY, HUES};
use super::pose::Moment;
use super::reel::{Floor, Look, Pin, Reel, Sheet, Span, Tie, Wire};
use super::staging::{self, Extent, Stage};
use crate::geometry::Vec3;
use crate::geometry::{Outline, Shape, Skin};
use crate::numerics::largest;

/// The skins that every reel begins with. Each has a radius or half a side of 1, but the last two are 1 high.
pub(crate) const BALL: usize = 0;
const BRICK: usize = 1;
pub(crate) const TUBE: usize = 2;
const COIL: usize = 3;

/// Up to so many, bodies have their own colours and trails, and springs are coils.
const FEW_BODIES: usize = 12;
const FEW_SPRINGS: usize = 24;

type Spans<'a, T> = [Span<&'a (u64, T)>];

pub(super) fn dress(
    reel: &mut Reel,
    indices: &FxHashMap<u64, usize>,
    cast: &Cast,
    costumes: &Spans<Costume>,
    struts: &Spans<Strut>,
    props: &Spans<Prop>,
) {
    let basics = [Shape::sphere(1.0), Shape::cuboid([2.0; 3]), Shape::cylinder(1.0, 1.0)];
    reel.skins = basics.iter().flatten().map(Skin::of).chain([Skin::coil()]).collect();
    for span in props {
        if let Prop::Wire(curve) = &span.item.1 {
            let points =
                curve.sample(600).unwrap_or_default().iter().map(|point| point.xyz().into()).collect();
            reel.wires.push(span.with(Wire { points }));
        }
    }
    let mut wardrobe = Wardrobe { reel, indices, covered: FxHashSet::default(), marker: 0.0 };
    wardrobe.set_stage(cast, costumes, struts, props);
    wardrobe.add_sheets(costumes, props);
    wardrobe.add_bodies(costumes);
    wardrobe.add_struts(struts);
    wardrobe.add_floors(cast, props);
}

struct Wardrobe<'a> {
    reel: &'a mut Reel,
    indices: &'a FxHashMap<u64, usize>,
    /// The actors that are corners of surfaces.
    covered: FxHashSet<usize>,
    /// The radius for what has none.
    marker: f64,
}

impl Wardrobe<'_> {
    fn set_stage(
        &mut self,
        cast: &Cast,
        costumes: &Spans<Costume>,
        struts: &Spans<Strut>,
        props: &Spans<Prop>,
    ) {
        let mut centres = staging::paths(self.reel);
        let knobs = struts
            .iter()
            .filter_map(|span| if let Strut::Knob((None, point)) = span.item.1 { Some(point) } else { None });
        let on_wires = self.reel.wires.iter().flat_map(|wire| &wire.item.points).map(|&point| point.into());
        knobs.chain(on_wires).for_each(|point| centres.include(point, 0.0));

        let (mut extent, mut has_solids) = (centres, false);
        for span in costumes {
            let (index, (_, costume)) = (self.indices[&span.item.0], span.item);
            let half = match &costume.form {
                Form::Particle { radius } => Vec3::repeat(*radius),
                Form::Bare(_) => Vec3::zeros(),
                Form::Solid(shape) if let Outline::Cuboid { size } = **shape.outline() => {
                    Vec3::from(size) / 2.0
                }
                Form::Solid(shape) => Vec3::repeat(shape.reach()),
            };
            has_solids |= !matches!(costume.form, Form::Particle { .. });
            for frame in (span.first..=span.last)
                .step_by(1 + (span.last - span.first) / 30)
                .filter(|_| half.amax() > 0.0)
            {
                let (pos, rot) = self.reel.place(index, Moment::on(frame));
                let (pos, half) = (
                    pos.sup(&centres.low).inf(&centres.high),
                    rot.to_rotation_matrix().matrix().abs() * half,
                );
                extent = Extent { low: extent.low.inf(&(pos - half)), high: extent.high.sup(&(pos + half)) };
            }
        }
        let is_across = |axis: usize| centres.sizes()[axis] <= 1e-6 * extent.sizes().amax();
        let is_plain = !has_solids && !props.iter().any(|span| matches!(span.item.1, Prop::Surface(_)));
        let flat = match () {
            _ if cast.is_planar || (is_plain && is_across(2)) => Some(2),
            _ => (is_plain && is_across(1) && props.is_empty()).then_some(1),
        };
        self.reel.stage = Stage::new(extent, flat, &self.reel.times);
        self.marker = 0.032 * self.reel.stage.radius * (cast.costumes.len().max(1) as f64).powf(-0.22);
    }

    fn add_sheets(&mut self, costumes: &Spans<Costume>, props: &Spans<Prop>) {
        let colors: FxHashMap<usize, _> = costumes
            .iter()
            .filter_map(|span| Some((self.indices[&span.item.0], span.item.1.color?)))
            .collect();
        for span in props {
            let Prop::Surface(given) = &span.item.1 else { continue };
            let (mut actors, mut corners) = (Vec::new(), FxHashMap::default());
            let mut corner = |number: u64| {
                let actor = *self.indices.get(&number)?;
                Some(*corners.entry(actor).or_insert_with(|| {
                    actors.push(actor);
                    actors.len() as u32 - 1
                }))
            };
            let triangles: Vec<[u32; 3]> =
                given.iter().filter_map(|&[a, b, c]| Some([corner(a)?, corner(b)?, corner(c)?])).collect();
            let color = actors.iter().find_map(|actor| colors.get(actor).copied()).unwrap_or(
                HUES[(3 + span.item.0 as usize * usize::from(!self.reel.sheets.is_empty())) % HUES.len()],
            );
            self.covered.extend(&actors);
            self.reel
                .sheets
                .extend((!triangles.is_empty()).then(|| span.with(Sheet { actors, triangles, color })));
        }
    }

    fn add_bodies(&mut self, costumes: &Spans<Costume>) {
        let is_loose = |span: &&Span<&(u64, Costume)>| {
            !span.item.1.is_fixed && !self.covered.contains(&self.indices[&span.item.0])
        };
        let mut loose: Vec<u64> = costumes.iter().filter(is_loose).map(|span| span.item.0).collect();
        loose.sort_unstable();
        loose.dedup();
        let (heaviest, mut skins) =
            (largest(costumes.iter().map(|span| span.item.1.mass)), FxHashMap::default());
        for span in costumes {
            let (actor, (number, costume)) = (self.indices[&span.item.0], span.item);
            let (skin, scale) = match &costume.form {
                Form::Particle { radius: 0.0 } => {
                    (BALL, Vec3::repeat(self.marker * (costume.mass / heaviest).powf(0.1).max(0.5)))
                }
                Form::Particle { radius } => (BALL, Vec3::repeat(*radius)),
                Form::Bare(sizes) => (
                    BRICK,
                    sizes
                        * if self.reel.actors.len() == 1 {
                            0.12 * self.reel.stage.radius
                        } else {
                            3.0 * self.marker
                        },
                ),
                Form::Solid(shape) => match **shape.outline() {
                    Outline::Sphere { radius } => (BALL, Vec3::repeat(radius)),
                    Outline::Cuboid { size } => (BRICK, Vec3::from(size) / 2.0),
                    Outline::Cylinder { radius, height } => (TUBE, Vec3::new(radius, height, radius)),
                    _ => {
                        let known = self.reel.skins.len();
                        let skin = *skins.entry(std::sync::Arc::as_ptr(shape.outline())).or_insert(known);
                        self.reel.skins.extend((skin == known).then(|| Skin::of(shape)));
                        (skin, Vec3::repeat(1.0))
                    }
                },
            };
            let (rank, is_particle) =
                (loose.binary_search(number).ok(), matches!(costume.form, Form::Particle { .. }));
            let is_crowd = is_particle && loose.len() > FEW_BODIES;
            let hue = rank.map_or(GREY, |rank| HUES[if is_crowd { 0 } else { rank % HUES.len() }]);
            self.reel.looks.push(span.with(Look {
                pin: Pin(Some(actor), [0.0; 3]),
                skin,
                scale: scale.into(),
                color: costume.color.unwrap_or(hue),
                marked: !is_particle && !costume.is_fixed && matches!(skin, BALL | TUBE),
                covered: self.covered.contains(&actor),
                body: true,
                trail: rank.is_some() && loose.len() <= if is_particle { FEW_BODIES } else { 3 },
            }));
        }
    }

    fn pin(&self, (owner, local): Spot) -> Option<Pin> {
        Some(Pin(
            owner.map_or(Some(None), |number| self.indices.get(&number).map(|&index| Some(index)))?,
            local.into(),
        ))
    }

    fn add_struts(&mut self, struts: &Spans<Strut>) {
        let springs: FxHashSet<u64> = struts
            .iter()
            .filter(|span| matches!(span.item.1, Strut::Spring(..)))
            .map(|span| span.item.0)
            .collect();
        let (marker, coil) = (self.marker, (springs.len() <= FEW_SPRINGS).then_some(COIL));
        let tube = (struts.len() - springs.len() <= 3000).then_some(TUBE);
        for span in struts {
            let (spots, skin, radius, rest) = match span.item.1 {
                Strut::Spring(spots, rest) => {
                    (spots, coil, if coil.is_some() { 0.7 } else { 0.1 }, Some(rest))
                }
                Strut::Rod(spots) => (spots, tube, 0.22, None),
                Strut::Rope(spots) => (spots, tube, 0.1, None),
                Strut::Arm(spots) => (spots, tube, 0.15, None),
                Strut::Axle((owner, at), axis) => {
                    ([-2.0, 2.0].map(|side| (owner, at + side * marker * axis)), tube, 0.2, None)
                }
                Strut::Knob(spot) => {
                    let look = |pin| Look {
                        pin,
                        skin: BALL,
                        scale: [0.55 * marker; 3],
                        color: GREY,
                        marked: false,
                        covered: false,
                        body: false,
                        trail: false,
                    };
                    self.reel.looks.extend(self.pin(spot).map(|pin| span.with(look(pin))));
                    continue;
                }
            };
            let [Some(a), Some(b)] = spots.map(|spot| self.pin(spot)) else { continue };
            let covered = [a, b].iter().all(|pin| pin.0.is_some_and(|actor| self.covered.contains(&actor)));
            self.reel.ties.push(span.with(Tie {
                pins: [a, b],
                skin: skin.filter(|_| !covered),
                radius: radius * marker,
                rest,
                covered,
            }));
        }
        let (reel, frames) = (&*self.reel, self.reel.times.len());
        let moments = (0..frames).step_by((frames * reel.ties.len() / 200_000) | 1).map(Moment::on);
        let mut strains: Vec<f64> = moments
            .flat_map(|moment| {
                moment.shown(&reel.ties).filter_map(move |tie| reel.strain(tie, moment)).map(f64::abs)
            })
            .collect();
        if !strains.is_empty() {
            let rank = strains.len() * 95 / 100;
            self.reel.stage.strain = strains.select_nth_unstable_by(rank, f64::total_cmp).1.clamp(1e-4, 1e9);
        }
    }

    fn add_floors(&mut self, cast: &Cast, props: &Spans<Prop>) {
        let Reel { stage, floors, times, .. } = &mut *self.reel;
        let planes: Vec<Span<_>> = props
            .iter()
            .filter_map(|span| match span.item.1 {
                Prop::Plane { normal, point, color } => Some(span.with(((normal, point), color))),
                _ => None,
            })
            .collect();
        for span in &planes {
            let (plane, color) = span.item;
            let others: Vec<_> = planes
                .iter()
                .filter(|other| other.first <= span.first && span.last <= other.last)
                .map(|other| other.item.0)
                .collect();
            floors.push(span.with(Floor {
                corners: stage.patch(plane, &others),
                normal: plane.0.into(),
                color,
                real: true,
            }));
        }
        if planes.is_empty() && cast.has_gravity && stage.flat.is_none() {
            let below = Vec3::from(stage.centre) - Vec3::y() * (stage.half[1] + 0.08 * stage.radius);
            let item = Floor {
                corners: stage.patch((Vec3::y(), below), &[]),
                normal: [0.0, 1.0, 0.0],
                color: None,
                real: false,
            };
            floors.push(Span { first: 0, last: times.len() - 1, item });
        }
        floors.retain(|floor| floor.item.corners.len() >= 3);
    }
}
