//! Closures `|u| ..` that go from 0 to 1 as u does, for `curve.retime(.., [0, 1])`. Those named `in` start
//! slowly, those named `out` end slowly, and `in_out` does both.

/// `linear` has a steady speed. `smoothstep` has zero speed at both ends, and `smootherstep` zero acceleration too.
fn linear() { |u| u }
fn smoothstep() { |u| u * u * (3 - 2 * u) }
fn smootherstep() { |u| u ** 3 * (10 + u * (6 * u - 15)) }

/// Speeds up evenly until `from`, keeps its speed, and slows down evenly after `to`.
fn ramp(from, to) {
    assert(0 < from && from <= to && to < 1, "a ramp needs 0 < from <= to < 1");
    let speed = 2 / (1 + to - from);
    |u| if u < from {
        speed * u * u / (2 * from)
    } else if u < to {
        speed * (u - from / 2)
    } else {
        1 - speed * (1 - u) ** 2 / (2 * (1 - to))
    }
}

/// Makes the `out` and the `in_out` form of any easing that starts slowly.
fn out(ease) { |u| 1 - ease.call(1 - u) }
fn in_out(ease) { |u| if u < 0.5 { ease.call(2 * u) / 2 } else { 1 - ease.call(2 - 2 * u) / 2 } }

/// Easings by the powers u², u³, u⁴ and u⁵.
fn in_quad() { |u| u ** 2 }
fn out_quad() { out(in_quad()) }
fn in_out_quad() { in_out(in_quad()) }
fn in_cubic() { |u| u ** 3 }
fn out_cubic() { out(in_cubic()) }
fn in_out_cubic() { in_out(in_cubic()) }
fn in_quart() { |u| u ** 4 }
fn out_quart() { out(in_quart()) }
fn in_out_quart() { in_out(in_quart()) }
fn in_quint() { |u| u ** 5 }
fn out_quint() { out(in_quint()) }
fn in_out_quint() { in_out(in_quint()) }

/// `sine` is a quarter of a sine wave. `expo` doubles its speed in each tenth of u. `circ` is a quarter of a circle, whose speed is infinite at its fast end.
fn in_sine() { |u| 1 - cos(PI / 2 * u) }
fn out_sine() { out(in_sine()) }
fn in_out_sine() { in_out(in_sine()) }
fn in_expo() { |u| (2 ** (10 * u) - 1) / 1023 }
fn out_expo() { out(in_expo()) }
fn in_out_expo() { in_out(in_expo()) }
fn in_circ() { |u| 1 - sqrt(1 - u * u) }
fn out_circ() { out(in_circ()) }
fn in_out_circ() { in_out(in_circ()) }

/// `back` overshoots once, by a tenth, and `elastic` oscillates like a spring. The curve needs `outside: "extend"` to follow them past its ends.
fn in_back() { |u| u * u * (u + 1.70158 * (u - 1)) }
fn out_back() { out(in_back()) }
fn in_out_back() { in_out(in_back()) }
fn in_elastic() { |u| (2 ** (10 * u) - 1) / 1023 * cos(TAU * (1 - u) / 0.3) }
fn out_elastic() { out(in_elastic()) }
fn in_out_elastic() { in_out(in_elastic()) }

/// `out_bounce` moves like a ball that lands at 1 and bounces three times, halving its speed each time.
fn in_bounce() { out(out_bounce()) }
fn out_bounce() {
    |u| {
        let t = 2.75 * u;
        let flight = if t < 1 { [-1, 1] } else if t < 2 { [1, 2] } else if t < 2.5 { [2, 2.5] } else { [2.5, 2.75] };
        1 + (t - flight[0]) * (t - flight[1])
    }
}
fn in_out_bounce() { in_out(in_bounce()) }
