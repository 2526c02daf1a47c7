// A flock by Reynolds's three rules, in a sky that repeats. Each rule reads a sum over a bird's neighbours.
// Try: sprung view example:birds --set alignment=0.2
world.periodic = [40, 20, 40];
world.duration = 20;
world.fps = 25;
world.dt = 0.04;

let count = param("birds", 5000);
for i in 0..count {
    let heading = normalize(vec3(random_normal(), random_normal(), random_normal()));
    world.particle(#{ pos: [40 * random(), 20 * random(), 40 * random()], vel: 3 * heading, radius: 0.15, color: "midnightblue" });
}

// A neighbour counts for less the further off it is, so that no force jumps.
fn weight(a, b) { (1 - norm_squared(a.pos - b.pos) / 4) ** 2 }
let sight = #{ cutoff: 2 };
let seen = world.pair_sum(sight, |a, b| weight(a, b));
let offset = world.pair_sum(sight, |a, b| weight(a, b) * (b.pos - a.pos));
let slip = world.pair_sum(sight, |a, b| weight(a, b) * (b.vel - a.vel));

let alignment = param("alignment", 3.0);
world.force(|p| (2 * offset.of(p) + alignment * slip.of(p)) / (0.1 + seen.of(p)));
world.pair_force(#{ cutoff: 0.8 }, |a, b| 15 * (0.8 - distance(a.pos, b.pos)) * (a.pos - b.pos));
world.force(|p| (3 - norm(p.vel)) * p.vel);

world.probe("order", |w| norm(w.momentum) / (3 * count));
