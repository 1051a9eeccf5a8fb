//! The tables of one output folder. Each is opened when a query first names it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl,
};
use datafusion::error::Result as SqlResult;
use datafusion::execution::SessionState;
use datafusion::prelude::SessionContext;

use super::external;
use super::indexes::Indexes;
use super::ngrams::NgramTable;
use crate::error::{Error, IoContext, Result};
use crate::stages::resources::NGRAMS;
use crate::store::io::is_remote;
use crate::store::publish::Manifest;
use crate::store::tables::check_schema_version;

const IN_CONTEXT: &str = "in_context";
const IN_CONTEXT_SQL: &str = include_str!("in_context.sql");

/// The session owns its catalog, so the way back is weak.
type Session = Box<dyn Fn() -> Option<SessionState> + Send + Sync>;

pub struct Run {
    schema: String,
    pub indexes: Arc<Indexes>,
    /// Those that were opened, and those that the user created.
    known: MemorySchemaProvider,
    session: Session,
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.indexes.fmt(f)
    }
}

impl Run {
    pub fn open(schema: &str, folder: &Path, session: Session) -> Result<Self> {
        let indexes = Indexes::of(Manifest::read_with_lock(folder)?);
        Ok(Self { schema: schema.into(), indexes, known: MemorySchemaProvider::new(), session })
    }

    pub fn own_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.indexes.manifest.table_names().collect();
        if names.contains(&"substitutes") {
            names.push(IN_CONTEXT);
        }
        names.extend(self.indexes.manifest.has_index(NGRAMS).then_some(NGRAMS));
        names
    }

    /// SQL for the number of a table's rows, which reads none of them.
    pub fn size_of(&self, table: &str) -> Result<String> {
        let counted = if table == IN_CONTEXT { "substitutes" } else { table };
        Ok(match table {
            NGRAMS if self.own_names().contains(&NGRAMS) => self.indexes.ngram_rows()?.to_string(),
            _ => format!("(SELECT count(*) FROM {}.\"{counted}\")", self.schema),
        })
    }

    async fn parquet(&self, name: &str, state: &SessionState) -> SqlResult<Arc<dyn TableProvider>> {
        let files = self.indexes.manifest.table(name).map_err(external)?;
        let url = |file: &crate::store::io::StoredFile| {
            ListingTableUrl::parse(url_of(&file.location).map_err(external)?)
        };
        let urls = files.iter().map(url).collect::<SqlResult<Vec<_>>>()?;
        let (Some(first), Some(file)) = (urls.first(), files.first()) else {
            return Err(external(Error::invalid(
                self.indexes.manifest.root(),
                format!("lists no file of {name}"),
            )));
        };
        // All files of a table have one schema.
        let format = ParquetFormat::new()
            .with_options(state.table_options().parquet.clone())
            .with_skip_metadata(false);
        let options = ListingOptions::new(Arc::new(format));
        let schema = options.infer_schema(state, first).await;
        let schema = schema.map_err(|cause| external(Error::invalid(&file.location, cause)))?;
        check_schema_version(&schema, &file.location).map_err(external)?;
        let schema = Arc::new(arrow_schema::Schema::new(schema.fields().clone()));
        let config = ListingTableConfig::new_with_multi_paths(urls)
            .with_listing_options(options)
            .with_schema(schema);
        Ok(Arc::new(ListingTable::try_new(config)?))
    }
}

#[async_trait]
impl SchemaProvider for Run {
    fn table_names(&self) -> Vec<String> {
        let mut names = self.known.table_names();
        names.extend(self.own_names().into_iter().map(String::from));
        names.sort();
        names.dedup();
        names
    }

    async fn table(&self, name: &str) -> SqlResult<Option<Arc<dyn TableProvider>>> {
        let is_new = self.own_names().contains(&name) && !self.known.table_exist(name);
        let Some(state) = is_new.then(&self.session).flatten() else {
            return self.known.table(name).await;
        };
        let table = match name {
            NGRAMS => Arc::new(NgramTable(self.indexes.clone())),
            IN_CONTEXT => {
                let sql = IN_CONTEXT_SQL.replace("RUN.", &format!("{}.", self.schema));
                SessionContext::new_with_state(state).sql(&sql).await?.into_view()
            }
            _ => self.parquet(name, &state).await?,
        };
        self.known.register_table(name.into(), table.clone()).map(|_| Some(table))
    }

    fn register_table(
        &self,
        name: String,
        table: Arc<dyn TableProvider>,
    ) -> SqlResult<Option<Arc<dyn TableProvider>>> {
        self.known.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> SqlResult<Option<Arc<dyn TableProvider>>> {
        self.known.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.own_names().contains(&name) || self.known.table_exist(name)
    }
}

/// As a path, a name with `*` or `[` in it would be taken for a glob.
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
