//! One machine's share of a sweep.

use crate::error::{Error, Result};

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
    pub fn parse(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("slurm") {
            return Self::of_job_array();
        }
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

    fn of_job_array() -> Result<Self> {
        let [id, count, first, last, step] =
            ["ID", "COUNT", "MIN", "MAX", "STEP"].map(|part| slurm_number(&format!("ARRAY_TASK_{part}")));
        let (first, step) = (first.unwrap_or(0), step.unwrap_or(1).max(1));
        let by_ends = last.map(|last| last.saturating_sub(first) / step + 1);
        let (Some(id), Some(count)) = (id, count.or(by_ends)) else {
            return Err(Error::invalid(
                "`--shard slurm` needs SLURM_ARRAY_TASK_ID and SLURM_ARRAY_TASK_COUNT",
            )
            .with_help("submit it as a job array: `sbatch --array=0-7`"));
        };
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
