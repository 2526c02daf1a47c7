// After an edit, a joint comes back to the way that it was made, and not to half a turn from that.
for angle in [1.2, 2.4, 3.1] {
    for kind in ["weld", "hinge"] {
        let w = new_world();
        let a = w.body(#{ shape: sphere(0.1), fixed: true });
        let b = w.body(#{ shape: sphere(0.1), pos: [1, 0, 0] });
        if kind == "weld" { w.weld(a, b); } else { w.hinge(a, b, #{ axis: [1, 0, 0], point: [0.5, 0, 0] }); }
        a.rot = rotation([0, 0, 1], angle);
        w.run(0.1);
        assert_close([a.to_local(b.pos), b.rot * vec3(1, 0, 0)], [vec3(1, 0, 0), a.rot * vec3(1, 0, 0)], 1e-6);
    }
}
