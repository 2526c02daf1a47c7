//! A file or standard output, written as a stream. An earlier file stays until the new one is finished.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::earlier::{Earlier, Ends, Guard};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::files;

const BUFFER: usize = 1 << 16;
const CLOSED_PIPE: &str = "the reader of the output has gone";

/// Such a failure is the reader's choice, as with `| head`, and needs no message.
pub(crate) fn is_closed_pipe(error: &Error) -> bool {
    error.message() == CLOSED_PIPE
}

pub(super) struct Target {
    path: Option<PathBuf>,
    /// Opened by the first write.
    stream: Option<BufWriter<Box<dyn Write + Send>>>,
    /// What will replace an earlier file.
    draft: Option<NamedTempFile>,
    /// `None` if there was no file, so that only our own is replaced.
    earlier: Option<Earlier>,
}

impl Target {
    /// Checks that the path can be written, and leaves it as it is. `None` is standard output.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path.map(|path| (path, fs::metadata(path))) {
            Some((path, Ok(found))) if found.is_file() => drop(
                File::options().append(true).open(path).map_err(|cause| Error::io("write", path, cause))?,
            ),
            Some((_, Ok(found))) if !found.is_dir() => {}
            Some((path, _)) => drop(files::temporary_beside(path)?),
            None => {}
        }
        let earlier = path.filter(|path| files::is_replaced(path)).map(|_| Earlier::Frames);
        Ok(Self { path: path.map(PathBuf::from), stream: None, draft: None, earlier })
    }

    pub fn is_started(&self) -> bool {
        self.stream.is_some()
    }

    /// Those of the earlier file, if it has frames from before `time`.
    pub fn earlier_ends(&mut self, time: f64, frame_len: usize) -> Option<Ends> {
        let ends = Ends::read(self.earlier.and(self.path.as_ref())?, frame_len)?;
        if ends.has_nothing_before(time) {
            self.earlier = Some(Earlier::Repeated);
            return None;
        }
        Some(ends)
    }

    /// Starts with the first `len` bytes of the earlier file.
    pub fn continue_from(&mut self, len: u64) -> Result<()> {
        let earlier = File::open(self.path.clone().unwrap_or_default());
        let mut stream = BufWriter::with_capacity(BUFFER, self.start()?);
        let copied = earlier.and_then(|earlier| io::copy(&mut earlier.take(len), &mut stream));
        copied.map_err(|cause| self.failure(cause))?;
        (self.stream, self.earlier) = (Some(stream), Some(Earlier::Continued));
        Ok(())
    }

    /// Starts again, and gives what had been written.
    pub fn restart(&mut self) -> Result<impl Read + use<>> {
        let path = self.path.clone().unwrap_or_default();
        self.flush()?;
        let written = File::open(self.draft.as_ref().map_or(&*path, NamedTempFile::path));
        self.stream = None;
        written.map_err(|cause| self.failure(cause))
    }

    fn start(&mut self) -> Result<Box<dyn Write + Send>> {
        let Some(path) = &self.path else { return Ok(Box::new(io::stdout())) };
        if let Some(stream) = files::stream_at(path) {
            return stream.map_err(|cause| self.failure(cause));
        }
        self.draft = path.is_file().then(|| files::draft_of(path)).transpose()?;
        let file =
            self.draft.as_ref().map_or_else(|| File::create(path), |draft| draft.as_file().try_clone());
        Ok(Box::new(file.map_err(|cause| self.failure(cause))?))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.stream.is_none() {
            self.stream = Some(BufWriter::with_capacity(BUFFER, self.start()?));
        }
        let written = self.stream.as_mut().map_or(Ok(()), |stream| stream.write_all(bytes));
        written.map_err(|cause| self.failure(cause))
    }

    fn flush(&mut self) -> Result<()> {
        self.stream.as_mut().map_or(Ok(()), Write::flush).map_err(|cause| self.failure(cause))
    }

    pub fn finish(&mut self, guard: Guard) -> Result<()> {
        self.flush()?;
        self.stream = None;
        let Some((draft, path)) = self.draft.take().zip(self.path.as_ref()) else { return Ok(()) };
        let is_allowed = self.earlier.map_or(Ok(true), |earlier| guard(path, earlier))?;
        if is_allowed { files::replace(path, draft) } else { Ok(()) }
    }

    fn failure(&self, cause: io::Error) -> Error {
        if cause.kind() == io::ErrorKind::BrokenPipe {
            return Error::new(ErrorKind::Io, CLOSED_PIPE);
        }
        Error::io("write", self.path.as_deref().unwrap_or(Path::new("-")), cause)
    }
}
