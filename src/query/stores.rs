//! Lets DataFusion read `s3://` addresses, through the clients that the rest of lexsub uses, and
//! bounds the local files that it opens at once.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::object_store::{
    DefaultObjectStoreRegistry, ObjectStoreRegistry, ObjectStoreUrl,
};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::object_store::ObjectStore;
use datafusion::object_store::limit::LimitStore;
use datafusion::object_store::local::LocalFileSystem;
use url::Url;

/// DataFusion would otherwise open all of a table's files at once, to learn their sizes.
const OPEN_FILES: usize = 32;

/// DataFusion's default registry, except that it finds the client for any S3 bucket on demand.
#[derive(Debug, Default)]
struct StoreRegistry(DefaultObjectStoreRegistry);

impl ObjectStoreRegistry for StoreRegistry {
    fn register_store(
        &self,
        url: &Url,
        store: Arc<dyn ObjectStore>,
    ) -> Option<Arc<dyn ObjectStore>> {
        self.0.register_store(url, store)
    }

    fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        #[cfg(feature = "s3")]
        if let ("s3", Some(bucket)) = (url.scheme(), url.host_str()) {
            return Ok(crate::store::io::client(bucket).map_err(super::error::to_datafusion_error)?);
        }
        self.0.get_store(url)
    }
}

pub fn with_object_stores(builder: RuntimeEnvBuilder) -> RuntimeEnvBuilder {
    let (registry, local) =
        (StoreRegistry::default(), LimitStore::new(LocalFileSystem::new(), OPEN_FILES));
    registry.register_store(ObjectStoreUrl::local_filesystem().as_ref(), Arc::new(local));
    builder.with_object_store_registry(Arc::new(registry))
}
