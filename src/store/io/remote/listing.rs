//! Lists a folder of a bucket, whatever its keys are. S3 allows any key, but `object_store` fails a
//! whole page of a listing for one that holds `//`, `/./` or a control character.

use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::{Error as KeyError, Path as Key};
use object_store::{Error as StoreError, ObjectMeta};

/// The most keys that S3 gives in one page.
const PAGE_KEYS: usize = 1000;

/// The objects below `folder`, and the keys there that `object_store` cannot address.
pub async fn list_below(
    store: &impl PaginatedListStore,
    folder: &Key,
) -> object_store::Result<(Vec<ObjectMeta>, Vec<String>)> {
    let prefix = Some(format!("{folder}/")).filter(|_| !folder.as_ref().is_empty());
    let (mut objects, mut unreadable) = (Vec::new(), Vec::new());
    let (mut options, mut page_keys) = (PaginatedListOptions::default(), PAGE_KEYS);
    loop {
        options.max_keys = Some(page_keys);
        match store.list_paginated(prefix.as_deref(), options.clone()).await {
            Ok(page) => {
                objects.extend(page.result.objects);
                let Some(token) = page.page_token else { return Ok((objects, unreadable)) };
                (options.offset, options.page_token) = (None, Some(token));
                page_keys = PAGE_KEYS.min(2 * page_keys);
            }
            // The page shrinks until it holds the bad key alone, and the next starts after that.
            Err(StoreError::InvalidPath { .. }) if page_keys > 1 => {
                page_keys = page_keys.div_ceil(4)
            }
            Err(StoreError::InvalidPath {
                source: KeyError::EmptySegment { path } | KeyError::BadSegment { path, .. },
            }) if unreadable.last() != Some(&path) => {
                (options.offset, options.page_token) = (Some(path.clone()), None);
                unreadable.push(path);
            }
            Err(cause) => return Err(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Answers ListObjectsV2 for the sorted `keys`, as AWS documents it. The S3 server of the other
    /// tests stores files, so it cannot hold such keys.
    fn start_bucket(keys: Vec<String>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let query = request[0].split([' ', '?']).nth(2).unwrap().as_bytes();
                let value = |name| {
                    url::form_urlencoded::parse(query)
                        .find(|pair| pair.0 == name)
                        .map(|pair| pair.1.into_owned())
                };
                let after =
                    value("continuation-token").or(value("start-after")).unwrap_or_default();
                let rest: Vec<_> = keys.iter().filter(|&key| *key > after).collect();
                let page = &rest[..rest.len().min(value("max-keys").unwrap().parse().unwrap())];
                let mut body = String::from("<ListBucketResult>");
                for key in page {
                    body += &format!(
                        "<Contents><Key>{key}</Key><Size>1</Size><LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
                    );
                }
                if page.len() < rest.len() {
                    body += &format!(
                        "<NextContinuationToken>{}</NextContinuationToken>",
                        page[page.len() - 1]
                    );
                }
                _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}</ListBucketResult>"
                );
            }
        });
        endpoint
    }

    #[test]
    fn keys_that_are_no_paths_are_listed_apart() {
        let good: Vec<_> = (1000..2200).map(|number| format!("a/{number}")).collect();
        let bad = ["a//first", "a/1500//b", "a/1500//c", "a/z/../last"];
        let mut keys: Vec<_> = good.iter().cloned().chain(bad.map(String::from)).collect();
        keys.sort();
        let builder = object_store::aws::AmazonS3Builder::new().with_endpoint(start_bucket(keys));
        let store = builder
            .with_bucket_name("b")
            .with_allow_http(true)
            .with_skip_signature(true)
            .build()
            .unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (objects, unreadable) = runtime.block_on(list_below(&store, &"a".into())).unwrap();
        assert_eq!(
            objects.iter().map(|object| object.location.to_string()).collect::<Vec<_>>(),
            good
        );
        assert_eq!(unreadable, bad);
    }
}
