//! `sprung sweep` and `sprung join`.

use crate::sandbox::{Ran, Sandbox, wait_until};

const SPRING: &str = r#"
    let bob = world.particle(#{ pos: [1, 0], mass: param("m", 1) });
    world.spring(bob, [0, 0], #{ k: param("k", 1), rest: 0 });
    world.duration = 1;
    if param("k", 1) > 3 { world.probe("noise", || random()); }
    world.probe("x", || bob.pos.x);
    print("ran");
"#;
const SWEEP: &str = "sweep scene.rhai --vary k=1:4:4 --vary m=-1,0.5,2";

fn column(table: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let at = reader.headers().unwrap().iter().position(|found| found == name).unwrap();
    reader.records().map(|record| record.unwrap()[at].to_owned()).collect()
}

#[test]
fn each_run_gives_a_row_whatever_the_threads() {
    let sandbox = Sandbox::with_scene(SPRING);
    let table = sandbox.run(&format!("{SWEEP} --threads 1")).ok();
    sandbox.run(&format!("{SWEEP} --threads 5 --out table.csv")).fails(0, "4 of 12 runs failed");
    assert_eq!(table, sandbox.read("table.csv"));
    let [k, m, x, energy, status, message] =
        ["k", "m", "x", "energy", "status", "message"].map(|name| column(&table, name));
    assert_eq!(k.concat(), "111222333444");
    for run in 0..12 {
        let number = |cells: &[String]| cells[run].parse::<f64>().unwrap();
        if number(&m) < 0.0 {
            assert!(status[run] == "failed" && message[run].contains("mass") && x[run].is_empty());
        } else {
            assert!(
                (number(&x) - (number(&k) / number(&m)).sqrt().cos()).abs() < 1e-7 && status[run] == "ok"
            );
            assert!((number(&energy) - number(&k) / 2.0).abs() < 1e-6);
        }
    }
}

#[test]
fn settings_vectors_and_round_decimals_can_be_varied() {
    let sandbox = Sandbox::with_scene(
        r#"let p = world.particle(#{ vel: param("v", [0, 0]) }); world.probe("energy", || p.pos);"#,
    );
    let table = sandbox
        .run("sweep scene.rhai --vary duration=0.1:0.5:5 --vary v=[1,0],[2,0] --vary integrator=euler")
        .ok();
    assert_eq!(column(&table, "duration").join(" "), "0.1 0.1 0.2 0.2 0.3 0.3 0.4 0.4 0.5 0.5");
    assert!((column(&table, "energy_x")[5].parse::<f64>().unwrap() - 0.6).abs() < 1e-12);
}

#[test]
fn a_sweep_goes_on_from_any_cut_and_a_changed_one_keeps_the_old_table() {
    let sandbox = Sandbox::with_scene(&format!("import \"part\" as part; {SPRING}"));
    sandbox.write("part.rhai", "");
    let runs = || sandbox.run(&format!("{SWEEP} --out table.csv")).ok().matches("ran").count();
    assert_eq!(runs(), 8);
    let whole = sandbox.read("table.csv");
    // Without the end of the last line, or without the last three lines too.
    for (lines, due) in [(12, 1), (9, 3)] {
        let len: usize = whole.split_inclusive('\n').take(lines + 1).map(str::len).sum();
        sandbox.write("table.csv", &whole[..len - 2]);
        assert_eq!((runs(), sandbox.read("table.csv")), (due, whole.clone()));
    }
    sandbox.write("part.rhai", "fn changed() {}");
    assert_eq!((runs(), sandbox.read("table.csv.old")), (8, whole));
}

#[test]
fn a_killed_sweep_keeps_its_rows_and_a_second_writer_is_refused() {
    let pause = r#"if param("k", 1) == 3 { let name = "go.csv"; loop { try { read_csv(name); break; } catch { sleep(0.01); } } }"#;
    let (sandbox, line) = (
        Sandbox::with_scene(&format!("{pause} {SPRING}")),
        format!("{SWEEP} --out table.csv -q --threads 2"),
    );
    let mut child = sandbox
        .command(&line.split(' ').collect::<Vec<_>>())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| sandbox.path("table.csv").exists() && sandbox.read("table.csv").matches('\n').count() == 7);
    sandbox.run(&line).fails(1, "another sweep");
    child.kill().and_then(|()| child.wait()).unwrap();
    sandbox.write("go.csv", "a\n1\n");
    assert_eq!(sandbox.run(&line).ok(), "ran\n".repeat(4));
    assert_eq!(sandbox.read("table.csv"), sandbox.run(SWEEP).ok());
}

#[test]
fn shards_join_to_the_whole_table() {
    let sandbox = Sandbox::with_scene(SPRING);
    let slurm = |id: &str, last: &str| -> Ran {
        let array = [("ID", id), ("COUNT", "3"), ("MIN", "10"), ("MAX", last), ("STEP", "2")];
        let line = format!("{SWEEP} --shard slurm --out {id}.csv");
        let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
        command
            .envs(array.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value)))
            .output()
            .unwrap()
            .into()
    };
    sandbox.run(&format!("{SWEEP} --shard 0/3 --out 10.csv")).ok();
    slurm("12", "14").ok();
    sandbox.run("join 10.csv 12.csv").fails(1, "4 of the 12 runs are missing");
    slurm("14", "14").ok();
    assert_eq!(sandbox.run("join 14.csv 10.csv 12.csv").ok(), sandbox.run(SWEEP).ok());
    slurm("12", "40").fails(2, "not evenly numbered");
    sandbox.run(&format!("{SWEEP} --dt 0.1 --out other.csv")).ok();
    sandbox.run("join 10.csv other.csv").fails(1, "another sweep");
}

#[test]
fn wrong_usage_writes_nothing() {
    let sandbox = Sandbox::with_scene(SPRING);
    for (flags, words) in [
        ("--vary kk=1,2", "no `param` of the scene reads `kk`"),
        ("--vary k=1:10", "three parts"),
        ("--vary k=0:1:0.1", "counts the values"),
        ("--vary k=1:5:1", "both ends"),
        ("--vary k=1,,2", "empty"),
        ("--vary k=1:2:100000 --vary m=1:2:100000", "too many"),
        ("--vary k=1 --vary k=2", "twice"),
        ("--vary k=1 --set k=2", "both"),
        ("--vary k=1 --shard 3/3", "counts from 0"),
        ("--vary k=1 --out table.json", "CSV"),
    ] {
        sandbox.run(&format!("sweep scene.rhai --out table.csv {flags}")).fails(2, words);
    }
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn no_output_replaces_a_table_that_the_script_reads() {
    let sandbox = Sandbox::with_scene(r#"read_csv("data.csv"); param("k", 1);"#);
    sandbox.write("data.csv", "a\n1\n");
    for command in ["sweep scene.rhai --vary k=1,2", "run scene.rhai"] {
        sandbox.run(&format!("{command} --out data.csv")).fails(2, "destroy an input");
        assert_eq!(sandbox.read("data.csv"), "a\n1\n");
    }
}

#[test]
fn a_row_holds_its_runs_warning() {
    let flags = "--vary k=1,1e6 --integrator rk4 --duration 0.1";
    let table = Sandbox::with_scene(SPRING).run(&format!("sweep scene.rhai {flags}")).ok();
    let messages = column(&table, "message");
    assert!(messages[0].is_empty() && messages[1].contains("will blow up"), "{table}");
}

#[test]
fn a_retry_of_some_slurm_tasks_runs_only_their_shards() {
    let sandbox = Sandbox::with_scene(SPRING);
    let task = |id: u8, [first, last]: [u8; 2]| -> Ran {
        let array = [("ID", id), ("COUNT", last - first + 1), ("MIN", first), ("MAX", last), ("STEP", 1)];
        let line = format!("{SWEEP} --shard slurm --out {id}.csv");
        let variables = array.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value.to_string()));
        sandbox.command(&line.split(' ').collect::<Vec<_>>()).envs(variables).output().unwrap().into()
    };
    task(2, [2, 2]).fails(2, "--shard I/N");
    task(2, [0, 3]).ok();
    for retry in [[2, 2], [2, 3]] {
        sandbox.write("2.csv", sandbox.read("2.csv").split_inclusive('\n').take(2).collect::<String>());
        task(2, retry).ok();
        assert_eq!(column(&sandbox.read("2.csv"), "run"), ["2", "6", "10"]);
    }
}

#[test]
fn join_keeps_the_table_of_another_sweep() {
    let sandbox = Sandbox::with_scene(SPRING);
    sandbox.run("sweep scene.rhai --vary k=1,2 --out table.csv").ok();
    sandbox.run("sweep scene.rhai --vary k=3,4 --out part.csv").ok();
    let earlier = sandbox.read("table.csv");
    sandbox.run("join part.csv --out table.csv").fails(0, "kept as");
    assert_eq!(sandbox.run("join part.csv --out table.csv").stderr, "");
    assert_eq!(
        [sandbox.read("table.csv.old"), sandbox.read("table.csv")],
        [earlier, sandbox.read("part.csv")]
    );
}

#[test]
fn a_row_is_run_again_when_a_file_whose_name_it_works_out_has_changed() {
    let sandbox = Sandbox::with_scene(
        r#"let a = read_csv(`in${param("k", 1)}.csv`)[0].a; world.probe("a", || a); print("ran");"#,
    );
    let runs = || {
        sandbox.run("sweep scene.rhai --vary k=1,2 --duration 0 --out table.csv").ok().matches("ran").count()
    };
    sandbox.write("in1.csv", "a\n10\n");
    sandbox.write("in2.csv", "a\n20\n");
    assert_eq!([runs(), runs()], [2, 0]);
    sandbox.write("in2.csv", "a\n30\n");
    assert_eq!(runs(), 1);
    assert_eq!(column(&sandbox.read("table.csv"), "a"), ["10", "30"]);
    sandbox.run("join table.csv table.csv.old").fails(1, "another sweep");
}
