//! The `sprung` command.

fn main() -> std::process::ExitCode {
    sprung::cli::main()
}
