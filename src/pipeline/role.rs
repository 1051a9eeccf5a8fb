//! What a process does about a batch of tasks, alone or as one of several.
//!
//! Every process of a job walks through the same code, and so meets the same batches in the same
//! order. All that they tell each other is a batch's number and a piece's place in it; the results
//! pass through the output folder.

use std::str::FromStr;

use super::stages::STAGES;
use crate::error::{Error, Result};
use crate::store::{Access, Stage, Tasks, Tenure, Workspace};
use crate::threads::{WAITING_THREADS, map_on_threads};

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Alone,
    /// A dry run, which stops at the first task that is not done.
    Preview,
    /// One of a job array. It does its share of one stage, and stops.
    Member(Stage, Portion),
    /// It publishes what a job array did.
    Finisher,
    /// It has a cluster do the tasks, and publishes them.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Driver(&'a dyn Delegate),
    /// It does the tasks that a driver asks for.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Follower(&'a dyn Requests),
}

/// How a driver gets pieces done.
pub trait Delegate: Sync {
    /// `collect` returns those of the given pieces that are still not done.
    fn delegate(
        &self,
        batch: Batch,
        pieces: Vec<usize>,
        collect: &(dyn Fn(&[usize]) -> Result<Vec<usize>> + Sync),
    ) -> Result<()>;
}

/// How a follower learns what to do.
pub trait Requests: Sync {
    /// Does the pieces that are asked for, on so many threads, until a later batch is.
    fn serve(
        &self,
        batch: Batch,
        threads: usize,
        work: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()>;
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cluster"), expect(dead_code))]
pub struct Batch {
    pub number: usize,
    pub stage: Stage,
}

/// One of so many equal shares, written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Portion {
    index: usize,
    count: usize,
}

impl Portion {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    fn of(self, pieces: usize) -> std::ops::Range<usize> {
        pieces * self.index / self.count..pieces * (self.index + 1) / self.count
    }
}

impl FromStr for Portion {
    type Err = String;

    /// N counts as 0, so that an array may be numbered from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
        match text.split_once('/').map(|(index, count)| (number(index), number(count))) {
            Some((Some(index), Some(count @ 1..))) if index <= count => {
                Ok(Self { index: index % count, count })
            }
            _ => Err("give I/N, as in 0/3, with I from 0 to N-1 or from 1 to N".into()),
        }
    }
}

impl Role<'_> {
    pub(super) fn tenure(self) -> Tenure {
        match self {
            Self::Alone | Self::Finisher | Self::Driver(_) => Tenure::Owner,
            Self::Preview => Tenure::Onlooker,
            Self::Member(..) => Tenure::Member,
            Self::Follower(_) => Tenure::Executor,
        }
    }

    pub(super) fn is_one_of_several(self) -> bool {
        !matches!(self, Self::Alone | Self::Preview)
    }

    /// Whether models are run in this process.
    pub(super) fn ranks(self) -> bool {
        !matches!(self, Self::Finisher | Self::Driver(_))
    }

    /// The results of `work` for all `pieces`, whoever did it. [`Error::Stopped`] if the process has
    /// no more to do.
    pub(super) fn perform<P: Sync, R: Send>(
        self,
        workspace: &Workspace,
        (batch, threads): (Batch, usize),
        pieces: &[P],
        work: impl Fn(&P, Tasks) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let with = |access, piece: &P| work(piece, Tasks { workspace, access });
        let all = |access, threads| map_on_threads(threads, pieces, |piece| with(access, piece));
        let order = |stage| STAGES.iter().position(|&other| other == stage);
        match self {
            Self::Alone => all(Access::Run, threads),
            Self::Preview => all(Access::Preview, threads),
            Self::Member(own, portion) if batch.stage == own => {
                map_on_threads(threads, &pieces[portion.of(pieces.len())], |piece| {
                    with(Access::Run, piece)
                })?;
                Err(Error::Stopped)
            }
            Self::Member(own, _) if order(batch.stage) > order(own) => Err(Error::Stopped),
            Self::Member(..) | Self::Finisher if order(batch.stage).is_some() => {
                all(Access::Collect, WAITING_THREADS).map_err(unfinished(batch.stage))
            }
            // The small steps have no array of their own. Each member starts at its own share of one,
            // and then finds most of the rest done.
            Self::Member(_, portion) => {
                map_on_threads(threads, &pieces[portion.of(pieces.len())], |piece| {
                    with(Access::Run, piece)
                })?;
                all(Access::Run, threads)
            }
            Self::Finisher => all(Access::Run, threads),
            Self::Driver(cluster) => drive(cluster, batch, pieces, with),
            Self::Follower(requests) => {
                let unknown =
                    || Error::Unusable("the executor sees other files than the run does".into());
                let work =
                    |at: usize| with(Access::Run, pieces.get(at).ok_or_else(unknown)?).map(drop);
                requests.serve(batch, threads, &work)?;
                all(Access::Collect, WAITING_THREADS)
            }
        }
    }
}

fn unfinished(stage: Stage) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Pending(_) => Error::Unusable(format!(
            "the stage {} is not finished; run all its shards first, with the same settings and input",
            stage.slug()
        )),
        error => error,
    }
}

fn drive<P: Sync, R: Send>(
    cluster: &dyn Delegate,
    batch: Batch,
    pieces: &[P],
    with: impl Fn(Access, &P) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results = std::sync::Mutex::new(pieces.iter().map(|_| None).collect::<Vec<_>>());
    let missing = |access, places: &[usize]| {
        let look = |&at: &usize| match with(access, &pieces[at]) {
            Err(Error::Pending(_)) => Ok(Some(at)),
            result => {
                crate::threads::lock(&results)[at] = Some(result?);
                Ok(None)
            }
        };
        Ok(map_on_threads(WAITING_THREADS, places, look)?.into_iter().flatten().collect::<Vec<_>>())
    };
    let pending = missing(Access::Reuse, &Vec::from_iter(0..pieces.len()))?;
    cluster.delegate(batch, pending, &|places| missing(Access::Collect, places))?;
    let results = std::mem::take(&mut *crate::threads::lock(&results));
    results.into_iter().map(|result| result.ok_or(Error::Pending(batch.stage.name))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_numbered_either_way_cover_every_piece_once() {
        for (first, pieces) in [(0, 1), (0, 7), (1, 2), (1, 9)] {
            let share = |index| format!("{index}/3").parse::<Portion>().unwrap().of(pieces);
            let mut taken: Vec<_> = (first..first + 3).flat_map(share).collect();
            taken.sort();
            assert_eq!(taken, Vec::from_iter(0..pieces));
        }
        assert!(["4/3", "0/0", "1", "-1/3"].iter().all(|text| text.parse::<Portion>().is_err()));
    }
}
