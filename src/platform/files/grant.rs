//! Which files a script may use.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub(crate) enum Grant {
    Nothing,
    Folder {
        root: PathBuf,
        may_write: bool,
    },
    Everything,
    /// Everything but to write these, which the command itself is writing.
    AllBut(Vec<PathBuf>),
}

fn denied(action: &str, path: &str, why: &str) -> Error {
    Error::new(ErrorKind::Denied, format!("cannot {action} `{path}`: {why}"))
}

impl Grant {
    pub fn all_but(outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::AllBut(outputs.into_iter().map(|path| super::identity(path.as_ref())).collect())
    }

    /// The same with its folder's real path, which must exist.
    pub fn resolved(&self) -> Result<Self> {
        let Self::Folder { root, may_write } = self else { return Ok(self.clone()) };
        let real = root.join(".").canonicalize().map_err(|cause| Error::io("grant", root, cause))?;
        if !real.is_dir() {
            return Err(Error::io("grant", root, "it is not a folder"));
        }
        Ok(Self::Folder { root: real, may_write: *may_write })
    }

    /// The file that a script in `folder` means. For one outside the granted folder, paths count from that.
    pub fn to_read(&self, folder: Option<&Path>, path: &str) -> Result<PathBuf> {
        match self {
            Self::Everything | Self::AllBut(_) => Ok(folder.unwrap_or(Path::new("")).join(path)),
            Self::Folder { root, .. } => {
                let own = folder.and_then(|folder| folder.join(".").canonicalize().ok());
                confined("read", root, &own.filter(|own| own.starts_with(root)).unwrap_or(root.clone()), path)
            }
            Self::Nothing => Err(no_access("read", path)),
        }
    }

    /// Paths count from the working folder, or from the granted one.
    pub fn to_write(&self, path: &str) -> Result<PathBuf> {
        match self {
            Self::AllBut(outputs) if outputs.contains(&super::identity(path.as_ref())) => {
                Err(denied("write", path, "`--out` writes that file too")
                    .with_help("give one of the two another name"))
            }
            Self::Everything | Self::AllBut(_) => Ok(path.into()),
            Self::Folder { root, may_write: true } => confined("write", root, root, path),
            Self::Folder { .. } => Err(denied("write", path, "this script may only read files")
                .with_help("the host can grant more, with `Embedding::folder`")),
            Self::Nothing => Err(no_access("write", path)),
        }
    }
}

fn no_access(action: &str, path: &str) -> Error {
    denied(action, path, "this script has no file access").with_help(
        match cfg!(all(target_family = "wasm", feature = "playground")) {
            true => "the playground has no files: run this scene with the `sprung` command",
            false => "the host can grant a folder, with `Embedding::folder`",
        },
    )
}

/// Links are followed as far as the path exists, and the rest may only lead down. The refusal does not tell what exists.
fn confined(action: &str, root: &Path, start: &Path, path: &str) -> Result<PathBuf> {
    const MAX_BYTES: usize = 4096;
    let whole = start.join(path);
    let existing = whole
        .ancestors()
        .filter(|_| path.len() <= MAX_BYTES)
        .find_map(|ancestor| Some((ancestor.canonicalize().ok()?, whole.strip_prefix(ancestor).ok()?)));
    let leads_down = |rest: &Path| rest.components().all(|part| matches!(part, Component::Normal(_)));
    match existing.filter(|(real, rest)| real.starts_with(root) && leads_down(rest)) {
        // A pipe would never answer.
        Some((real, _)) if !real.is_file() && !real.is_dir() => {
            Err(denied(action, path, "it is not a plain file"))
        }
        Some((real, rest)) => Ok(real.components().chain(rest.components()).collect()),
        None => Err(denied(action, path, "it lies outside the granted folder")
            .with_help("use a path within the folder, without `..` or links that lead out")),
    }
}
