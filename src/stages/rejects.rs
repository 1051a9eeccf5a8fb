//! Counts the records that could not be read, and fails the job if they are too many.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::exec::Runner;

/// Records that could not be read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RejectCounts {
    pub count: u64,
    /// The number of records, readable or not.
    pub among: u64,
    /// The file, line and cause of the first.
    pub first: Option<String>,
}

impl RejectCounts {
    pub fn total<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            count: sum.count + part.count,
            among: sum.among + part.among,
            first: sum.first.or_else(|| part.first.clone()),
        })
    }

    /// Warns of rejected records. It is an error if they are over the budget, or nothing else was
    /// read.
    pub fn report(&self, sentences: u64, runner: &Runner) -> Result<()> {
        match &self.first {
            Some(first) if sentences == 0 => {
                Err(Error::Failed(format!("nothing in the input could be read: {first}")))
            }
            None if sentences == 0 => Err(Error::Failed("the input holds no text".into())),
            Some(first) if self.count > runner.reject_budget.allowed(self.among) => {
                Err(Error::Failed(format!(
                    "{} of the input's {} records cannot be read, which is more than --max-rejects allows. The first: {first}",
                    self.count, self.among
                )))
            }
            Some(first) => {
                runner.progress.warn(&format!(
                    "{} of the input's records were set aside. The first: {first}",
                    self.count
                ));
                Ok(())
            }
            None => Ok(()),
        }
    }
}
