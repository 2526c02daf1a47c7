import "gain" as gain;
const SCALE = 2;
private fn scaled(x) { global::SCALE * gain::FACTOR * x }
fn pull(k) { |p| -scaled(k) * p.pos }
fn wrapped(inner) { |p| 2 * inner.call(p) }
fn apply(f, x) { f.call(x) }
fn limited(x) { clamp(x, 0, 1) }
private fn shove(p) { [gain::FACTOR, 0] }
fn install(w) { w.force(shove) }
fn own_scaled() { scaled }
