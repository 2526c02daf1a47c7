//! A vertex and a triangle, or two edges: how close they are, and whether they come close as their corners move straight.

use super::Vec3;

/// Four corners, of which so many come first and belong to one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Features {
    VertexTriangle = 1,
    Edges = 2,
}

#[derive(Clone, Copy)]
pub(crate) struct Closest {
    pub distance: f64,
    /// Towards the first side.
    pub normal: Vec3,
    /// The corners by these weights give the offset of the closest points. Those of the second side are negative.
    pub weights: [f64; 4],
}

/// The shares of the way along two segments at which they are closest.
pub(crate) fn closest_shares([a, b]: [Vec3; 2], [c, d]: [Vec3; 2]) -> [f64; 2] {
    let (u, v, w) = (b - a, d - c, c - a);
    let share = |product: f64, square: f64| if product > 0.0 { (product / square).min(1.0) } else { 0.0 };
    let across = u.cross(&v);
    let first = share(w.cross(&v).dot(&across), across.norm_squared());
    let second = share((first * u - w).dot(&v), v.norm_squared());
    [share((w + second * v).dot(&u), u.norm_squared()), second]
}

/// The weights of a triangle's corners that give the foot of a point on its plane. They are NaN if it has no area.
pub(crate) fn barycentric([a, b, c]: [Vec3; 3], point: Vec3) -> [f64; 3] {
    let (u, v, w) = (b - a, c - a, point - a);
    let normal = u.cross(&v);
    let normal = normal * (1.0 / normal.norm_squared());
    let (second, third) = (w.cross(&v).dot(&normal), u.cross(&w).dot(&normal));
    [1.0 - second - third, second, third]
}

/// Where a segment goes through the inside of a triangle, by more than rounding.
pub(crate) fn piercing([from, to]: [Vec3; 2], corners @ [a, b, c]: [Vec3; 3]) -> Option<Vec3> {
    let normal = (b - a).cross(&(c - a));
    let [before, after] = [from, to].map(|end| normal.dot(&(end - a)));
    let is_across =
        before * after < 0.0 && before.abs().min(after.abs()) > 1e-9 * normal.norm() * (to - from).norm();
    let point = is_across.then(|| from.lerp(&to, before / (before - after)))?;
    barycentric(corners, point).iter().all(|&weight| weight > 1e-9).then_some(point)
}

fn nearest_on_triangle(corners: [Vec3; 3], point: Vec3) -> [f64; 3] {
    let inner = barycentric(corners, point);
    let (mut best, mut least) = (inner, f64::INFINITY);
    for (opposite, from, to) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
        if inner[opposite] >= 0.0 {
            continue;
        }
        let (along, offset) = (corners[to] - corners[from], point - corners[from]);
        let share =
            if along.dot(&offset) > 0.0 { (along.dot(&offset) / along.norm_squared()).min(1.0) } else { 0.0 };
        let square = (offset - share * along).norm_squared();
        if square < least {
            (best[opposite], best[from], best[to], least) = (0.0, 1.0 - share, share, square);
        }
    }
    best
}

impl Features {
    pub fn closest(self, &[a, b, c, d]: &[Vec3; 4]) -> Closest {
        let weights = match self {
            Self::VertexTriangle => {
                let [p, q, r] = nearest_on_triangle([b, c, d], a);
                [1.0, -p, -q, -r]
            }
            Self::Edges => {
                let [s, t] = closest_shares([a, b], [c, d]);
                [1.0 - s, s, t - 1.0, -t]
            }
        };
        let offset = weights[1] * (b - a) + weights[2] * (c - a) + weights[3] * (d - a);
        let distance = offset.norm();
        Closest {
            distance,
            normal: if distance > 0.0 { offset * (1.0 / distance) } else { Vec3::y() },
            weights,
        }
    }

    /// How far all of the first side lies beyond all of the second, along a unit normal. That is never more than their distance.
    pub fn clearance(self, normal: Vec3, &[a, b, c, d]: &[Vec3; 4]) -> f64 {
        let [b, c, d] = [normal.dot(&(b - a)), normal.dot(&(c - a)), normal.dot(&(d - a))];
        match self {
            Self::VertexTriangle => -b.max(c).max(d),
            Self::Edges => b.min(0.0) - c.max(d),
        }
    }

    /// Conservative advancement: a clearance is concave in time, so it stays above its chord. Gives how they are placed
    /// when they are first found within `reach`, which must be more than `limit`. If not, they never come closer than `limit`.
    /// `first` is how they start.
    pub fn approach(
        self,
        [from, to]: [&[Vec3; 4]; 2],
        first: Closest,
        limit: f64,
        reach: f64,
    ) -> Option<Closest> {
        const MAX_STEPS: usize = 100;
        let (mut now, mut closest, mut time) = (*from, first, 0.0);
        for _ in 0..MAX_STEPS {
            let [here, there] = [self.clearance(closest.normal, &now), self.clearance(closest.normal, to)];
            if closest.distance <= reach || here <= limit {
                break;
            }
            if there > reach || time == 1.0 {
                return None;
            }
            time = if there >= limit { 1.0 } else { time + (1.0 - time) * (here - limit) / (here - there) };
            now = std::array::from_fn(|corner| from[corner].lerp(&to[corner], time));
            closest = self.closest(&now);
        }
        Some(closest)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn corners() -> impl Strategy<Value = [Vec3; 4]> {
        prop::array::uniform4(prop::array::uniform3(-1.0..1.0f64).prop_map(Vec3::from))
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn a_plane_parts_the_closest_points(all in corners(), are_edges: bool) {
            let features = if are_edges { Features::Edges } else { Features::VertexTriangle };
            let closest = features.closest(&all);
            prop_assert!((features.clearance(closest.normal, &all) - closest.distance).abs() < 1e-9);
        }

        #[test]
        fn what_is_not_found_stays_apart(from in corners(), to in corners(), are_edges: bool) {
            let features = if are_edges { Features::Edges } else { Features::VertexTriangle };
            let at = |step: u32| std::array::from_fn(|corner| from[corner].lerp(&to[corner], f64::from(step) / 50.0));
            match features.approach([&from, &to], features.closest(&from), 0.1, 0.11) {
                None => prop_assert!((0..=50).all(|step| features.closest(&at(step)).distance >= 0.1)),
                Some(found) => prop_assert!(found.distance <= 0.11),
            }
        }
    }
}
