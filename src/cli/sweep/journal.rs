//! Keeps a sweep's table on disk, row by row, so that a kill loses only the runs that were under way.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::inputs;
use super::table::{Row, Table};
use crate::cli::recorder::keep_earlier;
use crate::error::{Error, Result, Warning};
use crate::platform::files::{self, with_ending};

pub(super) struct Journal {
    pub table: Table,
    /// `None` for standard output.
    path: Option<PathBuf>,
    /// Opened by the first row.
    end: Option<File>,
    /// An earlier file with rows that are not of this sweep, which must be kept before the first row.
    is_in_the_way: bool,
    lock: Option<(PathBuf, File)>,
}

impl Journal {
    pub fn open(path: Option<&Path>, stamp: String) -> Result<Self> {
        let (table, own_path) = (Table::new(stamp), path.map(PathBuf::from));
        let mut journal = Self { table, path: own_path, end: None, is_in_the_way: false, lock: None };
        let Some(path) = path else { return Ok(journal) };
        files::temporary_beside(path)?;
        let lock_path = with_ending(path, ".lock");
        let lock = File::create(&lock_path).map_err(|cause| Error::io("write", &lock_path, cause))?;
        // Some shared file systems have no locks, which is no reason to stop.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::io("write", path, "another sweep is writing it")
                .with_help("give each shard a table of its own"));
        }
        journal.lock = Some((lock_path, lock));
        if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0) {
            match Table::read(path)?.filter(|earlier| earlier.stamp == journal.table.stamp) {
                Some(earlier) => {
                    let changed = earlier.notes().into_iter().filter(|note| inputs::has_changed(note));
                    let stale: HashSet<String> = changed.map(String::from).collect();
                    for (run, row) in earlier.rows {
                        if !row.notes.iter().any(|note| stale.contains(note)) {
                            journal.table.insert(run, row);
                        }
                    }
                    journal.is_in_the_way = !stale.is_empty();
                }
                None => journal.is_in_the_way = true,
            }
        }
        Ok(journal)
    }

    pub fn add(&mut self, run: usize, row: Row) -> Result<Option<Warning>> {
        let has_new_columns = self.table.insert(run, row);
        let Some(path) = self.path.clone() else { return Ok(None) };
        let failed = |cause| Error::io("write", &path, cause);
        if let Some(end) = self.end.as_mut().filter(|_| !has_new_columns) {
            return end.write_all(&self.table.line(run)?).map(|()| None).map_err(failed);
        }
        let warning = self.rewrite()?;
        self.end = Some(File::options().append(true).open(&path).map_err(failed)?);
        Ok(warning)
    }

    /// In the order of the runs.
    pub fn rewrite(&mut self) -> Result<Option<Warning>> {
        let Some(path) = self.path.as_ref().filter(|_| !self.table.rows.is_empty()) else { return Ok(None) };
        // Windows does not let an open file be replaced.
        self.end = None;
        let keep = || keep_earlier(path, "was not of this script, its inputs, this grid and these flags");
        let warning = self.is_in_the_way.then(keep).transpose()?;
        self.is_in_the_way = false;
        files::write_atomically(path, &self.table.to_bytes()?).map(|()| warning)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.lock.iter().for_each(|(path, _)| _ = fs::remove_file(path));
    }
}
