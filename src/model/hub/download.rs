//! The HTTP client with which `hub` downloads model files. Requests are retried with exponential
//! backoff, an interrupted download resumes where it stopped (in this process or a later one), and
//! every file is checked against its hash.
//!
//! The `hf-hub` crate does not resume or verify HTTP downloads, and needs tokio, reqwest and Xet.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ring::digest;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;

use crate::error::{Error, IoContext, Result};
use crate::util::progress::{Progress, Unit, describe_duration};

/// The wait between attempts starts at this and doubles, which comes to 15 s in all.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const RETRIES: u32 = 5;
/// If the server asks for a longer wait than this, the download fails at once.
const MAX_WAIT: Duration = Duration::from_secs(600);
/// A transfer is cut off and resumed after this long, in case it has stalled.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);

pub struct HubClient {
    agent: ureq::Agent,
    token: Option<String>,
    /// Set once the hub has refused the token. A public model needs none, so it is left out after.
    is_token_refused: Cell<bool>,
}

/// The version of a file that the hub holds.
pub struct RemoteFile {
    pub commit: String,
    /// The hash of the content, which is also the file's name in the cache.
    pub etag: String,
}

/// Why one attempt at a request failed.
enum RequestFailure {
    Permanent(Error),
    /// A failure that is worth retrying.
    Transient {
        cause: String,
        /// The wait that the server asked for.
        wait: Option<Duration>,
        /// Whether the attempt received new bytes, which resets the count of retries.
        made_progress: bool,
    },
}

impl From<Error> for RequestFailure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

fn transient(cause: impl ToString, made_progress: bool) -> RequestFailure {
    RequestFailure::Transient { cause: cause.to_string(), wait: None, made_progress }
}

fn download_error(url: &str, reason: &str) -> Error {
    Error::Model(format!("cannot download {url}: {reason}"))
}

/// Whether a name is safe in a URL and as a file name.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn header<'a>(response: &'a Response<ureq::Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn with_retries<T>(
    url: &str,
    progress: &dyn Progress,
    mut attempt: impl FnMut() -> Result<T, RequestFailure>,
) -> Result<T> {
    let mut failures = 0;
    loop {
        let (cause, wait) = match attempt() {
            Ok(result) => return Ok(result),
            Err(RequestFailure::Permanent(error)) => return Err(error),
            Err(RequestFailure::Transient { cause, wait, made_progress }) => {
                failures = if made_progress { 0 } else { failures };
                (cause, wait.unwrap_or(FIRST_WAIT * (1 << failures)))
            }
        };
        if failures == RETRIES || wait > MAX_WAIT {
            let advice =
                "try later, give --model a folder, or use --method fast, which needs no model";
            return Err(download_error(url, &format!("{cause}; {advice}")));
        }
        progress.note(&format!("{url}: {cause}; trying again in {}", describe_duration(wait)));
        std::thread::sleep(wait);
        failures += 1;
    }
}

impl HubClient {
    pub fn new(token: Option<String>) -> Self {
        // rustls prefers aws-lc for its post-quantum key exchange, but ring builds in a fraction of
        // the time.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(TRANSFER_TIMEOUT))
            .timeout_recv_body(Some(TRANSFER_TIMEOUT))
            .user_agent(concat!("lexsub/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().into(), token, is_token_refused: Cell::new(false) }
    }

    fn send(
        &self,
        url: &str,
        request: &dyn Fn() -> ureq::RequestBuilder<WithoutBody>,
    ) -> Result<Response<ureq::Body>, RequestFailure> {
        let token = self.token.as_ref().filter(|_| !self.is_token_refused.get());
        let authorised = match token {
            Some(token) => request().header("Authorization", format!("Bearer {token}")),
            None => request(),
        };
        let response = authorised.call().map_err(|cause| transient(cause, false))?;
        let status = response.status();
        let meaning = match status.as_u16() {
            ..=399 | 404 | 416 => return Ok(response),
            408 | 429 | 500.. => {
                let wait = header(&response, "retry-after")
                    .and_then(|when| parse_retry_after(when, SystemTime::now()));
                return Err(RequestFailure::Transient {
                    cause: status.to_string(),
                    wait,
                    made_progress: false,
                });
            }
            401 if token.is_some() => {
                self.is_token_refused.set(true);
                return self.send(url, request);
            }
            401 if self.token.is_some() => "the token is not valid, or the model does not exist",
            401 => "the model does not exist, or needs a token in HF_TOKEN",
            403 => {
                "access is denied; a gated model's terms must be accepted on its page, by the owner of HF_TOKEN"
            }
            _ => "the hub refuses the request",
        };
        Err(download_error(url, &format!("{status}: {meaning}")).into())
    }

    /// Asks for the commit and the content hash of a file, which the hub gives in its headers
    /// before it redirects to storage. `None` if there is no such file.
    pub fn locate(&self, url: &str, progress: &dyn Progress) -> Result<Option<RemoteFile>> {
        // A renamed model redirects to its new name first.
        for redirects in 0..2 {
            let request = || {
                self.agent
                    .head(url)
                    .config()
                    .max_redirects(redirects)
                    .max_redirects_will_error(false)
                    .build()
            };
            let response = with_retries(url, progress, || self.send(url, &request))?;
            if response.status() == 404 {
                return Ok(None);
            }
            let name = |key| {
                Some(header(&response, key)?.trim_start_matches("W/").trim_matches('"'))
                    .filter(|name| is_plain_name(name))
            };
            if let Some((commit, etag)) =
                name("x-repo-commit").zip(name("x-linked-etag").or_else(|| name("etag")))
            {
                return Ok(Some(RemoteFile { commit: commit.into(), etag: etag.into() }));
            }
        }
        Err(download_error(url, "the answer names no commit; is HF_ENDPOINT a hub?"))
    }

    /// Downloads `url` to the file `blob`, and checks it against the hash `etag`. `name` labels the
    /// progress bar.
    pub fn download(
        &self,
        url: &str,
        etag: &str,
        blob: &Path,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<()> {
        let path = &blob.with_file_name(format!("{etag}.lexsub-incomplete"));
        let mut partial =
            File::options().create(true).read(true).append(true).open(path).at(path)?;
        // Another process may be fetching the same file.
        if partial.lock().is_ok() && blob.exists() {
            return Ok(());
        }
        let mut furthest = 0;
        with_retries(url, progress, || {
            self.resume(url, (&mut partial, path), &mut furthest, name, progress)
        })?;
        if !has_hash(&mut partial, etag).at(path)? {
            fs::remove_file(path).at(path)?;
            return Err(download_error(url, "the download does not match its checksum; try again"));
        }
        partial.sync_all().and_then(|()| fs::rename(path, blob)).at(blob)
    }

    /// Makes one attempt to append the rest of the file to `partial`. `furthest` is the greatest
    /// length that any attempt has reached.
    fn resume(
        &self,
        url: &str,
        (partial, path): (&mut File, &Path),
        furthest: &mut u64,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<(), RequestFailure> {
        let mut length = partial.metadata().at(path)?.len();
        let response = self.send(url, &|| match length {
            0 => self.agent.get(url),
            _ => self.agent.get(url).header("Range", format!("bytes={length}-")),
        })?;
        match response.status().as_u16() {
            // 416 means that no bytes are left. The checksum will tell whether that is true.
            416 => return Ok(()),
            404 => return Err(download_error(url, "the hub names it, but has no content").into()),
            206 => {}
            _ => length = partial.set_len(0).map(|()| 0).at(path)?,
        }
        let (body, before) = (response.into_body(), *furthest);
        let meter = progress.stage(name, length + body.content_length().unwrap_or(0), Unit::Bytes);
        meter.skip(length);
        let (mut body, mut buffer) = (body.into_reader(), vec![0; 1 << 18]);
        loop {
            let read =
                body.read(&mut buffer).map_err(|cause| transient(cause, *furthest > before))?;
            if read == 0 {
                return Ok(());
            }
            partial.write_all(&buffer[..read]).at(path)?;
            length += read as u64;
            *furthest = length.max(*furthest);
            meter.advance(read as u64);
        }
    }
}

/// Parses a Retry-After header, which holds seconds or a date. A date in the past gives `None`, so
/// that the usual backoff applies.
fn parse_retry_after(when: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(when).ok()?.duration_since(now).ok();
    when.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Whether the file matches `etag`. The hub names large files by their SHA-256, and small ones by
/// git's blob hash. A mirror may use neither, and then any content passes.
fn has_hash(file: &mut File, etag: &str) -> io::Result<bool> {
    let (algorithm, start) = match etag.len() {
        64 => (&digest::SHA256, String::new()),
        40 => (&digest::SHA1_FOR_LEGACY_USE_ONLY, format!("blob {}\0", file.metadata()?.len())),
        _ => return Ok(true),
    };
    file.rewind()?;
    let (mut hash, mut content, mut buffer) =
        (digest::Context::new(algorithm), start.as_bytes().chain(file), vec![0; 1 << 18]);
    while let read @ 1.. = content.read(&mut buffer)? {
        hash.update(&buffer[..read]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>() == etag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_asked_for_in_seconds_or_as_a_date() {
        let start_of_2000 = SystemTime::UNIX_EPOCH + Duration::from_secs(946_684_800);
        let asked =
            ["7", "Sat, 01 Jan 2000 00:01:30 GMT", "Fri, 31 Dec 1999 23:59:59 GMT", "later"];
        let waits = asked.map(|when| Some(parse_retry_after(when, start_of_2000)?.as_secs()));
        assert_eq!(waits, [Some(7), Some(90), None, None]);
    }
}
