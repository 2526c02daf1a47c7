//! Writing files whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The same for all spellings of one file, which need not exist yet.
pub(crate) fn identity(path: &Path) -> PathBuf {
    let in_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
}

/// An empty file beside `path`, which is deleted unless it is persisted.
pub(crate) fn temporary_beside(path: &Path) -> Result<NamedTempFile> {
    if path.is_dir() {
        return Err(Error::io("write", path, "it is a folder").with_help("give the path of a file"));
    }
    let folder = folder_of(path);
    let failed = |cause: io::Error| {
        // The cause's own text names the temporary file.
        let why = match cause.kind() {
            io::ErrorKind::NotFound => "there is no such folder".into(),
            kind => kind.to_string(),
        };
        Error::io("write", path, why)
            .with_help(format!("check that the folder `{}` exists and is writable", folder.display()))
    };
    // `File::create_new` gives the usual permissions; the default of `tempfile` is private.
    tempfile::Builder::new().prefix(".sprung-").make_in(folder, |name| File::create_new(name)).map_err(failed)
}

/// What a link leads to is replaced, not the link.
fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// An empty file that can [`replace`] the one at `path`.
pub(crate) fn draft_of(path: &Path) -> Result<NamedTempFile> {
    let draft = temporary_beside(&real(path))?;
    if let Ok(earlier) = fs::metadata(path) {
        let copied = draft.as_file().set_permissions(earlier.permissions());
        copied.map_err(|cause| Error::io("write", path, cause))?;
    }
    Ok(draft)
}

pub(crate) fn replace(path: &Path, draft: NamedTempFile) -> Result<()> {
    let replaced =
        draft.as_file().sync_all().and_then(|()| draft.persist(real(path)).map_err(|error| error.error));
    replaced.map(drop).map_err(|cause| Error::io("write", path, cause))
}

pub(crate) fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Keeps a file that is about to be replaced as `NAME.old`, or `.old2` and so on, and gives that path.
pub(crate) fn keep_copy(path: &Path) -> Result<PathBuf> {
    let endings = std::iter::once(".old".into()).chain((2u64..).map(|count| format!(".old{count}")));
    let mut names = endings.map(|ending| with_ending(path, &ending));
    let old = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    // A second name takes no room on the disk, but not every file system has them.
    let kept = fs::hard_link(real(path), &old).or_else(|_| fs::copy(path, &old).map(drop));
    kept.map_err(|cause| Error::io("write", &old, cause)).map(|()| old)
}

type Stream = Box<dyn Write + Send>;

/// Our standard output or error, if it has been redirected to this file.
#[cfg(unix)]
fn standard_stream(file: &Metadata) -> Option<Stream> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::fs::MetadataExt;
    let leads_there = |stream: BorrowedFd| {
        let found = stream.try_clone_to_owned().and_then(|stream| File::from(stream).metadata());
        found.is_ok_and(|found| (found.dev(), found.ino()) == (file.dev(), file.ino()))
    };
    if leads_there(io::stdout().as_fd()) {
        Some(Box::new(io::stdout()))
    } else {
        leads_there(io::stderr().as_fd()).then(|| Box::new(io::stderr()) as Stream)
    }
}

#[cfg(not(unix))]
fn standard_stream(_: &Metadata) -> Option<Stream> {
    None
}

/// A device, a pipe, or a file that the shell has opened for us must be added to, not replaced.
pub(crate) fn stream_at(path: &Path) -> Option<io::Result<Stream>> {
    let found = fs::metadata(path).ok().filter(|found| !found.is_dir())?;
    let is_open = ["/dev/fd", "/proc/self/fd"].iter().any(|folder| path.starts_with(folder));
    let append = || Ok(Box::new(File::options().append(true).open(path)?) as Stream);
    standard_stream(&found).map(Ok).or_else(|| (is_open || !found.is_file()).then(append))
}

/// Whether writing there takes the place of an earlier file.
pub(crate) fn is_replaced(path: &Path) -> bool {
    path.is_file() && stream_at(path).is_none()
}

/// Replaces `path` in one step, so that a failure leaves the earlier file as it was.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let failed = |cause| Error::io("write", path, cause);
    if let Some(stream) = stream_at(path) {
        let mut stream = stream.map_err(failed)?;
        return stream.write_all(bytes).and_then(|()| stream.flush()).map_err(failed);
    }
    let draft = draft_of(path)?;
    draft.as_file().write_all(bytes).map_err(failed)?;
    replace(path, draft)
}
