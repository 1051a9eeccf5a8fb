//! Serialises lexsub's own tables, scans and SQL functions, so that Ballista can send a plan that
//! holds them to the scheduler and the executors. All other plan nodes go to Ballista's own codecs.
//!
//! An index is never sent. A plan names its folder, and each process opens the index from there.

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

use super::task_table::{TaskScan, TaskTable};
use crate::error::{Error, IoContext};
use crate::exec::{BatchRequest, Workers};
use crate::query::{
    GeneratedExec, IndexFunction, Indexes, NgramScan, NgramTable, RowGenerator, Selection,
    to_datafusion_error,
};
use crate::store::io::{Fingerprint, is_remote};
use crate::store::publish::Manifest;

/// Starts every [`PlanObject`]. Ballista's own nodes are protocol buffers, which never start with a
/// zero byte.
const MAGIC: &[u8] = b"\0lexsub";

/// One of lexsub's tables, scans or functions in a plan. It is written as JSON after [`MAGIC`].
#[derive(Serialize, Deserialize)]
enum PlanObject {
    #[serde(rename = "Pieces")]
    TaskTable(TaskTable),
    #[serde(rename = "Performance")]
    TaskScan(BatchRequest),
    /// The indexes behind the table `ngrams`, or behind an SQL function.
    Indexes(IndexLocation),
    /// The indexes, the n-grams to read, and the projected columns.
    NgramScan(IndexLocation, Selection, Vec<usize>),
}

impl PlanObject {
    fn write(&self, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.extend(MAGIC);
        serde_json::to_writer(bytes, self).map_err(|cause| DataFusionError::External(cause.into()))
    }

    /// Returns `None` for bytes that one of Ballista's codecs wrote.
    fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let object = bytes.strip_prefix(MAGIC).map(serde_json::from_slice).transpose();
        object.map_err(|cause| DataFusionError::External(cause.into()))
    }
}

/// An output folder, and the fingerprint of the indexes that the client found there.
type IndexLocation = (PathBuf, Fingerprint);

fn locate(indexes: &Indexes) -> Result<IndexLocation> {
    let folder = indexes.folder();
    let folder =
        if is_remote(folder) { Ok(folder.into()) } else { folder.canonicalize().at(folder) };
    folder.and_then(|folder| Ok((folder, indexes.fingerprint()?))).map_err(to_datafusion_error)
}

/// Opens a folder's indexes, and fails if they have changed since the query was planned.
fn open_indexes((folder, expected): IndexLocation) -> Result<Arc<Indexes>> {
    let indexes = Manifest::read(&folder).map(Indexes::new).map_err(to_datafusion_error)?;
    match indexes.fingerprint().map_err(to_datafusion_error)? == expected {
        true => Ok(indexes),
        false => Err(to_datafusion_error(Error::invalid(
            &folder,
            "a run replaced it during the query; ask again",
        ))),
    }
}

fn write_function(function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
    match function.inner().downcast_ref::<IndexFunction>() {
        Some(function) => PlanObject::Indexes(locate(&function.indexes)?).write(bytes),
        None => Ok(()),
    }
}

fn read_function(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    match PlanObject::read(bytes)? {
        Some(PlanObject::Indexes(location)) => {
            Ok(Arc::new(IndexFunction::udf(name, open_indexes(location)?)))
        }
        _ => internal_err!("the cluster does not know the function {name}"),
    }
}

/// The codec for logical plans, which the client sends to the scheduler.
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
        match PlanObject::read(bytes)? {
            Some(PlanObject::TaskTable(tasks)) => Ok(Arc::new(tasks)),
            Some(PlanObject::Indexes(location)) => {
                Ok(Arc::new(NgramTable(open_indexes(location)?)))
            }
            _ => self.0.try_decode_table_provider(bytes, name, schema, context),
        }
    }

    fn try_encode_table_provider(
        &self,
        name: &TableReference,
        table: Arc<dyn TableProvider>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        if let Some(tasks) = table.downcast_ref::<TaskTable>() {
            PlanObject::TaskTable(tasks.clone()).write(bytes)
        } else if let Some(NgramTable(indexes)) = table.downcast_ref() {
            PlanObject::Indexes(locate(indexes)?).write(bytes)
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

/// The codec for physical plans, which the scheduler sends to the executors.
pub struct PhysicalCodec {
    inner: BallistaPhysicalExtensionCodec,
    /// The executor's workers, which each decoded [`TaskScan`] gets. The scheduler has none.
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
        let (generator, parts): (Arc<dyn RowGenerator>, _) =
            match (PlanObject::read(bytes)?, inputs) {
                (Some(PlanObject::TaskScan(request)), [parts]) => {
                    (Arc::new(TaskScan { request, workers: self.workers.clone() }), parts)
                }
                (Some(PlanObject::NgramScan(location, selection, columns)), [parts]) => (
                    Arc::new(NgramScan { indexes: open_indexes(location)?, selection, columns }),
                    parts,
                ),
                _ => return self.inner.try_decode(bytes, inputs, context, converter),
            };
        Ok(GeneratedExec::with_input(generator, parts.clone()))
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let generator =
            node.downcast_ref::<GeneratedExec>().map(|scan| &*scan.generator as &dyn Any);
        if let Some(TaskScan { request, .. }) = generator.and_then(<dyn Any>::downcast_ref) {
            PlanObject::TaskScan(request.clone()).write(bytes)
        } else if let Some(NgramScan { indexes, selection, columns }) =
            generator.and_then(<dyn Any>::downcast_ref)
        {
            PlanObject::NgramScan(locate(indexes)?, selection.clone(), columns.clone()).write(bytes)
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
