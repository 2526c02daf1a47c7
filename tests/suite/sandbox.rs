//! Runs the command in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

/// Waits for another process to bring something about.
pub fn wait_until(has_happened: impl Fn() -> bool) {
    for _ in (0..6000).take_while(|_| !has_happened()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(has_happened());
}

impl Ran {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.stderr.contains(words),
            "status {}: {}",
            self.status,
            self.stderr
        );
    }
}

pub fn in_project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_scene(text: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("scene.rhai", text);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sprung"));
        command
            .args(args)
            .current_dir(self.0.path())
            .env("SPRUNG_HISTORY", self.path("history"))
            .env("BROWSER", "true")
            .env("TERM", "xterm");
        command
    }

    /// Under a limit of the shell's `ulimit`. Going past one on files is then an error, not a signal.
    #[cfg(unix)]
    pub fn limited(&self, limit: &str, args: &[&str]) -> Ran {
        let mut shell = Command::new("sh");
        let line = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\"");
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_sprung")]).args(args).current_dir(self.0.path());
        shell.output().unwrap().into()
    }

    pub fn feed(&self, args: &[&str], input: &str) -> Ran {
        let mut child = self
            .command(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Arguments are split at spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.feed(&line.split(' ').collect::<Vec<_>>(), "")
    }
}
