//! Ordinary scripts at two sizes, whose times should differ eightfold: `cargo bench --bench scaling`.

use sprung::Embedding;

fn main() {
    sprung::limit_threads(std::num::NonZeroUsize::MIN);
    divan::main();
}

macro_rules! scripts {
    ($($name:ident: $script:literal)*) => {$(
        #[divan::bench(args = [2_000, 16_000], sample_count = 3)]
        fn $name(n: usize) {
            let bodies = "fn bodies(n) { linspace(0, n - 1, n).map(|x| world.particle(#{ pos: [x, 0] })) }";
            Embedding::trusted().source(&format!("{bodies} let n = {n}; {}", $script)).unwrap();
        }
    )*};
}

scripts! {
    index_bodies: "bodies(n); for i in 0..n { world.bodies[i % world.bodies.len()].pos.x += 1; }"
    remove_bodies: "bodies(n); while world.bodies.len() > 0 { world.remove(world.bodies[0]); }"
    look_up_names: "for i in 0..n { world.particle(#{ name: `p${i}` }); } for i in 0..n { world[`p${i}`].mass = 2; }"
    log_in_world: "bodies(1); world.data = #{ k: 1.0, log: [] }; world.force(|p| [world.data.k, 0]); world.on_step(|w| w.data.log.push(w.time)); world.step(n);"
    log_in_body: "let p = world.particle(#{ data: #{ k: 1.0, log: [] } }); world.force(|q| [p.data.k * q.data.k, 0]); world.on_step(|w| p.data.log.push(w.time)); world.step(n);"
    count_in_map: "world.data.seen = #{}; for i in 0..n { world.data.seen[`${i}`] = (world.data.seen.get(`${i}`) ?? 0) + 1; }"
    after_hooks: "bodies(1); for i in 0..n { world.after(i / 100, || ()); } world.run(n / 100);"
    every_hooks: "bodies(1); for i in 0..n { world.every(1 + i / n, || ()); } world.run(2.5);"
    hooks_that_remove: "for p in bodies(n) { world.after(0.01, || world.remove(p)); } world.run(0.02);"
    events: "for p in bodies(n) { world.when(|w| w.time - 0.015, #{ once: true }, || ()); } world.run(0.02);"
    probes: "for i in 0..n { world.probe(`p${i}`, || i); } world.run(0.02); for i in 0..n { world.recorded(`p${i}`); }"
    expired_forces: "world.every(0.01, |w| w.force(w.particle(#{ lifetime: 0.1 }), |p| -p.vel)); world.run(n / 400);"
    own_forces: "for p in bodies(n) { world.force(p, |q| world.bodies[0].pos - q.pos); p.vel.y = 1; } world.step();"
    animations: "for p in bodies(n) { world.animate(p, #{ pos: |t| [t, 0] }); } world.step();"
    springs: "let ps = bodies(n); let all = []; for i in 1..n { all.push(world.spring(ps[i - 1], ps[i], #{ k: 1 })); } for s in all { s.k = s.length; world.remove(s); }"
    variables: "for i in 0..n { let v = world.variable(0, || 1); v.value += 1; } world.step();"
}
