//! A file or standard output, written as a stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

const CLOSED_PIPE: &str = "the reader of the output has gone";

/// Such a failure is the reader's choice, as with `| head`, and needs no message.
pub(crate) fn is_closed_pipe(error: &Error) -> bool {
    error.message() == CLOSED_PIPE
}

pub(super) struct Target {
    path: Option<PathBuf>,
    /// Opened by the first write.
    stream: Option<BufWriter<Box<dyn Write + Send>>>,
}

impl Target {
    /// Checks that the path can be written, and leaves it as it is. `None` is standard output.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path.map(|path| (path, fs::metadata(path))) {
            Some((path, Ok(found))) if found.is_file() => drop(
                File::options().append(true).open(path).map_err(|cause| Error::io("write", path, cause))?,
            ),
            Some((_, Ok(found))) if !found.is_dir() => {}
            Some((path, _)) => drop(crate::files::temporary_beside(path)?),
            None => {}
        }
        Ok(Self { path: path.map(PathBuf::from), stream: None })
    }

    pub fn is_started(&self) -> bool {
        self.stream.is_some()
    }

    /// Goes on at the end of a file that has been replaced.
    pub fn reopen(&mut self, path: &Path) -> Result<()> {
        let file = File::options().append(true).open(path).map_err(|cause| self.failure(cause))?;
        self.stream = Some(BufWriter::new(Box::new(file)));
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let stream = match (&mut self.stream, &self.path) {
            (Some(stream), _) => Ok(stream),
            (unopened, Some(path)) => File::create(path)
                .map(|file| unopened.insert(BufWriter::with_capacity(1 << 16, Box::new(file)))),
            (unopened, None) => {
                Ok(unopened.insert(BufWriter::with_capacity(1 << 16, Box::new(io::stdout()))))
            }
        };
        stream.and_then(|stream| stream.write_all(bytes)).map_err(|cause| self.failure(cause))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stream.as_mut().map_or(Ok(()), Write::flush).map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: io::Error) -> Error {
        if cause.kind() == io::ErrorKind::BrokenPipe {
            return Error::new(ErrorKind::Io, CLOSED_PIPE);
        }
        Error::io("write", self.path.as_deref().unwrap_or(Path::new("-")), cause)
    }
}
