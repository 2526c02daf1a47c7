//! Pictures, without a browser. The player and glTF have their own tests, in `player/tests`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use resvg::{tiny_skia, usvg};

use crate::sandbox::{Sandbox, in_project};

const FALL: &str = r#"world.gravity = [0, -param("g", 10)]; world.duration = 0.6; world.particle(#{ radius: 0.5, color: "red" });"#;

fn assert_is_svg(text: &str) {
    usvg::Tree::from_str(text, &Default::default(), &Default::default()).unwrap();
}

#[test]
fn a_gif_shows_a_ball_that_falls_as_the_square_of_the_time() {
    let sandbox = Sandbox::with_scene(FALL);
    sandbox.run("run scene.rhai --out fall.gif").ok();
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(fs::File::open(sandbox.path("fall.gif")).unwrap()).unwrap();
    let (mut is_red, mut heights) = (vec![false; 480 * 360], Vec::new());
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        for (is_red, pixel) in is_red.iter_mut().zip(frame.buffer.chunks(4)).filter(|it| it.1[3] > 0) {
            *is_red = pixel[0].saturating_sub(pixel[1]) > 60;
        }
        let rows: Vec<usize> = (0..is_red.len()).filter(|&at| is_red[at]).map(|at| at / 480).collect();
        heights.push(rows.iter().sum::<usize>() as f64 / rows.len() as f64);
    }
    assert_eq!(heights.len(), 16);
    assert!(((heights[15] - heights[0]) / (heights[5] - heights[0]) - 9.0).abs() < 0.3, "{heights:?}");
}

#[test]
fn names_stay_text() {
    let name = r#""</text></script><b>&\x01@@animation@@""#;
    let sandbox = Sandbox::new();
    sandbox.write("a&b.rhai", format!("world.duration = 0.1; world.particle(#{{ name: {name}, vel: [1, 1] }}); world.probe({name}, || 1);"));
    sandbox.run("run a&b.rhai --out a.svg --out a.html --out a.png").ok();
    let (svg, html) = (sandbox.read("a.svg"), sandbox.read("a.html"));
    assert_is_svg(&svg);
    assert!(["&lt;b&gt;&amp;", "energy (J)", "time (s)", "x (m)"].iter().all(|words| svg.contains(words)));
    assert!(!svg.contains("<b>") && !html.contains("<b>") && html.contains("<title>a&amp;b</title>"));
    assert!(tiny_skia::Pixmap::load_png(sandbox.path("a.png")).unwrap().width() > 1000);
}

#[test]
fn any_scale_and_an_empty_world_give_every_picture() {
    for scene in [
        "",
        "world.particle(#{ pos: [1e-30, 0], vel: [0, 1e-29] });",
        "world.particle(#{ pos: [1e200, 3], vel: [0, 1e100, 1] }); world.plane(#{});",
    ] {
        let sandbox = Sandbox::with_scene(scene);
        sandbox.run("run scene.rhai --duration 0 --out a.gif").ok();
        sandbox.run("run scene.rhai --duration 0.1 --out a.html --out a.svg --out a.glb").ok();
        assert_is_svg(&sandbox.read("a.svg"));
        assert_eq!(sandbox.read("a.html").contains("is empty"), scene.is_empty());
    }
}

#[test]
fn a_long_recording_is_thinned_with_a_warning() {
    let ran = Sandbox::with_scene(FALL).run("run scene.rhai --duration 1 --fps 50000 --out a.html");
    assert!(
        ran.status == 0 && ran.stderr.contains("thinned to one frame in 4: 12501 frames"),
        "{}",
        ran.stderr
    );
}

#[test]
fn plot_takes_each_kind_of_thing_and_refuses_the_rest() {
    let sandbox = Sandbox::new();
    for (arguments, words) in [
        ("[1, 2], [[1, 2, 3], [4, 5, 6]]", "y[2]"),
        ("[1, 2, 3], [[1, 2, 3], [4, 5, 7]], #{ labels: [`low`, `high`], style: `both` }", "high"),
        ("[1e-300, 1e300], |x| vec3(1, x, 0), #{ log_x: true }", "1e100"),
        ("[5, 5, 5]", "index"),
        ("identity(3), #{ title: `Unit` }", "column"),
        ("solve_wave(#{ domain: [0, 8], speed: 1, duration: 1 })", "u"),
        ("{ world.probe(`clock`, |w| w.time); world.run(1); world.recorded(`clock`) }", "time (s)"),
    ] {
        sandbox.feed(&["eval", &format!("plot(`a.svg`, {arguments})")], "").ok();
        assert_is_svg(&sandbox.read("a.svg"));
        assert!(sandbox.read("a.svg").lines().any(|line| line == words), "{arguments}");
    }
    let decay = "solve_ode(|t, y| -y, 1, [0, 1], #{ times: linspace(0, 1, 5) })";
    sandbox.feed(&["eval", &format!("plot(`a.svg`, {decay}, #{{ style: `points` }})")], "").ok();
    assert_eq!(sandbox.read("a.svg").matches("<circle").count(), 5, "a dot for each of its times");
    for (arguments, words) in [
        ("`a.jpg`, [1]", ".svg"),
        ("`a.svg`, [1, 2], [1]", "do not match"),
        ("`a.svg`, []", "nothing to plot"),
        ("`a.svg`, |x| x", "linspace"),
    ] {
        sandbox.feed(&["eval", &format!("plot({arguments})")], "").fails(1, words);
    }
    sandbox
        .feed(&["eval", "plot(`a.svg`, [1, 0, 0 / 0], #{ log_y: true })"], "")
        .fails(0, "leaves out 2 points");
    sandbox.run("compare example:spiral --integrators euler,rk4 --out work.svg").ok();
    assert!(sandbox.read("work.svg").contains("rk4"));
}

#[test]
fn the_repl_plots_and_views_the_run_ahead_and_goes_back() {
    let shown = Sandbox::with_scene(FALL)
        .feed(&["repl", "scene.rhai"], ":plot world.bodies[0].vel.y\n:view\nworld.time\n")
        .ok();
    assert!(shown.contains("-6.3 ┤") && shown.contains("time (s)") && shown.ends_with("\n0.0\n"), "{shown}");
    let page = shown.lines().find_map(|line| line.strip_prefix("wrote ")).unwrap();
    assert!(fs::read_to_string(page).unwrap().contains("<canvas"));
    fs::remove_file(page).unwrap();
}

#[test]
fn a_parameter_keeps_to_its_range_and_its_choices() {
    let sandbox = Sandbox::with_scene(
        r#"print(param("k", 2.0, #{ min: 1, max: 3 }) * param("n", 1, #{ choices: [1, 10] }));"#,
    );
    assert!(sandbox.run("run scene.rhai --set k=3 --set n=10.0").ok().starts_with("30"));
    sandbox.run("run scene.rhai --set k=3.5").fails(1, "from 1 to 3");
    sandbox.run("run scene.rhai --set n=2").fails(1, "one of 1, 10");
}

#[test]
fn units_label_a_plot_and_are_saved_with_the_camera() {
    let scene = r#"world.units.length = "<AU>"; world.units.time = ""; world.camera = #{ up: [0, 0, 1] };"#;
    let sandbox = Sandbox::with_scene(&format!("{FALL}; {scene}"));
    sandbox.run("run scene.rhai --out a.svg --out a.toml").ok();
    let svg = sandbox.read("a.svg");
    assert!(svg.contains("(&lt;AU&gt;)") && !svg.contains("(s)") && !svg.contains("(J)"));
    let mut world = sprung::World::new();
    world.set_units(sprung::Units { mass: "t".into(), ..Default::default() }).unwrap();
    world.set_camera(sprung::Camera { up: Some(sprung::Vec3::z()), ..Default::default() }).unwrap();
    let mut restored = sprung::World::new();
    restored.restore_bytes(&world.to_bytes().unwrap()).unwrap();
    assert_eq!((restored.units(), restored.camera()), (world.units(), world.camera()));
    for (code, words) in [
        ("world.camera = #{ from: [1, 2], to: [1, 2] }", "same point"),
        ("world.camera = #{ up: [0, 0] }", "no direction"),
        ("world.camera = #{ form: [1, 0] }", "`from`"),
        ("world.units = #{ time: 1 }", "strings"),
        ("show(1)", "a field"),
    ] {
        sandbox.feed(&["eval", code], "").fails(1, words);
    }
}

#[test]
fn the_live_view_serves_only_its_own_page() {
    let sandbox = Sandbox::with_scene(FALL);
    let mut server =
        sandbox.command(&["view", "scene.rhai", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (host, token) = (line.split('/').nth(2).unwrap(), line.split('/').nth(3).unwrap());
    let status = |request: &str, fields: &str| {
        let (mut stream, mut response) = (TcpStream::connect(host).ok()?, [0; 12]);
        // The server may answer before it has read all.
        _ = stream.write_all(format!("{request} HTTP/1.1\r\n{fields}\r\n\r\n").as_bytes());
        stream.read_exact(&mut response).ok().map(|()| String::from_utf8_lossy(&response[9..]).into_owned())
    };
    let (own, page) = (format!("Host: {host}"), format!("GET /{token}/"));
    let upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    let cases = [
        ("GET /".into(), own.clone(), "403"),
        ("GET /socket".into(), format!("{own}\r\n{upgrade}"), "403"),
        (format!("GET /{}/", "0".repeat(32)), own.clone(), "403"),
        (format!("{page}scene.rhai"), own.clone(), "404"),
        (format!("{page}../scene.rhai"), own.clone(), "404"),
        (page.clone(), "Host: other.example".into(), "403"),
        (format!("{page}socket"), format!("{own}\r\n{upgrade}\r\nOrigin: http://other.example"), "403"),
        (format!("{page}socket"), format!("{own}\r\n{upgrade}\r\nOrigin: null"), "403"),
        (format!("POST /{token}/"), format!("{own}\r\nContent-Length: {}", 1u64 << 60), "405"),
        (page.clone(), format!("{own}{}", "\r\nA: b".repeat(1000)), "431"),
        (format!("{page}{}", "a".repeat(70_000)), own.clone(), "414"),
        (format!("{page}socket"), format!("{own}\r\n{upgrade}\r\nOrigin: http://{host}"), "101"),
        (page, own.clone(), "200"),
    ];
    let found = cases.each_ref().map(|(request, fields, _)| status(request, fields).unwrap_or_default());
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32);
    assert_eq!(found, cases.map(|case| case.2));
}

#[test]
fn the_gallery_has_every_example() {
    let gallery = fs::read_to_string(in_project("docs/gallery.md")).unwrap();
    for scene in fs::read_dir(in_project("scripts")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = scene.file_stem().unwrap().to_string_lossy();
        assert!(
            gallery.contains(&format!("example:{name}"))
                && fs::exists(in_project(&format!("docs/pictures/{name}.png"))).unwrap(),
            "{name}"
        );
    }
}
