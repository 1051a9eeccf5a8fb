//! `lexsub cluster`: starts the scheduler or an executor of a cluster, which serves until it is
//! stopped.

use clap::Subcommand;

use crate::cli::options::CommonOptions;
use crate::cluster::{self, EXECUTOR_PORT, ExecutorSettings, SCHEDULER_PORT, SchedulerAddress};
use crate::error::Result;
use crate::exec::MachineSettings;
use crate::util::progress::{Meter, Progress, Silent, Unit};

#[derive(Subcommand)]
pub enum ClusterCommand {
    /// Hand out the tasks of runs and queries. It has no authentication
    #[command(after_help = "Example:\n  lexsub cluster scheduler --host 10.0.0.1")]
    Scheduler {
        /// The address to listen on
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
        #[arg(long, default_value_t = SCHEDULER_PORT)]
        port: u16,
        /// An executor that is silent for so long loses its tasks. A busy one calls every 5 seconds
        #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(7..))]
        executor_timeout: u64,
    },
    /// Do tasks for a scheduler, as many at once as there are threads. It has no authentication
    #[command(
        after_help = "Example:\n  lexsub cluster executor --scheduler df://10.0.0.1:50050 --host 10.0.0.2"
    )]
    Executor {
        #[arg(long, value_name = "URL", default_value = "df://127.0.0.1:50050")]
        scheduler: SchedulerAddress,
        /// The address to listen on, which runs and other executors must be able to reach
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
        /// 0 takes any that is free
        #[arg(long, default_value_t = EXECUTOR_PORT)]
        port: u16,
    },
}

impl ClusterCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        match self {
            Self::Scheduler { host, port, executor_timeout } => {
                cluster::run_scheduler(&host, port, executor_timeout, &common.progress())
            }
            Self::Executor { scheduler, host, port } => {
                let progress = Box::new(WithoutMeters(common.progress()));
                let machine = MachineSettings {
                    limits: common.limits(),
                    device: common.device.clone(),
                    progress,
                };
                cluster::run_executor(ExecutorSettings { scheduler, host, port, machine })
            }
        }
    }
}

/// Passes on messages but shows no progress bars. An executor sees only its own part of each stage,
/// so the bars are left to the process that drives the run.
struct WithoutMeters<P>(P);

impl<P: Progress> Progress for WithoutMeters<P> {
    fn note(&self, message: &str) {
        self.0.note(message);
    }

    fn warn(&self, message: &str) {
        self.0.warn(message);
    }

    fn stage(&self, _: &str, _: u64, _: Unit) -> Box<dyn Meter> {
        Box::new(Silent)
    }
}
