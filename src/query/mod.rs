//! SQL over output folders, through DataFusion. It reads the manifest's files, never a glob, so it
//! sees one whole run.

mod catalog;
mod functions;
mod generated;
mod indexes;
mod ngrams;
mod output;
mod permission;
mod shell;
mod stores;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::catalog::SchemaProvider;
use datafusion::error::DataFusionError;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use futures::TryStreamExt;

use catalog::Run;
pub use functions::Lookup;
pub use generated::{GeneratedExec, Generator};
pub use indexes::Indexes;
pub use ngrams::{NgramScan, NgramTable, Selection};
pub use output::OutputFormat;
pub use shell::{cancel_query, converse};
#[cfg(feature = "cluster")]
pub use stores::with_object_stores;

use crate::config::Limits;
use crate::error::{Error, Result};

/// The schema of the first folder, which a query need not name.
const MAIN: &str = "public";

pub struct Database {
    runtime: tokio::runtime::Runtime,
    context: SessionContext,
    /// By the name of their schema.
    runs: Vec<(String, Arc<Run>)>,
    is_elsewhere: bool,
}

/// DataFusion's planner is unoptimised, and so takes more stack than threads have by default.
pub fn runtime(threads: usize) -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(threads)
        .thread_stack_size(16 << 20)
        .enable_all()
        .build()
        .map_err(Error::internal)
}

/// Ours passes through DataFusion unchanged.
pub fn external(error: Error) -> DataFusionError {
    DataFusionError::External(error.into())
}

/// `otherwise` says what kind of error one of DataFusion's own is.
fn reported(otherwise: fn(String) -> Error) -> impl Fn(DataFusionError) -> Error {
    move |cause| match cause.find_root() {
        DataFusionError::External(ours) if ours.is::<Error>() => Error::Unusable(ours.to_string()),
        _ => otherwise(cause.strip_backtrace()),
    }
}

impl Database {
    /// `attached` are further folders, each with a name. `engine` may send the queries elsewhere.
    pub fn open(
        folder: &Path,
        attached: &[(String, PathBuf)],
        limits: &Limits,
        engine: Option<&dyn Fn(SessionState) -> Result<SessionState>>,
    ) -> Result<Self> {
        let mut environment = stores::with_object_stores(RuntimeEnvBuilder::new());
        if let Some(limit) = limits.memory {
            environment =
                environment.with_memory_limit(limit.0.try_into().unwrap_or(usize::MAX), 0.8);
        }
        if let Some(folder) = &limits.temp_dir {
            environment = environment.with_temp_file_path(folder);
        }
        let state = SessionStateBuilder::new_with_default_features()
            .with_config(
                SessionConfig::new()
                    .with_information_schema(true)
                    .with_target_partitions(limits.threads()),
            )
            .with_runtime_env(environment.build_arc().map_err(reported(Error::Usage))?);
        let context = SessionContext::new_with_state(engine.unwrap_or(&Ok)(state.build())?);
        let catalog = context.catalog("datafusion").ok_or_else(|| Error::internal("no catalog"))?;
        let mut runs: Vec<(String, _)> = Vec::new();
        for (name, folder) in [(MAIN, folder)]
            .into_iter()
            .chain(attached.iter().map(|(name, folder)| (&**name, &**folder)))
        {
            if runs.iter().any(|(taken, _)| taken == name) || name == "information_schema" {
                return Err(Error::Usage(format!(
                    "the name {name} is taken; attach the folder under another"
                )));
            }
            let session = context.state_weak_ref();
            let run = Arc::new(Run::open(
                name,
                folder,
                Box::new(move || Some(session.upgrade()?.read().clone())),
            )?);
            catalog.register_schema(name, run.clone()).map_err(Error::internal)?;
            runs.push((name.into(), run));
        }
        functions::register(&context, &runs[0].1.indexes);
        Ok(Self {
            runtime: runtime(limits.threads())?,
            context,
            runs,
            is_elsewhere: engine.is_some(),
        })
    }

    /// As a query would name them.
    pub fn table_names(&self) -> Vec<String> {
        let names = self.runs.iter().flat_map(|(schema, run)| {
            run.table_names()
                .into_iter()
                .map(move |name| if schema == MAIN { name } else { format!("{schema}.{name}") })
        });
        names.collect()
    }

    /// A query that lists the tables and their sizes.
    pub fn listing(&self) -> Result<String> {
        let mut rows = Vec::new();
        for (schema, run) in &self.runs {
            for table in run.table_names() {
                let name = if schema == MAIN { table.clone() } else { format!("{schema}.{table}") };
                rows.push(format!(
                    "SELECT '{name}' AS name, {} AS row_count",
                    run.size_of(&table)?
                ));
            }
        }
        Ok(format!("{} ORDER BY name", rows.join(" UNION ALL ")))
    }

    /// Runs the statements of `sql` in turn, and writes the rows of those that have any columns.
    pub fn execute(
        &self,
        sql: &str,
        format: OutputFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        self.runtime.block_on(self.answer_all(sql, format, out))
    }

    async fn answer_all(
        &self,
        sql: &str,
        format: OutputFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let statements = DFParser::parse_sql(sql).map_err(reported(Error::Usage))?;
        if statements.is_empty() {
            return Err(Error::Usage("there is no query to run".into()));
        }
        let (mut results, several) = (0, statements.len() > 1);
        for (number, statement) in (1..).zip(statements) {
            self.answer(statement, format, &mut results, out).await.map_err(
                |error| match error {
                    Error::Usage(reason) if several => {
                        Error::Usage(format!("statement {number}: {reason}"))
                    }
                    error => error,
                },
            )?;
        }
        Ok(())
    }

    async fn answer(
        &self,
        statement: Statement,
        format: OutputFormat,
        results: &mut usize,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let plan = self
            .context
            .state()
            .statement_to_plan(statement)
            .await
            .map_err(reported(Error::Usage))?;
        self.permit(&plan)?;
        let frame =
            self.context.execute_logical_plan(plan).await.map_err(reported(Error::Usage))?;
        let planned = frame.schema().inner().clone();
        let mut batches = frame.execute_stream().await.map_err(reported(Error::Unusable))?;
        // A cluster gives no columns for a result that is empty from the start.
        let schema =
            Some(batches.schema()).filter(|schema| !schema.fields().is_empty()).unwrap_or(planned);
        if schema.fields().is_empty() {
            return Ok(());
        }
        *results += 1;
        output::introduce(format, *results, out)?;
        let mut sink = output::Sink::new(format, schema, out)?;
        while let Some(batch) = batches.try_next().await.map_err(reported(Error::Unusable))? {
            sink.write(batch)?;
        }
        sink.finish()
    }

    /// The names of tables, columns and our functions.
    fn words(&self) -> Vec<String> {
        let (mut words, run) = (self.table_names(), &self.runs[0].1);
        for table in run
            .table_names()
            .iter()
            .filter_map(|name| self.runtime.block_on(run.table(name)).ok()?)
        {
            words.extend(table.schema().fields().iter().map(|field| field.name().clone()));
        }
        words.extend(functions::NAMES.map(String::from));
        words
    }
}
