//! One machine's share of a sweep.

use std::collections::BTreeSet;

use crate::error::{Error, Result};

/// Begins the note that tells which shard a task of Slurm had.
pub(super) const TASK: &str = "task ";

/// Takes every `count`-th run, so that slow corners of the grid are spread over all.
#[derive(Clone, Copy)]
pub(super) struct Shard {
    pub index: usize,
    pub count: usize,
}

pub(super) fn slurm_number(name: &str) -> Option<usize> {
    std::env::var(format!("SLURM_{name}")).ok()?.trim().parse().ok()
}

impl Shard {
    /// With the note for its rows, if it needs one. `notes` are those of the rows that its table has already.
    pub fn choose(text: Option<&str>, notes: &BTreeSet<&str>) -> Result<(Self, Option<String>)> {
        match text {
            None => Ok((Self { index: 0, count: 1 }, None)),
            Some(text) if !text.eq_ignore_ascii_case("slurm") => Ok((Self::parse(text)?, None)),
            _ => {
                let task = format!("{TASK}{} ", slurm_number("ARRAY_TASK_ID").unwrap_or(0));
                let earlier = notes.iter().filter_map(|note| Self::parse(note.strip_prefix(&task)?).ok());
                let shard = Self::of_job_array(earlier.max_by_key(|shard| shard.count))?;
                Ok((shard, Some(format!("{task}{}/{}", shard.index, shard.count))))
            }
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let parts = text
            .split_once('/')
            .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        match parts {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err(Error::invalid(format!("there is no shard `{text}`")).with_help(
                "write I/N, where I counts from 0, so that four shards are 0/4 to 3/4; or write slurm",
            )),
        }
    }

    /// A smaller array than the one in which this task had its `earlier` shard is a retry.
    fn of_job_array(earlier: Option<Self>) -> Result<Self> {
        let [id, count, first, last, step] =
            ["ID", "COUNT", "MIN", "MAX", "STEP"].map(|part| slurm_number(&format!("ARRAY_TASK_{part}")));
        let (first, step) = (first.unwrap_or(0), step.unwrap_or(1).max(1));
        let by_ends = last.map(|last| last.saturating_sub(first) / step + 1);
        let (Some(id), Some(count)) = (id, count.or(by_ends)) else {
            let message = "`--shard slurm` needs SLURM_ARRAY_TASK_ID and SLURM_ARRAY_TASK_COUNT";
            return Err(Error::invalid(message).with_help("submit it as a job array: `sbatch --array=0-7`"));
        };
        if let Some(earlier) = earlier.filter(|earlier| count < earlier.count) {
            return Ok(earlier);
        }
        if count == 1 {
            return Err(Error::invalid(format!("task {id} is alone in its job array, and its table has no row to tell which shard it had"))
                .with_help("write `--shard I/N`, where I counts from 0; or submit the whole array, whose finished tasks end at once"));
        }
        match id.checked_sub(first).filter(|offset| offset % step == 0).map(|offset| offset / step) {
            Some(index) if index < count && by_ends.is_none_or(|all| all == count) => {
                Ok(Self { index, count })
            }
            _ => Err(Error::invalid(
                "the tasks of this job array are not evenly numbered, so they don't tell the shards",
            )
            .with_help("submit a whole range, or write `--shard $SLURM_ARRAY_TASK_ID/N`")),
        }
    }
}
