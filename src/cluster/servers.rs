//! Starts Ballista's scheduler or an executor with lexsub's codecs, for `lexsub cluster`.
//!
//! Executors pull their work from the scheduler. So each needs just one port, takes tasks at its
//! own pace, and finds a restarted scheduler by itself.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ballista_core::config::TaskSchedulingPolicy::PullStaged;
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::utils::default_session_builder;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::{BallistaCluster, ClusterState};
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::SessionConfig;

use super::address::SchedulerAddress;
use super::codec::{LogicalCodec, PhysicalCodec};
use crate::commands::cluster_run::join_run;
use crate::error::{Error, IoContext, Result};
use crate::exec::{MachineSettings, Workers};
use crate::query::{self, with_object_stores};
use crate::store::index::copy_all_indexes_to;
use crate::store::io::Scratch;
use crate::util::progress::Progress;
use crate::util::timeout::network_timeout;

/// The most time between an executor's pings of its scheduler, and then for the answer.
const LONGEST_PING_WAIT: Duration = Duration::from_secs(20);

pub const EXECUTOR_PORT: u16 = 50051;

/// Resolves `host` and `port`, and checks that this process can listen there. Ballista would report
/// a taken port late, or not at all.
fn free_address(host: &str, port: u16, progress: &dyn Progress) -> Result<SocketAddr> {
    let refuse = |cause| {
        Error::Usage(format!(
            "cannot listen on {host}:{port}: {cause}; choose another --host or --port"
        ))
    };
    let found: Vec<_> = (host, port).to_socket_addrs().map_err(refuse)?.collect();
    let address =
        TcpListener::bind(&found[..]).and_then(|listener| listener.local_addr()).map_err(refuse)?;
    if !address.ip().is_loopback() {
        progress.warn(&format!("Ballista has no authentication: whoever reaches {address} can read and write files as this user"));
    }
    Ok(address)
}

fn cluster_error(cause: impl std::fmt::Display) -> Error {
    Error::Cluster(cause.to_string())
}

/// Serves as the scheduler until the process is stopped. An executor that is silent for
/// `executor_timeout` seconds loses its tasks.
pub fn run_scheduler(
    host: &str,
    port: u16,
    executor_timeout: u64,
    progress: &dyn Progress,
) -> Result<()> {
    let address = free_address(host, port, progress)?;
    let cores = Arc::new(AtomicUsize::new(0));
    let known_cores = cores.clone();
    let session = move |mut config: SessionConfig| {
        // The client would choose a shuffle's width by its own threads.
        if let cores @ 1.. = known_cores.load(Relaxed) {
            config = config.with_target_partitions(cores);
        }
        let builder = SessionStateBuilder::new_from_existing(default_session_builder(config)?);
        Ok(builder
            .with_runtime_env(with_object_stores(RuntimeEnvBuilder::new()).build_arc()?)
            .build())
    };
    let config = SchedulerConfig {
        bind_host: address.ip().to_string(),
        bind_port: address.port(),
        scheduling_policy: PullStaged,
        executor_timeout_seconds: executor_timeout,
        expire_dead_executor_interval_seconds: 1,
        no_executors_grace_period_seconds: executor_timeout
            .max(SchedulerConfig::default().no_executors_grace_period_seconds),
        override_session_builder: Some(Arc::new(session)),
        override_logical_codec: Some(Arc::new(LogicalCodec::default())),
        override_physical_codec: Some(Arc::new(PhysicalCodec::new(None))),
        ..SchedulerConfig::default()
    };
    progress.note(&format!("The scheduler listens at df://{address}"));
    let serve = async {
        let cluster = BallistaCluster::new_from_config(&config).await?;
        tokio::spawn(count_cores(cluster.cluster_state(), cores));
        start_server(cluster, address, Arc::new(config)).await
    };
    query::build_runtime(2)?.block_on(serve).map_err(cluster_error)
}

/// Keeps `cores` at the sum of the executors' threads.
async fn count_cores(cluster: Arc<dyn ClusterState>, cores: Arc<AtomicUsize>) {
    loop {
        let executors = cluster.registered_executor_metadata().await;
        cores.store(executors.iter().map(|one| one.specification.vcores as usize).sum(), Relaxed);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// An executor's scheduler, the address that it listens on, and what it may use of its machine.
pub struct ExecutorSettings {
    pub scheduler: SchedulerAddress,
    pub host: String,
    pub port: u16,
    pub machine: MachineSettings,
}

/// Serves as an executor until the process is stopped.
pub fn run_executor(
    ExecutorSettings { scheduler, host, port, machine }: ExecutorSettings,
) -> Result<()> {
    let address = free_address(&host, port, &*machine.progress)?;
    let limits = machine.limits.clone();
    let scratch = Scratch::on_this_machine(limits.temp_dir.as_deref())?;
    let shuffles = scratch.path().join("shuffles");
    std::fs::create_dir(&shuffles).at(&shuffles)?;
    copy_all_indexes_to(scratch.path().join("indexes"));
    limits.apply_to_process();
    machine
        .progress
        .note(&format!("The executor listens at {address}, and takes tasks from {scheduler}"));
    let host =
        if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() };
    let spills = shuffles.clone();
    let environment = move |_: &_| {
        with_object_stores(RuntimeEnvBuilder::new()).with_temp_file_path(&spills).build_arc()
    };
    let functions = default_session_builder(Default::default()).map_err(Error::internal)?;
    // With Ballista's ping every five minutes, a stalled connection would idle the executor that long.
    let ping = network_timeout()?.min(LONGEST_PING_WAIT);
    let config = ExecutorProcessConfig {
        override_create_grpc_client_endpoint: Some(Arc::new(move |endpoint| {
            Ok(endpoint.http2_keep_alive_interval(ping).keep_alive_timeout(ping))
        })),
        // Without an external host, the scheduler uses the address that the executor's calls come
        // from.
        external_host: (!address.ip().is_unspecified()).then(|| host.clone()),
        bind_host: host,
        port: address.port(),
        scheduler_host: scheduler.host,
        scheduler_port: scheduler.port,
        scheduler_connect_timeout_seconds: u16::MAX,
        task_scheduling_policy: PullStaged,
        vcores: limits.threads(),
        memory_pool_size: limits.memory.map(|limit| limit.0),
        work_dir: Some(shuffles.to_string_lossy().into_owned()),
        override_function_registry: Some(Arc::new(BallistaFunctionRegistry::from(&functions))),
        override_runtime_producer: Some(Arc::new(environment)),
        override_logical_codec: Some(Arc::new(LogicalCodec::default())),
        override_physical_codec: Some(Arc::new(PhysicalCodec::new(Some(Workers::new(
            machine, join_run,
        ))))),
        ..ExecutorProcessConfig::default()
    };
    query::build_runtime(2)?
        .block_on(start_executor_process(Arc::new(config)))
        .map_err(cluster_error)
}
