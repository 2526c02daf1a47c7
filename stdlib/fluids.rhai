//! Liquids by smoothed particle hydrodynamics (SPH), written on `pair_sum` and `wall_sum`.

/// Fills a box with weakly compressible liquid, a particle at the centre of each cell, from `#{origin: [0, 0, 0], size,
/// spacing, density: 1000, sound_speed, viscosity: 0.001, vel, color}`. `viscosity` is in Pa s, and `sound_speed` is
/// 10 √(2 g H) for a box of height H, unless given. Planes and shapes hold the liquid, and bodies float in it. It returns `particles`, and
/// `density`, which `density.of(p)` reads. In a planar world it is one layer, as thick as `size` or else `spacing`.
fn liquid(world, given) {
    let it = options(given, #{
        origin: [0, 0, 0], size: (), spacing: (), density: 1000, sound_speed: (), viscosity: 0.001, vel: (), color: ()
    });
    for key in ["spacing", "density", "viscosity"] {
        let is_number = type_of(it[key]) in ["i64", "f64"] && it[key] < INF;
        assert(is_number && (it[key] > 0 || key == "viscosity" && it[key] == 0), "a liquid needs a positive `" + key + "`");
    }
    assert(it.size != (), "a liquid needs a `size`");
    let size = vec3(it.size);
    let spacing = 1.0 * it.spacing;
    let dimensions = if world.planar { 2 } else { 3 };
    let counts = [0, 1, 2].map(|axis| if axis < dimensions { round(size[axis] / spacing) } else { 1 });
    assert(min(counts) >= 1, "each side of a liquid's `size` must be at least its `spacing`; for two dimensions, set `world.planar` first");
    assert(counts[0] * 1.0 * counts[1] * counts[2] <= 1e7, "a liquid has at most ten million particles: raise its `spacing`");

    let gravity = world.gravity;
    let sound_speed = it.sound_speed ?? 10 * sqrt(2 * sum([0, 1, 2].map(|axis| abs(gravity[axis] * size[axis]))));
    assert(sound_speed > 0, "without gravity, give the liquid a `sound_speed`: ten times its greatest speed");
    let volume = spacing ** 2 * if world.planar && size.z > 0 { size.z } else { spacing };
    let lattice = lattice_sums(dimensions);
    let crowding = shared_sums(world, spacing, volume, lattice);

    let viscosity = 1.0 * it.viscosity;
    let particle = #{ mass: it.density * volume, radius: spacing / 2, vel: it.vel, color: it.color, data: #{ viscosity: viscosity } };
    let particles = [];
    for k in 0..counts[2] {
        for j in 0..counts[1] {
            for i in 0..counts[0] {
                particle.pos = vec3(it.origin) + spacing * vec3(i + 0.5, j + 0.5, if world.planar { 0 } else { k + 0.5 });
                particles.push(world.particle(particle));
            }
        }
    }

    // A wall stands for liquid at rest, and so fills a share of each kernel: ½ at the wall, and at half a spacing what
    // the lattice has there. Summing ln(1 − share) counts a corner once.
    let reach = 0.5 * spacing / (1 - (2 * lattice.beyond / lattice.whole) ** (1 / 3));
    let walls = world.wall_sum(particles, #{ cutoff: reach }, |distance| ln(1 - (1 - max(distance, 0) / reach) ** 3 / 2));
    let own = 1 / lattice.whole;
    let compression = |p| own + crowding.of(p) + 1 - exp(walls.of(p));

    // The pressure is c² (ρ − ρ₀), and is never negative.
    let stiffness = 0.5 * sound_speed ** 2;
    world.potential(particles, |p| stiffness * p.mass * max(compression.call(p) - 1, 0) ** 2);

    // No slip: where the speed grows with the distance from a wall, the layers' drag adds up to μ ∂u/∂y.
    if viscosity > 0 {
        let layers = sum([0.5, 1.5].map(|layer| max(1 - layer * spacing / reach, 0) ** 2));
        let drag = viscosity * volume / (spacing * layers);
        world.wall_drag(particles, #{ cutoff: reach }, |distance| drag * (1 - distance / reach) ** 2 / max(distance, spacing / 2));
    }
    let density = 1.0 * it.density;
    #{ particles: particles, density: #{ of: |p| density * compression.call(p) } }
}

// How far a particle reaches, in spacings. That gives it 56 neighbours.
const SUPPORT = 2.4;

/// Wendland's kernel, of the distance over the support.
private fn kernel(q) {
    (1 - q) ** 4 * (1 + 4 * q)
}

/// Over the lattice around a particle: the sum of the kernel, the part of that `beyond` one side of the particle's own
/// layer, and the second `moment` along one axis of the weight (1 − q)³, to which −W′ / r is proportional.
private fn lattice_sums(dimensions) {
    let sums = #{ whole: 0.0, beyond: 0.0, moment: 0.0 };
    for x in -2..=2 {
        for y in -2..=2 {
            for z in if dimensions == 2 { 0..=0 } else { -2..=2 } {
                let q = min(norm(vec3(x, y, z)) / global::SUPPORT, 1);
                sums.whole += kernel(q);
                sums.beyond += if x > 0 { kernel(q) } else { 0 };
                sums.moment += x * x * (1 - q) ** 3;
            }
        }
    }
    sums
}

/// All the liquids of a world share one sum, the part of a particle's kernel that its neighbours fill, and one force of
/// viscosity. A body belongs to a liquid if it has `data.viscosity`.
private fn shared_sums(world, spacing, volume, lattice) {
    let known = world.data.get("liquid");
    if known != () && known.crowding in world.forces {
        assert(known.spacing == spacing && known.volume == volume, "the liquids of one world need the same `spacing`, and thickness");
        return known.crowding;
    }
    let support = global::SUPPORT * spacing;
    let scale = 1 / lattice.whole;
    let crowding = world.pair_sum(#{ cutoff: support }, |a, b| {
        if "viscosity" in b.data { scale * kernel(distance(a.pos, b.pos) * (1 / support)) } else { 0 }
    });
    // Morris's Laplacian of the velocity, with the harmonic mean of the two viscosities.
    let weight = 2 * volume / (spacing ** 2 * lattice.moment);
    world.pair_force(#{ cutoff: support }, |a, b| {
        let mu = [a, b].map(|p| p.data.get("viscosity") ?? 0.0);
        let mean = 2 * mu[0] * mu[1] / (mu[0] + mu[1] + 1e-300);
        weight * mean * (1 - distance(a.pos, b.pos) * (1 / support)) ** 3 * (b.vel - a.vel)
    });
    world.data.liquid = #{ crowding: crowding, spacing: spacing, volume: volume };
    crowding
}
