// Get past the crates, ride the lift, and reach the flag. Edit this file while the game runs.
import "std/character" as character;

let speed = 4;
let jump = 5.5;
let shot = 150;
world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.plane(#{ friction: 0.6, color: "olive" });
world.body(#{ name: "ledge", shape: cuboid([5, 3, 2]), pos: [18.5, 1.5, 0], fixed: true, color: "gray" });
let hero = world.body(#{ name: "hero", shape: capsule(0.3, 1), pos: [0, 0.81, 0], kinematic: true, color: "gold" });

// The crates stay in the plane of the screen.
let flat = #{ pos: [false, false, true], rot: [true, true, false] };
for row in 0..4 {
    for column in 0..4 - row {
        let pos = [4 + 0.65 * (column + row / 2), 0.3 + 0.6 * row, 0];
        world.body(#{ shape: cuboid([0.6, 0.6, 0.6]), pos: pos, mass: 20, friction: 0.6, lock: flat, layer: "crates", color: "peru" });
    }
}

let lift = world.body(#{ name: "lift", shape: cuboid([2, 0.2, 2]), pos: [15, 0.1, 0], kinematic: true, color: "steelblue" });
world.every(3, |w| lift.vel.y = if lift.pos.y < 1.5 { 1 } else { -1 });

let flag = world.body(#{ name: "flag", shape: cuboid([0.4, 2, 2]), pos: [19, 4, 0], fixed: true, sensor: true, color: "limegreen" });
world.on_touch(|touch, w| if touch.a == flag && touch.b == hero && touch.begins { w.data.won = true; });

// The host sets `run`, `jump` and `fire`.
world.data = #{ run: 0, jump: false, fire: false, facing: 1, rise: 0, hits: 0, won: false };
world.on_step(|w| {
    let it = w.data;
    if it.run != 0 { it.facing = it.run; }
    it.rise += w.gravity.y * w.dt;
    let moved = character::walk(w, hero, vec3(speed * it.run, it.rise, 0) * w.dt, #{ push: 300 });
    if moved.grounded { it.rise = if it.jump { jump } else { 0 }; }
    if it.fire {
        let hit = w.ray(hero.pos, [it.facing, 0, 0], #{ layers: ["crates"], max: 10 });
        if hit != () {
            hit.other.apply_impulse([shot * it.facing, 0, 0], hit.point);
            it.hits += 1;
        }
    }
    w.data = it + #{ jump: false, fire: false };
});
