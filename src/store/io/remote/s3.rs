//! Implements [`ObjectStorage`] for S3 and compatible servers, as blocking calls over the
//! asynchronous `object_store` crate.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{
    Error as StoreError, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    UpdateVersion, WriteMultipart,
};

use super::listing::list_below;
use super::objects::{ObjectInfo, ObjectStorage, SCHEME};
use super::secrets::redact_secrets;
use crate::error::{Error, IoContext, Result};
use crate::util::threads::lock;
use crate::util::timeout::network_timeout;

/// The bytes per request: few enough that a slow link does not time out, and a retry is cheap.
const PART_BYTES: u64 = 8 << 20;
/// S3's limit on the parts of one upload.
const MAX_PARTS: u64 = 10_000;
const CONCURRENT_PARTS: usize = 4;
/// A request that fails or times out is repeated until this many timeouts have passed.
const RETRIED_TIMEOUTS: u32 = 3;

type BucketClient = Arc<AmazonS3>;

pub struct S3;

/// The shared client for a bucket, configured from the `AWS_*` environment variables.
pub fn client(bucket: &str) -> Result<BucketClient> {
    static CLIENTS: Mutex<BTreeMap<String, BucketClient>> = Mutex::new(BTreeMap::new());
    let mut clients = lock(&CLIENTS);
    if let Some(client) = clients.get(bucket) {
        return Ok(client.clone());
    }
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let endpoints = [
        ("AWS_ENDPOINT_URL_S3", AmazonS3ConfigKey::S3Endpoint),
        ("AWS_ENDPOINT_URL", AmazonS3ConfigKey::Endpoint),
    ];
    let endpoint =
        endpoints.iter().find_map(|(name, key)| Some((name, builder.get_config_value(key)?)));
    if let Some((variable, endpoint)) = endpoint {
        let url = url::Url::parse(&endpoint)
            .ok()
            .filter(|url| url.username().is_empty() && url.password().is_none());
        match url.as_ref().map(url::Url::scheme) {
            Some("https") => {}
            Some("http") => builder = builder.with_allow_http(true),
            _ => {
                return Err(Error::Usage(format!(
                    "{variable} must be http://HOST or https://HOST, with no credentials"
                )));
            }
        }
    }
    let (key, timeout) =
        (AmazonS3ConfigKey::Client(object_store::ClientConfigKey::Timeout), network_timeout()?);
    let retry = RetryConfig { retry_timeout: RETRIED_TIMEOUTS * timeout, ..RetryConfig::default() };
    let client =
        builder.with_config(key, format!("{}s", timeout.as_secs())).with_retry(retry).build();
    let client = client.map_err(|cause| Error::Usage(redact_secrets(&cause.to_string())))?;
    Ok(clients.entry(bucket.into()).or_insert(Arc::new(client)).clone())
}

/// Splits an address into its bucket and key.
pub fn locate(path: &Path) -> Result<(&str, Key)> {
    let address = path.to_str().and_then(|path| path.strip_prefix(SCHEME)).unwrap_or_default();
    let (bucket, key) = address.split_once('/').unwrap_or((address, ""));
    if bucket.is_empty() || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
    {
        // The message does not quote the address, which may contain a password.
        return Err(Error::Usage("an address on S3 is s3://BUCKET/PATH, and credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into()));
    }
    Ok((bucket, Key::parse(key).map_err(|cause| Error::Usage(cause.to_string()))?))
}

/// Runs the future that `make` returns, and blocks until it ends. The future runs on a dedicated
/// Tokio runtime, so this can be called from within another runtime.
fn request<T: Send + 'static, F>(
    path: &Path,
    make: impl FnOnce(BucketClient, Key) -> F,
) -> Result<T>
where
    F: Future<Output = object_store::Result<T>> + Send + 'static,
{
    static RUNTIME: LazyLock<io::Result<tokio::runtime::Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());
    let (bucket, key) = locate(path)?;
    let task = RUNTIME.as_ref().map_err(Error::internal)?.spawn(make(client(bucket)?, key));
    let to_io_error = |cause: StoreError| {
        let kind = match cause {
            StoreError::NotFound { .. } => io::ErrorKind::NotFound,
            _ => io::ErrorKind::Other,
        };
        let advice = match cause {
            StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. } => {
                "; check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION"
            }
            _ => "",
        };
        io::Error::new(kind, redact_secrets(&format!("{cause}{advice}")))
    };
    futures::executor::block_on(task).map_err(Error::internal)?.map_err(to_io_error).at(path)
}

fn if_present<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(StoreError::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn local_file_error(cause: io::Error) -> StoreError {
    StoreError::Generic { store: "local file", source: cause.into() }
}

fn object_info(bucket: &str, meta: ObjectMeta) -> ObjectInfo {
    ObjectInfo {
        path: format!("{SCHEME}{bucket}/{}", meta.location).into(),
        bytes: meta.size,
        version: meta.e_tag.unwrap_or_else(|| meta.last_modified.to_string()),
    }
}

impl ObjectStorage for S3 {
    fn head(&self, path: &Path) -> Result<Option<ObjectInfo>> {
        let (bucket, key) = locate(path)?;
        if key.as_ref().is_empty() {
            return Ok(None);
        }
        let meta = request(path, |store, key| async move { if_present(store.head(&key).await) })?;
        Ok(meta.map(|meta| object_info(bucket, meta)))
    }

    fn list_all(&self, folder: &Path) -> Result<(Vec<ObjectInfo>, Vec<PathBuf>)> {
        let (found, unreadable) =
            request(folder, |store, key| async move { list_below(&*store, &key).await })?;
        let bucket = locate(folder)?.0;
        Ok((
            found.into_iter().map(|meta| object_info(bucket, meta)).collect(),
            unreadable.iter().map(|key| format!("{SCHEME}{bucket}/{key}").into()).collect(),
        ))
    }

    fn read(&self, path: &Path) -> Result<Option<(Vec<u8>, String)>> {
        request(path, |store, key| async move {
            let Some(response) = if_present(store.get(&key).await)? else { return Ok(None) };
            let version = response.meta.e_tag.clone().unwrap_or_default();
            Ok(Some((response.bytes().await?.into(), version)))
        })
    }

    fn read_ranges(&self, path: &Path, ranges: Vec<Range<u64>>) -> Result<Vec<Vec<u8>>> {
        // `get_ranges` would also download the gaps between the ranges, which the caller means to
        // skip.
        request(path, |store, key| {
            let read = move |range| {
                let (store, key) = (store.clone(), key.clone());
                async move { store.get_range(&key, range).await.map(Vec::from) }
            };
            futures::stream::iter(ranges).map(read).buffered(CONCURRENT_PARTS).try_collect()
        })
    }

    fn write(&self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        request(path, |store, key| async move { store.put(&key, bytes.into()).await.map(drop) })
    }

    fn swap(&self, path: &Path, bytes: Vec<u8>, expected: Option<&str>) -> Result<Option<String>> {
        let update = |tag: &str| UpdateVersion { e_tag: Some(tag.into()), version: None };
        let mode = expected.map(update).map_or(PutMode::Create, PutMode::Update);
        request(path, |store, key| async move {
            let written = match store.put_opts(&key, bytes.clone().into(), mode.into()).await {
                Err(StoreError::AlreadyExists { .. } | StoreError::Precondition { .. }) => {
                    return Ok(None);
                }
                // AWS_CONDITIONAL_PUT=disabled, which is for servers without conditional writes,
                // gives this error.
                Err(StoreError::NotImplemented { .. }) => store.put(&key, bytes.into()).await?,
                written => written?,
            };
            Ok(Some(written.e_tag.unwrap_or_default()))
        })
    }

    fn download(&self, path: &Path, local: &Path) -> Result<()> {
        let mut file = File::create(local).at(local)?;
        request(path, |store, key| async move {
            let ObjectMeta { size, e_tag, .. } = store.head(&key).await?;
            let part = move |start: u64| {
                let range = Some((start..size.min(start + PART_BYTES)).into());
                let options =
                    GetOptions { range, if_match: e_tag.clone(), ..GetOptions::default() };
                let (store, key) = (store.clone(), key.clone());
                async move { store.get_opts(&key, options).await?.bytes().await }
            };
            let starts = futures::stream::iter((0..size).step_by(PART_BYTES as usize));
            let mut parts = starts.map(part).buffered(CONCURRENT_PARTS);
            while let Some(bytes) = parts.try_next().await? {
                file.write_all(&bytes).map_err(local_file_error)?;
            }
            Ok(())
        })
    }

    fn upload(&self, local: &Path, path: &Path) -> Result<()> {
        let mut file = File::open(local).at(local)?;
        let size = file.metadata().at(local)?.len();
        if size <= PART_BYTES {
            return self.write(path, std::fs::read(local).at(local)?);
        }
        let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS)) as usize;
        request(path, |store, key| async move {
            let mut parts =
                WriteMultipart::new_with_chunk_size(store.put_multipart(&key).await?, part_bytes);
            let mut buffer = vec![0; 1 << 20];
            loop {
                parts.wait_for_capacity(CONCURRENT_PARTS).await?;
                match file.read(&mut buffer).map_err(local_file_error)? {
                    0 => return parts.finish().await.map(drop),
                    read => parts.write(&buffer[..read]),
                }
            }
        })
    }

    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let target = locate(to)?.1;
        request(from, |store, key| async move { store.copy(&key, &target).await })
    }

    fn remove(&self, paths: &[PathBuf]) -> Result<()> {
        let Some(first) = paths.first() else { return Ok(()) };
        let keys = paths.iter().map(|path| Ok(locate(path)?.1)).collect::<Result<Vec<_>>>()?;
        request(first, |store, _| {
            let removed = store.delete_stream(futures::stream::iter(keys).map(Ok).boxed());
            removed.map(if_present).try_for_each(|_| async { Ok(()) })
        })
    }
}
