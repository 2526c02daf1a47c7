//! The command line's grammar.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

/// Write physics in a script, and it runs like Rust. Without a command, opens the REPL.
#[derive(Parser)]
#[command(name = "sprung", version)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Clone, Subcommand)]
pub(super) enum Command {
    /// Run a scene's script, step its world to its duration, and print the final state
    Run(Box<RunArguments>),
    /// Run a scene under several methods or steps, and show their errors and costs side by side
    Compare(Box<CompareArguments>),
    /// Run a scene for each point of a grid of parameters, and write a row for each run
    Sweep(Box<SweepArguments>),
    /// Join the tables of a sweep's shards into one
    Join {
        /// The tables
        #[arg(required = true)]
        parts: Vec<PathBuf>,
        /// The whole table; standard output unless given
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Show a scene in the browser, as it runs, and run it again whenever its file changes
    View(ViewArguments),
    /// Explore interactively, in a scene if one is given
    Repl {
        /// A script, or example:NAME
        scene: Option<PathBuf>,
        /// Use at most this many threads; results don't depend on it
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroUsize>,
        #[command(flatten)]
        script: ScriptArguments,
    },
    /// Print the value of some code
    Eval {
        #[arg(allow_hyphen_values = true)]
        code: String,
        #[command(flatten)]
        script: ScriptArguments,
    },
    /// Set a scene up without stepping it, and say whether each closure compiles
    Check {
        /// A script, example:NAME, or - for standard input
        scene: PathBuf,
        #[command(flatten)]
        script: ScriptArguments,
    },
    /// Run scripts that check themselves, and count those that pass
    Test {
        /// Scripts, or folders of them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Run closures in the interpreter
        #[arg(long)]
        interpret: bool,
    },
    /// List the built-in scenes, or print one
    Examples { name: Option<String> },
    /// Print the script reference, or its entries for one name
    Reference { name: Option<String> },
    /// Print the script functions as a .d.rhai file, for editors
    Definitions,
    /// Print the completions of this command for a shell
    Completions { shell: clap_complete::Shell },
}

impl Default for Command {
    fn default() -> Self {
        Self::Repl { scene: None, threads: None, script: ScriptArguments::default() }
    }
}

#[derive(Clone, Default, Args)]
pub(super) struct ScriptArguments {
    /// Give `param("NAME", ..)` this value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub set: Vec<(String, String)>,
    /// Run closures in the interpreter
    #[arg(long)]
    pub interpret: bool,
}

#[derive(Clone, Args, Debug)]
pub(super) struct SettingArguments {
    /// The time at which to stop
    #[arg(long, value_name = "SECONDS", value_parser = number)]
    pub duration: Option<f64>,
    /// auto, rk4, velocity_verlet, backward_euler, dop853, radau, or another from `sprung eval "integrators()"`
    #[arg(long, value_name = "NAME")]
    pub integrator: Option<String>,
    /// The length of a fixed step, such as 0.001 or 1/240
    #[arg(long, value_name = "SECONDS", value_parser = number)]
    pub dt: Option<f64>,
    /// An adaptive method's relative tolerance
    #[arg(long, value_parser = number)]
    pub rtol: Option<f64>,
    /// An adaptive method's absolute tolerance
    #[arg(long, value_parser = number)]
    pub atol: Option<f64>,
    /// Frames a second
    #[arg(long, value_parser = number)]
    pub fps: Option<f64>,
    /// The seed of the random numbers
    #[arg(long)]
    pub seed: Option<i64>,
    /// A TOML file of settings, `out` and [params]; flags beat it, and it beats the script
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Clone, Args)]
#[command(allow_negative_numbers = true, args_override_self = true)]
pub(super) struct RunArguments {
    /// A script, example:NAME, or - for standard input
    pub scene: PathBuf,
    #[command(flatten)]
    pub settings: SettingArguments,
    /// Write frames (.csv, .json, .jsonl), the final state (.toml), a player (.html), glTF (.glb), plots (.svg, .png) or a film (.gif); - is standard output; may be repeated
    #[arg(long, value_name = "FILE")]
    pub out: Vec<PathBuf>,
    /// The format of `--out -`: csv (the default), or another ending
    #[arg(long)]
    pub format: Option<String>,
    /// Go on from a state file that this scene saved, and continue the tables that end with it
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Use at most this many threads; results don't depend on it
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Show only `print`, warnings and errors
    #[arg(long, short)]
    pub quiet: bool,
    #[command(flatten)]
    pub script: ScriptArguments,
}

#[derive(Clone, Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct CompareArguments {
    /// A script, example:NAME, or - for standard input
    pub scene: PathBuf,
    /// The methods
    #[arg(
        long,
        alias = "integrator",
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "euler,symplectic_euler,velocity_verlet,rk4,auto"
    )]
    pub integrators: Vec<String>,
    /// The steps of the fixed methods; the scene's and half of it unless given
    #[arg(long, value_name = "H1,H2", value_delimiter = ',', value_parser = number)]
    pub dt: Vec<f64>,
    /// The tolerances of the adaptive methods, each with an atol that follows the scene's scales
    #[arg(long, value_name = "R1,R2", value_delimiter = ',', value_parser = number)]
    pub rtol: Vec<f64>,
    /// The time at which to stop
    #[arg(long, value_name = "SECONDS", value_parser = number)]
    pub duration: Option<f64>,
    /// The reference run's tolerance: 1e-13, or 1e-7 from 100 bodies on
    #[arg(long, value_name = "RTOL", value_parser = number)]
    pub reference: Option<f64>,
    /// Plot the error against the work, as .svg or .png
    #[arg(long, value_name = "FILE")]
    pub out: Vec<PathBuf>,
    #[command(flatten)]
    pub script: ScriptArguments,
}

#[derive(Clone, Args)]
#[command(allow_negative_numbers = true, args_override_self = true)]
pub(super) struct SweepArguments {
    /// A script, example:NAME, or - for standard input
    pub scene: PathBuf,
    /// Vary a parameter or a setting over FROM:TO:COUNT, or over a list A,B,C; may be repeated, for a grid
    #[arg(long, required = true, value_name = "NAME=VALUES", value_parser = name_and_value)]
    pub vary: Vec<(String, String)>,
    /// The table, a .csv; if it holds rows of this sweep, only the rest are run. Standard output unless given
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Take only a share of the runs: I/N, counting from 0, or slurm for that of a job array
    #[arg(long, value_name = "I/N")]
    pub shard: Option<String>,
    /// Use this many threads, not one for each core; rows don't depend on it
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Show only `print`, warnings and errors
    #[arg(long, short)]
    pub quiet: bool,
    #[command(flatten)]
    pub settings: SettingArguments,
    #[command(flatten)]
    pub script: ScriptArguments,
}

#[derive(Clone, Args)]
pub(super) struct ViewArguments {
    /// A script, or example:NAME
    pub scene: PathBuf,
    /// The port on 127.0.0.1; any free one unless given
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub port: u16,
    /// Only print the address
    #[arg(long)]
    pub no_open: bool,
    #[command(flatten)]
    pub script: ScriptArguments,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .ok_or("write it as NAME=VALUE, such as k=10")?;
    Ok((name.trim().into(), value.trim().into()))
}

pub(super) fn number(text: &str) -> Result<f64, &'static str> {
    let parse =
        |part: &str| part.trim().parse::<f64>().map_err(|_| "write a number, such as 0.01, 1e-3 or 1/60");
    text.split_once('/').map_or_else(|| parse(text), |(above, below)| Ok(parse(above)? / parse(below)?))
}
