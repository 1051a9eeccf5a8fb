//! The client side of a cluster: checks that a scheduler answers, and submits the tasks of `lexsub
//! run --cluster` or the queries of `lexsub sql --cluster` to it.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ballista_core::config::BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK;
use ballista_core::extension::{SessionConfigExt, SessionStateExt};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};

use super::address::SchedulerAddress;
use super::codec::LogicalCodec;
use super::failure;
use super::task_table::TaskTable;
use crate::error::{Error, Result};
use crate::exec::{BatchRequest, Cluster};
use crate::query;
use crate::util::progress::Progress;

/// How long the readiness check waits for a connection, and then for the reply.
const TIMEOUT: Duration = Duration::from_secs(10);
const ABANDON_CHECK: Duration = Duration::from_millis(200);

impl SchedulerAddress {
    /// Asks the scheduler's readiness endpoint whether it has an executor. Without one, Ballista
    /// would wait for ever and print nothing. A connection that fails gets a second try.
    fn has_executors(&self) -> std::io::Result<bool> {
        self.ask_if_ready().or_else(|_| self.ask_if_ready())
    }

    fn ask_if_ready(&self) -> std::io::Result<bool> {
        let mut stream = Err(std::io::ErrorKind::NotFound.into());
        for address in format!("{}:{}", self.host, self.port).to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
        }
        let mut stream = stream?;
        // The reply starts with `HTTP/1.x NNN`.
        let mut status = [0; 12];
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
        stream.read_exact(&mut status)?;
        match &status[9..] {
            b"200" => Ok(true),
            b"503" => Ok(false),
            _ => Err(std::io::Error::other("something else answers there")),
        }
    }

    fn unreachable(&self, cause: std::io::Error) -> Error {
        let cause = match cause.kind() {
            // This is how a read ends at its deadline.
            std::io::ErrorKind::WouldBlock => format!("no answer in {} s", TIMEOUT.as_secs()),
            _ => cause.to_string(),
        };
        Error::Cluster(format!("no scheduler at {self}: {cause}"))
    }

    /// Fails unless a scheduler answers, and warns if the scheduler has no executor yet.
    pub fn check_ready(&self, progress: &dyn Progress) -> Result<()> {
        if !self.has_executors().map_err(|cause| self.unreachable(cause))? {
            progress.warn(&format!(
                "waiting for an executor; `lexsub cluster executor --scheduler {self}` starts one"
            ));
        }
        Ok(())
    }

    /// Returns a session like `state` whose queries run on the cluster.
    pub fn session(&self, state: SessionState) -> Result<SessionState> {
        let config = state.config().clone().upgrade_for_ballista();
        let config = config
            .with_ballista_logical_extension_codec(Arc::new(LogicalCodec::default()))
            // The adaptive planner would estimate the size of a `GeneratedExec` from the few rows
            // that number its parts.
            .with_ballista_adaptive_query_planner(false)
            .set_usize(BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, 1);
        let state = SessionStateBuilder::new_from_existing(state).with_config(config).build();
        state
            .upgrade_for_ballista(format!("http://{}:{}", self.host, self.port))
            .map_err(Error::internal)
    }
}

/// Runs the batches of a job on a Ballista cluster, each as one Ballista job.
pub struct ClusterClient {
    address: SchedulerAddress,
    runtime: tokio::runtime::Runtime,
}

impl ClusterClient {
    pub fn connect(address: SchedulerAddress) -> Result<Self> {
        address.has_executors().map_err(|cause| address.unreachable(cause))?;
        Ok(Self { address, runtime: query::build_runtime(1)? })
    }
}

impl Cluster for ClusterClient {
    fn dispatch(
        &self,
        request: &BatchRequest,
        partitions: &[usize],
        is_abandoned: &AtomicBool,
        progress: &dyn Progress,
    ) -> Result<()> {
        self.address.check_ready(progress)?;
        let config = SessionConfig::new_with_ballista().with_ballista_job_name(&request.stage);
        let context = SessionContext::new_with_state(
            self.address.session(SessionStateBuilder::new().with_config(config).build())?,
        );
        let table = Arc::new(TaskTable { request: request.clone(), partitions: partitions.into() });
        let mut job = self.runtime.spawn(async move { context.read_table(table)?.collect().await });
        let outcome = loop {
            match self
                .runtime
                .block_on(async { tokio::time::timeout(ABANDON_CHECK, &mut job).await })
            {
                Ok(outcome) => break outcome.map_err(Error::internal)?,
                Err(_) if is_abandoned.load(Relaxed) => {
                    job.abort();
                    return Err(Error::Cluster("no task has finished for a long time; if one takes that long, raise LEXSUB_NETWORK_TIMEOUT".into()));
                }
                Err(_) => {}
            }
        };
        outcome.map(drop).map_err(|cause| match self.address.has_executors() {
            Ok(_) => failure::decode(&cause.strip_backtrace()),
            Err(cause) => self.address.unreachable(cause),
        })
    }
}
