//! An SQL session over one or more output folders. `lexsub sql` and its shell run their statements
//! through it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::catalog::SchemaProvider;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use futures::TryStreamExt;

use super::catalog::{DEFAULT_SCHEMA, FolderSchema};
use super::error::from_datafusion_error;
use super::execution::{self, Rows};
use super::output::{OutputFormat, ResultWriter, write_preamble};
use super::permission::refuse_changes_to_output;
use super::runtime::build_runtime;
use super::{functions, memory, stores};
use crate::config::{ByteSize, Limits};
use crate::error::{Error, Result};

pub struct Database {
    pub(super) runtime: tokio::runtime::Runtime,
    context: SessionContext,
    /// The main folder, and then the attached ones.
    folders: Vec<Arc<FolderSchema>>,
    is_on_cluster: bool,
}

impl Database {
    /// Opens `folder` as the default schema, and each of `attached` as a schema of the given name.
    /// `to_cluster_session`, if given, turns the local session into one that runs on a cluster.
    pub fn open(
        folder: &Path,
        attached: &[(String, PathBuf)],
        limits: &Limits,
        to_cluster_session: Option<&dyn Fn(SessionState) -> Result<SessionState>>,
    ) -> Result<Self> {
        let is_on_cluster = to_cluster_session.is_some();
        let mut environment = stores::with_object_stores(RuntimeEnvBuilder::new());
        if let Some(ByteSize(bytes)) = limits.memory {
            let bytes = bytes.try_into().unwrap_or(usize::MAX);
            environment = memory::with_limit(environment, bytes, limits.threads());
        }
        if let Some(folder) = &limits.temp_dir {
            environment = environment.with_temp_file_path(folder);
        }
        let mut config = SessionConfig::new()
            .with_information_schema(true)
            .with_target_partitions(limits.threads());
        if limits.memory.is_some() && !is_on_cluster {
            config = execution::for_limited_memory(config);
        }
        let state =
            SessionStateBuilder::new_with_default_features().with_config(config).with_runtime_env(
                environment.build_arc().map_err(from_datafusion_error(Error::Usage))?,
            );
        let context = SessionContext::new_with_state(match to_cluster_session {
            Some(convert) => convert(state.build())?,
            None => state.build(),
        });
        let catalog = context.catalog("datafusion").ok_or_else(|| Error::internal("no catalog"))?;
        let attached = attached.iter().map(|(name, folder)| (name.as_str(), folder.as_path()));
        let mut folders: Vec<Arc<FolderSchema>> = Vec::new();
        for (name, folder) in [(DEFAULT_SCHEMA, folder)].into_iter().chain(attached) {
            if folders.iter().any(|taken| taken.name == name) || name == "information_schema" {
                return Err(Error::Usage(format!(
                    "the name {name} is taken; attach the folder under another"
                )));
            }
            // The session owns the schema, so a strong reference back would be a cycle.
            let session = context.state_weak_ref();
            let session = Box::new(move || Some(session.upgrade()?.read().clone()));
            let schema = Arc::new(FolderSchema::open(name, folder, session, is_on_cluster)?);
            catalog.register_schema(name, schema.clone()).map_err(Error::internal)?;
            folders.push(schema);
        }
        functions::register(&context, &folders[0].indexes);
        let runtime = build_runtime(limits.threads())?;
        Ok(Self { runtime, context, folders, is_on_cluster })
    }

    /// The names of all tables, as a query would write them.
    pub fn table_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for folder in &self.folders {
            names.extend(folder.table_names().iter().map(|table| folder.qualified_name(table)));
        }
        names
    }

    /// A query that lists the tables with their numbers of rows.
    pub fn table_list_sql(&self) -> Result<String> {
        let mut rows = Vec::new();
        for folder in &self.folders {
            for table in folder.table_names() {
                let name = folder.qualified_name(&table);
                let count = folder.row_count_sql(&table)?;
                rows.push(format!("SELECT '{name}' AS name, {count} AS row_count"));
            }
        }
        Ok(format!("{} ORDER BY name", rows.join(" UNION ALL ")))
    }

    /// Runs the statements of `sql` in turn, and writes the result of each statement that has
    /// columns.
    pub fn execute(
        &self,
        sql: &str,
        format: OutputFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        self.runtime.block_on(self.execute_async(sql, format, out))
    }

    /// [`Self::execute`] as a future, which the shell can cancel.
    pub(super) async fn execute_async(
        &self,
        sql: &str,
        format: OutputFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let statements = DFParser::parse_sql(sql).map_err(from_datafusion_error(Error::Usage))?;
        if statements.is_empty() {
            return Err(Error::Usage("there is no query to run".into()));
        }
        let is_script = statements.len() > 1;
        let mut results = 0;
        for (number, statement) in (1..).zip(statements) {
            self.execute_statement(statement, format, &mut results, out).await.map_err(
                |error| match error {
                    Error::Usage(reason) if is_script => {
                        Error::Usage(format!("statement {number}: {reason}"))
                    }
                    error => error,
                },
            )?;
        }
        Ok(())
    }

    /// Plans, checks and runs one statement. `results` counts the results written so far.
    async fn execute_statement(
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
            .map_err(from_datafusion_error(Error::Usage))?;
        refuse_changes_to_output(&plan, &self.folders, self.is_on_cluster)?;
        let Rows { schema, mut batches } = execution::start(&self.context, plan).await?;
        if schema.fields().is_empty() {
            return Ok(());
        }
        *results += 1;
        write_preamble(format, *results, out)?;
        let mut writer = ResultWriter::new(format, schema, out)?;
        while let Some(batch) =
            batches.try_next().await.map_err(from_datafusion_error(Error::Failed))?
        {
            writer.write(batch)?;
        }
        writer.finish()
    }

    /// The names that the shell completes: all tables, the main folder's columns, and lexsub's
    /// functions.
    pub(super) fn completion_names(&self) -> Vec<String> {
        let mut names = self.table_names();
        let main = &self.folders[0];
        for name in main.table_names() {
            if let Ok(Some(table)) = self.runtime.block_on(main.table(&name)) {
                names.extend(table.schema().fields().iter().map(|field| field.name().clone()));
            }
        }
        names.extend(functions::FUNCTION_NAMES.map(String::from));
        names
    }
}
