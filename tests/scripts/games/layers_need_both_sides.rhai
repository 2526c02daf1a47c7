for method in ["auto", "rapier"] {
    for row in [
        [#{}, #{}, true],
        [#{ hits: ["balls"] }, #{ layer: "balls" }, true],
        [#{ hits: ["balls"] }, #{}, false],
        [#{ hits: ["default"] }, #{}, true],
        [#{ layer: "floors", hits: ["balls"] }, #{ layer: "balls", hits: ["walls"] }, false],
        [#{ layer: "floors" }, #{ hits: ["walls", "floors"] }, true],
        [#{}, #{ hits: [] }, false],
    ] {
        let w = new_world(#{ gravity: [0, -10, 0], integrator: method });
        w.plane(row[0]);
        let ball = w.body(#{ shape: sphere(0.5), pos: [0, 1, 0] } + row[1]);
        w.run(1);
        assert((ball.pos.y > 0) == row[2], `${method}: ${row}`);
        ball.hits = [];
        w.run(1);
        assert(ball.pos.y < 0);
    }
}
