//! Presents one output folder to DataFusion as an SQL schema: its Parquet tables, the view
//! `in_context`, and the table `ngrams`. Each table is opened when a query first names it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::Schema;
use async_trait::async_trait;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl,
};
use datafusion::error::Result as SqlResult;
use datafusion::execution::SessionState;
use datafusion::prelude::SessionContext;

use super::error::to_datafusion_error;
use super::in_context::{self, JoinedTables};
use super::indexes::Indexes;
use super::ngrams::NgramTable;
use crate::error::{Error, IoContext, Result};
use crate::stages::resources::NGRAMS;
use crate::store::io::{StoredFile, is_remote};
use crate::store::publish::Manifest;
use crate::store::tables::{self, check_schema_version};

/// The schema of the main folder, which a query need not name.
pub const DEFAULT_SCHEMA: &str = "public";

const IN_CONTEXT: &str = "in_context";

/// Gives the session's current state. The session owns its catalog, so this reference back to it is
/// weak.
type WeakSession = Box<dyn Fn() -> Option<SessionState> + Send + Sync>;

pub struct FolderSchema {
    pub name: String,
    pub indexes: Arc<Indexes>,
    /// The built-in tables that have been opened, and the tables and views that the user created.
    registered: MemorySchemaProvider,
    session: WeakSession,
    is_on_cluster: bool,
}

impl fmt::Debug for FolderSchema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.indexes.fmt(f)
    }
}

impl FolderSchema {
    pub fn open(
        name: &str,
        folder: &Path,
        session: WeakSession,
        is_on_cluster: bool,
    ) -> Result<Self> {
        let indexes = Indexes::new(Manifest::read_with_lock(folder)?);
        Ok(Self {
            name: name.into(),
            indexes,
            registered: MemorySchemaProvider::new(),
            session,
            is_on_cluster,
        })
    }

    /// The name by which a query refers to this folder's `table`.
    pub fn qualified_name(&self, table: &str) -> String {
        if self.name == DEFAULT_SCHEMA { table.into() } else { format!("{}.{table}", self.name) }
    }

    /// The names of the tables that the folder itself provides.
    pub fn builtin_tables(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.indexes.manifest.table_names().collect();
        if names.contains(&"substitutes") {
            names.push(IN_CONTEXT);
        }
        names.extend(self.indexes.has_ngrams().then_some(NGRAMS));
        names
    }

    /// An SQL expression for the number of rows in `table`, which needs only metadata.
    pub fn row_count_sql(&self, table: &str) -> Result<String> {
        let counted = if table == IN_CONTEXT { "substitutes" } else { table };
        Ok(match table {
            NGRAMS if self.builtin_tables().contains(&NGRAMS) => {
                self.indexes.ngram_rows()?.to_string()
            }
            _ => format!("(SELECT count(*) FROM {}.\"{counted}\")", self.name),
        })
    }

    async fn open_in_context(&self, state: SessionState) -> SqlResult<Arc<dyn TableProvider>> {
        let manifest = &self.indexes.manifest;
        let (mut schemas, mut files) = (Vec::new(), <[Vec<PathBuf>; 3]>::default());
        for (name, paths) in in_context::TABLES.into_iter().zip(&mut files) {
            schemas.push(self.open_parquet(name, &state).await?.schema());
            let stored = manifest.table(name).map_err(to_datafusion_error)?;
            paths.extend(stored.iter().map(|file| file.location.clone()));
        }
        let context = SessionContext::new_with_state(state);
        let is_local = !self.is_on_cluster && !is_remote(manifest.root());
        in_context::view_over(match is_local && files[0].len() == files[1].len() {
            true => context.read_table(Arc::new(JoinedTables::new(&schemas, files)?))?,
            false => in_context::general_join(&context, &self.name).await?,
        })
    }

    async fn open_parquet(
        &self,
        name: &str,
        state: &SessionState,
    ) -> SqlResult<Arc<dyn TableProvider>> {
        let files = self.indexes.manifest.table(name).map_err(to_datafusion_error)?;
        let url = |file: &StoredFile| {
            ListingTableUrl::parse(url_of(&file.location).map_err(to_datafusion_error)?)
        };
        let urls = files.iter().map(url).collect::<SqlResult<Vec<_>>>()?;
        let (Some(first), Some(file)) = (urls.first(), files.first()) else {
            return Err(to_datafusion_error(Error::invalid(
                self.indexes.manifest.root(),
                format!("lists no file of {name}"),
            )));
        };
        // All files of a table have one schema, so only the first file is read for it.
        let format = ParquetFormat::new()
            .with_options(state.table_options().parquet.clone())
            .with_skip_metadata(false);
        let options = ListingOptions::new(Arc::new(format));
        let schema = options.infer_schema(state, first).await;
        let schema =
            schema.map_err(|cause| to_datafusion_error(Error::invalid(&file.location, cause)))?;
        check_schema_version(&schema, &file.location).map_err(to_datafusion_error)?;
        let schema = Arc::new(with_later_columns(name, &schema));
        let config = ListingTableConfig::new_with_multi_paths(urls)
            .with_listing_options(options)
            .with_schema(schema);
        Ok(Arc::new(ListingTable::try_new(config)?))
    }
}

#[async_trait]
impl SchemaProvider for FolderSchema {
    fn table_names(&self) -> Vec<String> {
        let mut names = self.registered.table_names();
        names.extend(self.builtin_tables().into_iter().map(String::from));
        names.sort();
        names.dedup();
        names
    }

    async fn table(&self, name: &str) -> SqlResult<Option<Arc<dyn TableProvider>>> {
        let is_new = self.builtin_tables().contains(&name) && !self.registered.table_exist(name);
        let Some(state) = is_new.then(&self.session).flatten() else {
            return self.registered.table(name).await;
        };
        let table = match name {
            NGRAMS => Arc::new(NgramTable(self.indexes.clone())),
            IN_CONTEXT => self.open_in_context(state).await?,
            _ => self.open_parquet(name, &state).await?,
        };
        self.registered.register_table(name.into(), table.clone()).map(|_| Some(table))
    }

    fn register_table(
        &self,
        name: String,
        table: Arc<dyn TableProvider>,
    ) -> SqlResult<Option<Arc<dyn TableProvider>>> {
        self.registered.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> SqlResult<Option<Arc<dyn TableProvider>>> {
        self.registered.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.builtin_tables().contains(&name) || self.registered.table_exist(name)
    }
}

/// The `stored` columns of a table, and as nulls any that the release which wrote it did not have.
fn with_later_columns(table: &str, stored: &Schema) -> Schema {
    let known = [tables::sentences(), tables::tokens(), tables::targets()];
    let current = known.iter().find(|known| known.name == table).map(|known| known.arrow_schema());
    let fields = current.iter().flat_map(|schema| schema.fields());
    let missing = fields.filter(|field| stored.column_with_name(field.name()).is_none());
    let missing = missing.map(|field| Arc::new((**field).clone().with_nullable(true)));
    Schema::new(Vec::from_iter(stored.fields().iter().cloned().chain(missing)))
}

/// The percent-encoded URL of `file`. DataFusion would take a plain path with `*` or `[` in it for
/// a glob.
fn url_of(file: &Path) -> Result<String> {
    let (start, key) = match file.to_str().filter(|_| is_remote(file)) {
        Some(address) => ("", address.to_owned()),
        None => {
            let path = datafusion::object_store::path::Path::from_absolute_path(
                file.canonicalize().at(file)?,
            );
            ("file:///", path.map_err(|cause| Error::invalid(file, cause))?.into())
        }
    };
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/.:-_".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    Ok(start.to_owned() + &key.bytes().map(escape).collect::<String>())
}
