//! Sorts triangles into closed shells, each wound one way.
//!
//! Faces that meet two at an edge form a patch. Where more meet, shells touch, and the patches are paired.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::{
    Edge, HalfEdge, Surface, at_edge, corners_of, half_edges, normal_of, not_closed, reversed_if,
    volume_under,
};
use crate::error::{Error, Result};
use crate::geometry::polytope::{greatest, sort_by_score};
use crate::geometry::{Bounds, Vec3, across};
use crate::numerics::DisjointSets;
use crate::platform::budget;

pub(super) struct Shell {
    /// Wound outward.
    pub triangles: Vec<[u32; 3]>,
    pub volume: f64,
    pub bounds: Bounds,
    /// How the file has most of it.
    pub was_inward: bool,
    /// The file has each face both ways.
    pub is_two_sided: bool,
    /// It has over two faces at some edge, and may be several parts.
    pub is_pinched: bool,
}

/// A triangle, however often the file has it.
struct Face {
    corners: [u32; 3],
    /// Each with its place in the file, and whether it runs against `corners`.
    copies: smallvec::SmallVec<[(usize, bool); 1]>,
}

/// One copy of a patch.
struct Sheet {
    patch: usize,
    /// Whether the file has most of it wound against the patch.
    is_reversed: bool,
    /// Its first and last place in the file.
    span: [usize; 2],
    area: f64,
}

/// An edge where patches end.
type Junction = (Edge, Vec<End>);

#[derive(Clone, Copy)]
struct End {
    /// A patch at first, and then a sheet.
    sheet: usize,
    /// Whether it runs forward along the edge, so that its outside is towards greater angles.
    is_forward: bool,
    /// About the edge.
    angle: f64,
}

/// Sheets, each with one of its edges.
type Walls = BTreeMap<usize, Edge>;

/// A sheet that closes nothing, by its largest triangle and one of its edges.
pub(super) struct Wall([u32; 3], Edge);

impl Wall {
    /// It may be left out only if it lies within the solid, or on it.
    pub fn check(&self, vertices: &[Vec3], surface: &Surface) -> Result<()> {
        let corners = corners_of(vertices, self.0);
        let (middle, normal) = (corners.iter().sum::<Vec3>() / 3.0, normal_of(corners));
        let step = 1e-4 * normal / normal.norm().sqrt();
        let is_within =
            normal == Vec3::zeros() || surface.contains(middle + step) || surface.contains(middle - step);
        is_within.then_some(()).ok_or_else(|| branches(vertices, self.1))
    }
}

fn branches(vertices: &[Vec3], edge: Edge) -> Error {
    at_edge("the mesh is not closed, or has a wall within: an odd number of faces meet", vertices, edge)
        .with_help("fill its holes, and delete the faces that are inside it")
}

/// The shells that have a volume, and the walls that are left out.
pub(super) fn find(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<(Vec<Shell>, Vec<Wall>)> {
    let (mut patches, junctions) = patches_of(vertices, triangles)?;
    // A file holds its parts one after another, as a rule. If it does not, their winding must tell.
    let (mut sheets, mut ends, mut walls) = even_sheets(vertices, &patches, &junctions)?;
    let in_turn = pair(sheets.len(), &ends, |rest| Some(in_twos(&rest))).ok();
    let mut sets = match in_turn.and_then(|mut sets| are_in_turn(&mut sets, &sheets, &ends).then_some(sets)) {
        Some(sets) => sets,
        None => {
            patches.iter_mut().flatten().for_each(|face| face.copies.sort_by_key(|copy| copy.1));
            (sheets, ends, walls) = even_sheets(vertices, &patches, &junctions)?;
            pair(sheets.len(), &ends, |rest| by_winding(rest, &sheets)).map_err(|edge| {
                at_edge("parts of the mesh touch, and their faces are wound both ways", vertices, edge)
                    .with_help("make its normals consistent, and export it again")
            })?
        }
    };
    let mut is_pinched = vec![false; sheets.len()];
    for (_, ends) in &ends {
        let roots: Vec<usize> = ends.iter().map(|end| sets.root(end.sheet)).collect();
        roots.iter().for_each(|&root| is_pinched[root] |= roots.iter().filter(|&&it| it == root).count() > 2);
    }
    let groups = sets.groups().into_iter().filter(|group| !walls.contains_key(&group[0]));
    let shells = groups.filter_map(|group| {
        let is_pinched = is_pinched[sets.root(group[0])];
        let parts =
            group.into_iter().map(|at| (&patches[sheets[at].patch][..], &sheets[at], sets.find(at).1));
        shell_of(vertices, parts.collect(), is_pinched)
    });
    let wall = |(&sheet, &edge): (&usize, &Edge)| {
        let area = |face: &&Face| normal_of(corners_of(vertices, face.corners)).norm();
        Wall(greatest(&patches[sheets[sheet].patch], area).corners, edge)
    };
    Ok((shells.collect(), walls.iter().map(wall).collect()))
}

/// Sheets of which an even number meet at each junction, and the walls that were taken from the junctions for that.
fn even_sheets(
    vertices: &[Vec3],
    patches: &[Vec<Face>],
    junctions: &[Junction],
) -> Result<(Vec<Sheet>, Vec<Junction>, Walls)> {
    let mut junctions = junctions.to_vec();
    let sheets = sheets_of(vertices, patches, &mut junctions);
    let lone = junctions.iter().filter(|it| it.1.len() == 1).map(|it| it.0);
    if lone.clone().next().is_some() {
        let length = |&[from, to]: &Edge| (vertices[from as usize] - vertices[to as usize]).norm();
        return Err(not_closed(vertices, greatest(lone, length)));
    }
    budget::spend(junctions.iter().map(|it| it.1.len().pow(2)).sum())?;
    let walls = remove_walls(&sheets, &mut junctions);
    match junctions.iter().find(|it| it.1.len() % 2 == 1) {
        Some((edge, _)) => Err(branches(vertices, *edge)),
        None => Ok((sheets, junctions, walls)),
    }
}

/// The faces of each patch, all wound one way.
fn patches_of(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<(Vec<Vec<Face>>, Vec<Junction>)> {
    let mut sorted: Vec<([u32; 3], usize, bool)> = (triangles.iter().enumerate())
        .map(|(place, &[a, b, c])| {
            let mut corners = [a, b, c];
            corners.sort_unstable();
            (corners, place, (a < b) ^ (b < c) ^ (c < a))
        })
        .collect();
    sorted.sort_unstable();
    let copies: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
    let uses = half_edges(&copies.iter().map(|it| it[0].0).collect::<Vec<_>>())?;
    let (mut sets, edges) = (DisjointSets::new(copies.len()), || uses.chunk_by(|a, b| a.edge == b.edge));
    for uses in edges() {
        // Neighbours that are wound alike run opposite ways along their edge.
        if let [a, b] = uses
            && !sets.join_wound(a.triangle as usize, b.triangle as usize, a.is_forward == b.is_forward)
        {
            return Err(at_edge("the mesh has only one side, so it passes through itself", vertices, a.edge)
                .with_help("join its parts with a boolean union, and export it again"));
        }
    }
    let (mut patches, mut patch_of) = (Vec::new(), vec![0; copies.len()]);
    for group in sets.groups() {
        let face = |at: usize| {
            let is_flipped = sets.find(at).1;
            patch_of[at] = patches.len();
            let all = copies[at].iter().map(|&(_, place, is_reversed)| (place, is_reversed ^ is_flipped));
            Face { corners: reversed_if(is_flipped, copies[at][0].0), copies: all.collect() }
        };
        let faces = group.into_iter().map(face).collect();
        patches.push(faces);
    }
    let junctions = edges().filter(|uses| uses.len() != 2).map(|uses| {
        let [from, to] = uses[0].edge.map(|end| vertices[end as usize]);
        let along = (to - from).normalize();
        let zero = across(along)[0];
        let end = |it: &HalfEdge| {
            let (face, arm) = (it.triangle as usize, vertices[it.opposite as usize] - from);
            let angle = arm.dot(&along.cross(&zero)).atan2(arm.dot(&zero));
            End { sheet: patch_of[face], is_forward: it.is_forward ^ sets.find(face).1, angle }
        };
        (uses[0].edge, uses.iter().map(end).collect())
    });
    Ok((patches, junctions.collect()))
}

/// A patch that the file repeats, as it does the wall between two shells, has a sheet for each copy.
/// Turns the patches at each junction into their sheets, in the file's order.
fn sheets_of(vertices: &[Vec3], patches: &[Vec<Face>], junctions: &mut [Junction]) -> Vec<Sheet> {
    let copies: Vec<usize> =
        patches.iter().map(|faces| faces.iter().map(|it| it.copies.len()).min().unwrap_or(1)).collect();
    // Where all that hangs together is repeated, once is enough, unless the repeats close it.
    let (mut wholes, mut repeats) = (DisjointSets::new(patches.len()), vec![usize::MAX; patches.len()]);
    junctions.iter().for_each(|(_, ends)| ends.iter().for_each(|end| wholes.join(ends[0].sheet, end.sheet)));
    let lone = junctions.iter().filter(|it| it.1.len() == 1).map(|it| (it.1[0].sheet, 1));
    for (patch, count) in copies.iter().copied().enumerate().chain(lone) {
        let whole = wholes.root(patch);
        repeats[whole] = repeats[whole].min(count);
    }
    let (mut sheets, mut starts) = (Vec::new(), vec![0]);
    for (patch, faces) in patches.iter().enumerate() {
        let step = repeats[wholes.root(patch)];
        for copy in (0..copies[patch] / step).map(|count| count * step) {
            let (mut span, mut areas) = ([usize::MAX, 0], [0.0; 2]);
            for face in faces {
                let (place, is_reversed) = face.copies[copy];
                span = [span[0].min(place), span[1].max(place)];
                areas[usize::from(is_reversed)] += normal_of(corners_of(vertices, face.corners)).norm();
            }
            sheets.push(Sheet { patch, is_reversed: areas[1] > areas[0], span, area: areas[0] + areas[1] });
        }
        starts.push(sheets.len());
    }
    for (_, ends) in junctions {
        let of_patch =
            |&end: &End| (starts[end.sheet]..starts[end.sheet + 1]).map(move |sheet| End { sheet, ..end });
        *ends = ends.iter().flat_map(of_patch).collect();
        ends.iter_mut().for_each(|end| end.is_forward ^= sheets[end.sheet].is_reversed);
        ends.sort_by_key(|end| sheets[end.sheet].span);
    }
    sheets
}

/// Takes away, the smallest first, each sheet that is one too many at all its edges.
fn remove_walls(sheets: &[Sheet], junctions: &mut [Junction]) -> Walls {
    let mut borders = vec![Vec::new(); sheets.len()];
    for (at, (_, ends)) in junctions.iter().enumerate() {
        ends.iter().for_each(|end| borders[end.sheet].push(at));
    }
    let mut order: Vec<usize> = (0..sheets.len()).rev().filter(|&it| !borders[it].is_empty()).collect();
    sort_by_score(&mut order, &|&at| sheets[at].area);
    let mut walls = BTreeMap::new();
    for sheet in order {
        if borders[sheet].iter().map(|&at| junctions[at].1.len()).all(|count| count > 1 && count % 2 == 1) {
            borders[sheet].iter().for_each(|&at| junctions[at].1.retain(|end| end.sheet != sheet));
            walls.insert(sheet, junctions[borders[sheet][0]].0);
        }
    }
    walls
}

/// Joins the sheets at each junction two by two. The error is an edge where that fails, or leaves a shell with one side.
fn pair(
    count: usize,
    junctions: &[Junction],
    choose: impl Fn(Vec<End>) -> Option<Vec<[End; 2]>>,
) -> Result<DisjointSets, Edge> {
    let mut sets = DisjointSets::new(count);
    for (edge, ends) in junctions {
        // Those that already belong together are a pair.
        let mut rest: Vec<End> = Vec::new();
        for &end in ends {
            let mut run = |end: End| {
                let (root, is_flipped) = sets.find(end.sheet);
                (root, end.is_forward ^ is_flipped)
            };
            let partner = run(End { is_forward: !end.is_forward, ..end });
            match rest.iter().position(|&other| run(other) == partner) {
                Some(at) => _ = rest.remove(at),
                None => rest.push(end),
            }
        }
        let join = |[a, b]: [End; 2]| sets.join_wound(a.sheet, b.sheet, a.is_forward == b.is_forward);
        if !choose(rest).is_some_and(|pairs| pairs.into_iter().all(join)) {
            return Err(*edge);
        }
    }
    Ok(sets)
}

fn in_twos(ends: &[End]) -> Vec<[End; 2]> {
    ends.as_chunks().0.into()
}

/// Around the edge, faces that enter the material and faces that leave it match as brackets do.
fn by_winding(mut ends: Vec<End>, sheets: &[Sheet]) -> Option<Vec<[End; 2]>> {
    // Of faces that coincide within this angle, one leaves before the next enters.
    const TIE: f64 = 1e-3;
    let angle = |end: &End| (end.angle + if end.is_forward { -TIE } else { TIE }).rem_euclid(TAU);
    if 2 * ends.iter().filter(|end| end.is_forward).count() != ends.len() {
        // However they are wound, the two copies of a wall close two shells.
        let are_copies = |a: &End, b: &End| sheets[a.sheet].patch == sheets[b.sheet].patch;
        let (copies, others): (Vec<End>, Vec<End>) =
            ends.iter().partition(|a| ends.iter().filter(|b| are_copies(a, b)).count() > 1);
        return match (&copies[..], &others[..]) {
            (&[first, second], &[a, b]) => Some(vec![[a, first], [b, second]]),
            _ => (ends.len() == 2).then(|| in_twos(&ends)),
        };
    }
    ends.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
    let (mut pairs, mut entered, mut left) = (Vec::new(), Vec::new(), Vec::new());
    for end in ends {
        match entered.pop_if(|_| end.is_forward) {
            Some(other) => pairs.push([other, end]),
            None if end.is_forward => left.push(end),
            None => entered.push(end),
        }
    }
    pairs.extend(entered.into_iter().rev().zip(left).map(<[End; 2]>::from));
    Some(pairs)
}

/// Whether the shells that meet at each junction do so once, and follow each other in the file.
fn are_in_turn(sets: &mut DisjointSets, sheets: &[Sheet], junctions: &[Junction]) -> bool {
    let mut spans = vec![[usize::MAX, 0]; sheets.len()];
    for (at, sheet) in sheets.iter().enumerate() {
        let span = &mut spans[sets.root(at)];
        *span = [span[0].min(sheet.span[0]), span[1].max(sheet.span[1])];
    }
    junctions.iter().all(|(_, ends)| {
        let spans: Vec<[usize; 2]> = ends.iter().map(|end| spans[sets.root(end.sheet)]).collect();
        let mut pairs = spans.windows(2).enumerate();
        pairs.all(|(at, two)| if at % 2 == 0 { two[0] == two[1] } else { two[0][1] < two[1][0] })
    })
}

/// From sheets, each with its faces and whether it is to be flipped. `None` if it is flat.
fn shell_of(vertices: &[Vec3], parts: Vec<(&[Face], &Sheet, bool)>, is_pinched: bool) -> Option<Shell> {
    let (mut triangles, mut areas) = (Vec::new(), [0.0; 2]);
    for &(faces, sheet, is_flipped) in &parts {
        triangles.extend(faces.iter().map(|face| reversed_if(sheet.is_reversed ^ is_flipped, face.corners)));
        areas[usize::from(is_flipped)] += sheet.area;
    }
    let bounds = Bounds::of(triangles.iter().flat_map(|&it| corners_of(vertices, it)));
    let volume: f64 =
        triangles.iter().map(|&it| volume_under(corners_of(vertices, it).map(|at| at - bounds.low))).sum();
    triangles.iter_mut().for_each(|it| *it = reversed_if(volume < 0.0, *it));
    let is_two_sided = |face: &Face| face.copies.iter().any(|copy| copy.1 != face.copies[0].1);
    (volume.abs() > 1e-12 * (areas[0] + areas[1]) * bounds.size()).then(|| Shell {
        triangles,
        volume: volume.abs(),
        bounds,
        was_inward: (volume < 0.0) ^ (areas[1] > areas[0]),
        is_two_sided: parts.iter().flat_map(|part| part.0).all(is_two_sided),
        is_pinched,
    })
}
