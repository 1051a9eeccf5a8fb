//! `lexsub run --cluster`: the two ends of a job whose tasks run on a cluster.

use super::job_array::contribute;
use super::prepare::OpenJob;
use super::run::{RunSummary, run_as};
use crate::config::{JobConfig, JobPlan};
use crate::error::{Error, Result};
use crate::exec::{Cluster, Driver, RequestQueue, Role, RunSpec};
use crate::store::tasks::EarlyExit;
use crate::util::progress::Progress;

/// Runs `job` as its driver: the cluster does the tasks, and this process publishes them.
pub fn run_on(
    cluster: &dyn Cluster,
    job: &JobConfig,
    progress: &dyn Progress,
) -> Result<RunSummary> {
    let absolute = job.clone().with_absolute_paths()?;
    let driver = Driver::new(cluster, &absolute, progress);
    let summary = run_as(&absolute, Role::Driver(&driver), progress, &|runner, files, content| {
        driver.post(runner, files, content)
    })?;
    Ok(RunSummary { out: job.out.clone(), ..summary })
}

/// Takes part in a driver's run as an executor, until no more requests come.
pub fn join_run(spec: RunSpec, requests: &dyn RequestQueue, progress: &dyn Progress) -> Result<()> {
    let job = OpenJob::new(JobPlan::with_files(&spec.job, spec.sources)?)?;
    let runner = job.runner(Role::Executor(requests), progress)?;
    match contribute(job, &runner, Some(spec.content_hash)) {
        Ok(()) | Err(EarlyExit::ShareDone) => Ok(()),
        Err(EarlyExit::Failed(error)) => Err(error),
        // Another executor's task may not be visible here yet, so the driver should try again.
        Err(pending @ EarlyExit::Pending(_)) => {
            Err(Error::Cluster(pending.into_error().to_string()))
        }
    }
}
