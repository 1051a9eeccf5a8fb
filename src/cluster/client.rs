//! Talks to a scheduler.

use std::fmt;
use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use ballista_core::config::BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK;
use ballista_core::extension::{SessionConfigExt, SessionStateExt};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};

use super::codec::LogicalCodec;
use super::failure;
use super::pieces::Pieces;
use super::servers::SCHEDULER_PORT;
use crate::error::{Error, Result};
use crate::exec::{BatchRequest, Cluster};
use crate::query;
use crate::util::progress::Progress;

const PATIENCE: Duration = Duration::from_secs(10);

/// `df://host:port`
#[derive(Clone, Debug)]
pub struct Address {
    pub(super) host: String,
    pub(super) port: u16,
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = url::Url::parse(text).ok().filter(|url| url.scheme() == "df");
        let address = url.and_then(|url| {
            Some(Self { host: url.host_str()?.into(), port: url.port().unwrap_or(SCHEDULER_PORT) })
        });
        address.ok_or_else(|| "a scheduler's address is df://HOST:PORT".into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "df://{}:{}", self.host, self.port)
    }
}

impl Address {
    /// Ballista would wait for an executor for ever, without a word.
    fn has_executors(&self) -> std::io::Result<bool> {
        let mut stream = Err(std::io::ErrorKind::NotFound.into());
        for address in format!("{}:{}", self.host, self.port).to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
        }
        let (mut stream, mut status) = (stream?, [0; 12]);
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
        stream.read_exact(&mut status)?;
        match &status[9..] {
            b"200" => Ok(true),
            b"503" => Ok(false),
            _ => Err(std::io::Error::other("something else answers there")),
        }
    }

    fn unreachable(&self, cause: std::io::Error) -> Error {
        Error::Cluster(format!("no scheduler at {self}: {cause}"))
    }

    /// An error unless a scheduler answers.
    pub fn greet(&self, progress: &dyn Progress) -> Result<()> {
        if !self.has_executors().map_err(|cause| self.unreachable(cause))? {
            progress.warn(&format!(
                "waiting for an executor; `lexsub cluster executor --scheduler {self}` starts one"
            ));
        }
        Ok(())
    }

    /// A session like `state`, whose queries run on the cluster.
    pub fn session(&self, state: SessionState) -> Result<SessionState> {
        let config = state.config().clone().upgrade_for_ballista();
        let config = config
            .with_ballista_logical_extension_codec(Arc::new(LogicalCodec::default()))
            // It would judge a generated scan by the few rows that number its parts.
            .with_ballista_adaptive_query_planner(false)
            .set_usize(BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, 1);
        let state = SessionStateBuilder::new_from_existing(state).with_config(config).build();
        state
            .upgrade_for_ballista(format!("http://{}:{}", self.host, self.port))
            .map_err(Error::internal)
    }
}

pub struct Client {
    address: Address,
    runtime: tokio::runtime::Runtime,
}

impl Client {
    pub fn connect(address: Address) -> Result<Self> {
        address.has_executors().map_err(|cause| address.unreachable(cause))?;
        Ok(Self { address, runtime: query::runtime(1)? })
    }
}

impl Cluster for Client {
    fn dispatch(
        &self,
        order: &BatchRequest,
        partitions: &[usize],
        progress: &dyn Progress,
    ) -> Result<()> {
        self.address.greet(progress)?;
        let config = SessionConfig::new_with_ballista().with_ballista_job_name(&order.stage);
        let context = SessionContext::new_with_state(
            self.address.session(SessionStateBuilder::new().with_config(config).build())?,
        );
        let table = Arc::new(Pieces { order: order.clone(), partitions: partitions.into() });
        let job = self.runtime.spawn(async move { context.read_table(table)?.collect().await });
        let outcome = self.runtime.block_on(job).map_err(Error::internal)?;
        outcome.map(drop).map_err(|cause| match self.address.has_executors() {
            Ok(_) => failure::received(&cause.strip_backtrace()),
            Err(cause) => self.address.unreachable(cause),
        })
    }
}
