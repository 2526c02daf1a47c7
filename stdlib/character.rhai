//! A character that walks, written on `cast`.

/// Moves a kinematic body by `displacement`, sliding along walls and up steps, with `#{step: 0.3, slope: 0.8, push: 0}`.
/// `slope` is the steepest ground that it climbs, in radians. Add a downward part to the displacement to keep it on the ground.
/// It shoves free bodies that are in its way by an impulse of `push` times the distance that they have blocked.
/// On ground that moves, it takes that velocity. It returns `#{grounded, ground}`, where `ground` is what it stands on, or `()`.
fn walk(world, body, displacement, given) {
    // The functions below take this as `this`, which is not copied.
    let it = options(given, #{ step: 0.3, slope: 0.8, push: 0 });
    let shape = body.shape;
    assert(body.kinematic && shape != (), "a character needs a `shape`, and `kinematic: true`");
    assert(it.step >= 0 && it.slope >= 0 && it.slope < PI / 2, "a character needs a `step` of 0 or more, and a `slope` below PI / 2");
    let weight = norm(world.gravity);
    let up = if weight > 0 { world.gravity / -weight } else { vec3(0, 1, 0) };
    // It keeps a `skin` from all that it meets, so that it catches on no seam.
    let skin = 0.01 * cbrt(shape.volume);
    it += #{ world: world, body: body, shape: shape, rot: body.rot, up: up, level: cos(it.slope), skin: skin };

    displacement = vec3(displacement);
    let rise = dot(displacement, up);
    let across = displacement - rise * up;
    let start = it.come_clear(body.pos);
    let pos = start;
    if norm(across) > 0 {
        let walked = it.slide(start, across);
        let climbs = walked.blocked && it.step > 0 && rise <= 0;
        pos = if climbs { it.step_up(start, across, walked.pos) } else { walked.pos };
    }
    let ground = if rise <= 0 { it.ground_below(pos, 2 * skin - rise) };
    if ground == () {
        pos = it.slide(pos, rise * up).pos;
        // Down a ramp or a stair, it keeps to the ground.
        if rise < 0 { ground = it.ground_below(pos, if it.ground_below(start, 2 * skin) == () { 2 * skin } else { it.step + skin }); }
    }
    if ground == () {
        body.pos = pos;
        return #{ grounded: false, ground: () };
    }
    let other = ground.other;
    body.pos = if rise < 0 && ground.distance > skin { pos - (ground.distance - skin) * up } else { pos };
    body.vel = if type_of(other) == "body" { velocity_on(other, pos, world.dt) } else { [0, 0, 0] };
    #{ grounded: true, ground: other }
}

/// Moves a kinematic body by `displacement`, sliding along walls and up steps, with the default options.
fn walk(world, body, displacement) {
    walk(world, body, displacement, #{})
}

/// Along the chord of a step's arc, since the tangent would lead it off a turntable.
private fn velocity_on(ground, pos, dt) {
    let turn = norm(ground.omega) * dt;
    if turn == 0 { return ground.vel; }
    let arm = pos - ground.pos;
    ground.vel + (rotation(ground.omega, turn) * arm - arm) / dt
}

private fn first_hit(pos, direction, reach) {
    this.world.cast(this.shape, pos, direction, #{ rot: this.rot, as_body: this.body, max: reach })
}

/// A platform or a door may have moved into it.
private fn come_clear(pos) {
    for tries in 1..30 {
        if this.world.overlapping(this.shape, pos, #{ rot: this.rot, as_body: this.body }).is_empty() { break; }
        pos += tries * this.skin * (this.first_hit(pos, -this.up, 0)?.normal ?? this.up);
    }
    pos
}

/// Whether it can stand where it has hit. On an edge the normal is that of its own foot, so a ray asks the face beyond.
private fn stands_on(hit) {
    let upward = dot(hit.normal, this.up);
    if upward >= this.level { return true; }
    if upward < 0.05 { return false; }
    let inward = normalize(upward * this.up - hit.normal);
    let face = this.world.ray(hit.point + this.skin * (this.up + 0.1 * inward), -this.up, #{ as_body: this.body, max: 2 * this.skin });
    face != () && face.distance > 0 && dot(face.normal, this.up) >= this.level
}

private fn ground_below(pos, reach) {
    let hit = this.first_hit(pos, -this.up, reach);
    if hit != () && this.stands_on(hit) { hit }
}

/// Goes as far as it can, and then along what it has met. It does not slide down ground, or up what is too steep.
private fn slide(pos, wanted) {
    let left = wanted;
    let blocked = false;
    let last;
    for turn in 0..4 {
        let length = norm(left);
        if length < 1e-6 * this.skin || (turn > 0 && dot(left, wanted) <= 0) { break; }
        let hit = this.first_hit(pos, left, length + this.skin);
        if hit == () { pos += left; break; }
        let gone = clamp((hit.distance - this.skin) / length, 0, 1) * left;
        pos += gone;
        left -= gone;
        let normal = hit.normal;
        let rise = dot(wanted, this.up) / norm(wanted);
        if rise < -0.5 && this.stands_on(hit) { break; }
        if abs(rise) < 0.5 && dot(normal, this.up) < this.level {
            let flat = normal - dot(normal, this.up) * this.up;
            if norm(flat) > 1e-6 { normal = normalize(flat); }
            blocked = true;
            if this.push > 0 && type_of(hit.other) == "body" { hit.other.apply_impulse(this.push * dot(left, normal) * normal); }
        }
        left -= dot(left, normal) * normal;
        // In a corner, it follows the line in which both faces meet.
        if last != () && dot(left, last) < 0 {
            let line = cross(normal, last);
            left = if norm(line) > 1e-6 { dot(left, line) / norm_squared(line) * line } else { 0 * left };
        }
        last = normal;
    }
    #{ pos: pos, blocked: blocked }
}

/// Up, across and down again. It gives `walked` unless that leads further, from ground to ground that is at most `step` higher.
private fn step_up(start, across, walked) {
    let skin = this.skin;
    let foot = this.ground_below(start, 2 * skin);
    if foot == () { return walked; }
    let ceiling = this.first_hit(start, this.up, this.step + 2 * skin);
    let lift = max((ceiling?.distance ?? this.step + 2 * skin) - skin, 0);
    this.push = 0;
    let over = this.slide(start + lift * this.up, across).pos;
    let ground = this.ground_below(over, lift + 2 * skin);
    if ground == () || dot(over - walked, across) <= 1e-3 * norm_squared(across) { return walked; }
    if dot(ground.point - foot.point, this.up) > this.step + skin / 10 { return walked; }
    over - max(ground.distance - skin, 0) * this.up
}
