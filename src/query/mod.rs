//! SQL over an output folder, through DataFusion. It reads the manifest's files, never a glob, so
//! it sees one whole run.

mod output;

use std::io::Write;
use std::path::Path;

use datafusion::error::DataFusionError;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use futures::TryStreamExt;

pub use output::OutputFormat;

use crate::error::{At, Error, Result};
use crate::store::Manifest;

/// Runs `sql`; with none, lists the tables.
pub fn query(
    folder: &Path,
    sql: Option<&str>,
    format: OutputFormat,
    threads: usize,
    out: impl Write + Send,
) -> Result<()> {
    let manifest = Manifest::read_and_hold(folder)?;
    let tables = manifest.tables()?;
    let counts: Vec<_> = tables
        .iter()
        .map(|(name, _)| format!("SELECT '{name}' AS name, count(*) AS row_count FROM {name}"))
        .collect();
    if counts.is_empty() {
        return Err(Error::invalid(folder, "holds no tables"));
    }
    let listing = format!("{} ORDER BY name", counts.join(" UNION ALL "));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .build()
        .map_err(Error::internal)?;
    runtime.block_on(async {
        let context = SessionContext::new_with_config(
            SessionConfig::new().with_information_schema(true).with_target_partitions(threads),
        );
        for (name, files) in tables {
            let urls = files.iter().map(|file| file_url(file)).collect::<Result<Vec<_>>>()?;
            let unreadable = |cause| Error::invalid(&folder.join(name), cause);
            let table = context
                .read_parquet(urls, ParquetReadOptions::default())
                .await
                .map_err(unreadable)?;
            context.register_table(name, table.into_view()).map_err(unreadable)?;
        }
        let frame = context
            .sql(sql.unwrap_or(&listing))
            .await
            .map_err(|cause| Error::Usage(cause.strip_backtrace()))?;
        let failed = |cause: DataFusionError| Error::Unusable(cause.strip_backtrace());
        let mut batches = frame.execute_stream().await.map_err(failed)?;
        let mut sink = output::Sink::new(format, batches.schema(), out)?;
        while let Some(batch) = batches.try_next().await.map_err(failed)? {
            sink.write(batch)?;
        }
        sink.finish()
    })
}

/// As a path, a name with `*` or `[` in it would be taken for a glob.
fn file_url(file: &Path) -> Result<String> {
    let path = file.canonicalize().at(file)?;
    let url = datafusion::object_store::path::Path::from_absolute_path(&path)
        .map_err(|cause| Error::invalid(file, cause))?;
    let escape = |byte: u8| match byte {
        b'/' | b'.' | b':' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    Ok(format!("file:///{}", url.as_ref().bytes().map(escape).collect::<String>()))
}
