//! How our tables, scans and functions travel in Ballista's plans. All else is left to its own codecs.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use ballista_core::serde::{BallistaLogicalExtensionCodec, BallistaPhysicalExtensionCodec};
use datafusion::catalog::TableProvider;
use datafusion::common::{TableReference, internal_err};
use datafusion::datasource::file_format::FileFormatFactory;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Extension, LogicalPlan, ScalarUDF};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};

use super::pieces::{Performance, Pieces};
use crate::error::{Error, IoContext};
use crate::exec::{BatchRequest, Workers};
use crate::query::{
    GeneratedExec, Generator, Indexes, Lookup, NgramScan, NgramTable, Selection, external,
};
use crate::store::io::{Fingerprint, is_remote};
use crate::store::publish::Manifest;

/// No protocol buffer starts with a zero.
const MARK: &[u8] = b"\0lexsub";

#[derive(Serialize, Deserialize)]
enum Ours {
    Pieces(Pieces),
    Performance(BatchRequest),
    /// For the table of n-grams, or for a function.
    Indexes(Located),
    NgramScan(Located, Selection, Vec<usize>),
}

impl Ours {
    fn write(&self, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.extend(MARK);
        serde_json::to_writer(bytes, self).map_err(|cause| DataFusionError::External(cause.into()))
    }

    fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let ours = bytes.strip_prefix(MARK).map(serde_json::from_slice).transpose();
        ours.map_err(|cause| DataFusionError::External(cause.into()))
    }
}

/// A folder, and a hash of the indexes that the query found there.
type Located = (PathBuf, Fingerprint);

fn locate(indexes: &Indexes) -> Result<Located> {
    let folder = indexes.folder();
    let folder =
        if is_remote(folder) { Ok(folder.into()) } else { folder.canonicalize().at(folder) };
    folder.and_then(|folder| Ok((folder, indexes.content()?))).map_err(external)
}

fn indexes_in((folder, expected): Located) -> Result<Arc<Indexes>> {
    let indexes = Manifest::read(&folder).map(Indexes::of).map_err(external)?;
    match indexes.content().map_err(external)? == expected {
        true => Ok(indexes),
        false => {
            Err(external(Error::invalid(&folder, "a run replaced it during the query; ask again")))
        }
    }
}

fn write_function(function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
    let ours = function.inner().downcast_ref::<Lookup>();
    ours.map_or(Ok(()), |lookup| Ours::Indexes(locate(&lookup.indexes)?).write(bytes))
}

fn read_function(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    match Ours::read(bytes)? {
        Some(Ours::Indexes(folder)) => Ok(Arc::new(Lookup::function(name, indexes_in(folder)?))),
        _ => internal_err!("the cluster does not know the function {name}"),
    }
}

#[derive(Debug, Default)]
pub struct LogicalCodec(BallistaLogicalExtensionCodec);

impl LogicalExtensionCodec for LogicalCodec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[LogicalPlan],
        context: &TaskContext,
    ) -> Result<Extension> {
        self.0.try_decode(bytes, inputs, context)
    }

    fn try_encode(&self, node: &Extension, bytes: &mut Vec<u8>) -> Result<()> {
        self.0.try_encode(node, bytes)
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        name: &TableReference,
        schema: SchemaRef,
        context: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        match Ours::read(bytes)? {
            Some(Ours::Pieces(partitions)) => Ok(Arc::new(partitions)),
            Some(Ours::Indexes(folder)) => Ok(Arc::new(NgramTable(indexes_in(folder)?))),
            _ => self.0.try_decode_table_provider(bytes, name, schema, context),
        }
    }

    fn try_encode_table_provider(
        &self,
        name: &TableReference,
        table: Arc<dyn TableProvider>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        if let Some(partitions) = table.downcast_ref::<Pieces>() {
            Ours::Pieces(partitions.clone()).write(bytes)
        } else if let Some(NgramTable(indexes)) = table.downcast_ref() {
            Ours::Indexes(locate(indexes)?).write(bytes)
        } else {
            self.0.try_encode_table_provider(name, table, bytes)
        }
    }

    fn try_decode_file_format(
        &self,
        bytes: &[u8],
        context: &TaskContext,
    ) -> Result<Arc<dyn FileFormatFactory>> {
        self.0.try_decode_file_format(bytes, context)
    }

    fn try_encode_file_format(
        &self,
        bytes: &mut Vec<u8>,
        format: Arc<dyn FileFormatFactory>,
    ) -> Result<()> {
        self.0.try_encode_file_format(bytes, format)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        read_function(name, bytes)
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        write_function(function, bytes)
    }
}

pub struct PhysicalCodec {
    inner: BallistaPhysicalExtensionCodec,
    workers: Option<Arc<Workers>>,
}

impl PhysicalCodec {
    pub fn new(workers: Option<Arc<Workers>>) -> Self {
        Self { inner: BallistaPhysicalExtensionCodec::default(), workers }
    }
}

impl std::fmt::Debug for PhysicalCodec {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

impl PhysicalExtensionCodec for PhysicalCodec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (generator, parts): (Arc<dyn Generator>, _) = match (Ours::read(bytes)?, inputs) {
            (Some(Ours::Performance(order)), [parts]) => {
                (Arc::new(Performance { order, workers: self.workers.clone() }), parts)
            }
            (Some(Ours::NgramScan(folder, selection, columns)), [parts]) => {
                (Arc::new(NgramScan { indexes: indexes_in(folder)?, selection, columns }), parts)
            }
            _ => return self.inner.try_decode(bytes, inputs, context, converter),
        };
        Ok(GeneratedExec::over(generator, parts.clone()))
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let generator =
            node.downcast_ref::<GeneratedExec>().map(|scan| &*scan.generator as &dyn Any);
        if let Some(Performance { order, .. }) = generator.and_then(<dyn Any>::downcast_ref) {
            Ours::Performance(order.clone()).write(bytes)
        } else if let Some(NgramScan { indexes, selection, columns }) =
            generator.and_then(<dyn Any>::downcast_ref)
        {
            Ours::NgramScan(locate(indexes)?, selection.clone(), columns.clone()).write(bytes)
        } else {
            self.inner.try_encode(node, bytes, converter)
        }
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        read_function(name, bytes)
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        write_function(function, bytes)
    }
}
