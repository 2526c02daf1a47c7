//! Runs scripts that nobody has checked. Each gets a small budget and one folder.

use std::time::Duration;

use sprung::{Budget, Embedding};

const SCRIPTS: [&str; 6] = [
    r#"world.particle(#{ vel: [1, 0] }); world.run(2); write_csv("x.csv", [#{ x: world.center_of_mass.x }]);"#,
    "loop { try { loop {} } catch {} }",
    r#"world.integrator = "rk4"; world.particle(); world.force(|p| -p.pos); world.run(1e6);"#,
    r#"let text = "x"; loop { text += text; }"#,
    "svd(identity(1500))",
    r#"world.save("../state.toml");"#,
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let budget =
        Budget::default().operations(5_000_000).steps(10_000).memory(128 << 20).time(Duration::from_secs(2));
    let sandbox = Embedding::new().budget(budget).folder(folder.path());
    for script in SCRIPTS {
        match sandbox.source(script) {
            Ok(scene) => println!("ran to t = {}", scene.world().time()),
            Err(error) => println!("{:?}: {}", error.kind(), error.message()),
        }
    }
    Ok(())
}
