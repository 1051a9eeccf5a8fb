//! Requests to a model hub. They are retried with backoff, and a download goes on where it stopped,
//! in this process or the next.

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

/// The waits between attempts start at this and double, which comes to 15 s in all.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const RETRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A transfer is broken off and resumed after so long, in case it has stalled.
const TRANSFER_TIME: Duration = Duration::from_secs(300);

pub struct Client {
    agent: ureq::Agent,
    token: Option<String>,
}

enum Failure {
    Final(Error),
    /// With the wait that the server asked for, and whether the attempt got anywhere.
    Passing {
        cause: String,
        wait: Option<Duration>,
        advanced: bool,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

fn passing(cause: impl ToString, advanced: bool) -> Failure {
    Failure::Passing { cause: cause.to_string(), wait: None, advanced }
}

fn refusal(url: &str, reason: &str) -> Error {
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
    mut attempt: impl FnMut() -> Result<T, Failure>,
) -> Result<T> {
    let mut failures = 0;
    loop {
        let (cause, wait) = match attempt() {
            Ok(result) => return Ok(result),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Passing { cause, wait, advanced }) => {
                failures = if advanced { 0 } else { failures };
                (cause, wait.unwrap_or(FIRST_WAIT * (1 << failures)))
            }
        };
        if failures == RETRIES || wait > LONGEST_WAIT {
            let advice =
                "try later, give --model a folder, or use --method fast, which needs no model";
            return Err(refusal(url, &format!("{cause}; {advice}")));
        }
        progress.note(&format!("{url}: {cause}; trying again in {}", describe_duration(wait)));
        std::thread::sleep(wait);
        failures += 1;
    }
}

impl Client {
    pub fn new(token: Option<String>) -> Self {
        // rustls prefers aws-lc for its post-quantum exchange, but ring builds in a fraction of the time.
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
            .timeout_recv_response(Some(TRANSFER_TIME))
            .timeout_recv_body(Some(TRANSFER_TIME))
            .user_agent(concat!("lexsub/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().into(), token }
    }

    fn send(
        &self,
        url: &str,
        mut request: ureq::RequestBuilder<WithoutBody>,
    ) -> Result<Response<ureq::Body>, Failure> {
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|cause| passing(cause, false))?;
        let status = response.status();
        let meaning = match status.as_u16() {
            ..=399 | 416 => return Ok(response),
            408 | 429 | 500.. => {
                let wait = header(&response, "retry-after")
                    .and_then(|when| asked_wait(when, SystemTime::now()));
                return Err(Failure::Passing { cause: status.to_string(), wait, advanced: false });
            }
            401 if self.token.is_some() => "the token is not valid, or the model does not exist",
            401 => "the model does not exist, or needs a token in HF_TOKEN",
            403 => {
                "access is denied; a gated model's terms must be accepted on its page, by the owner of HF_TOKEN"
            }
            404 => {
                "no such model or revision, or it lacks one of config.json, tokenizer.json and model.safetensors"
            }
            _ => "the hub refuses the request",
        };
        Err(refusal(url, &format!("{status}: {meaning}")).into())
    }

    /// The commit and the content hash of a file. The hub gives them before it redirects to storage.
    pub fn locate(&self, url: &str, progress: &dyn Progress) -> Result<[String; 2]> {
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
            let response = with_retries(url, progress, || self.send(url, request()))?;
            let name = |key| {
                Some(header(&response, key)?.trim_start_matches("W/").trim_matches('"'))
                    .filter(|name| is_plain_name(name))
            };
            if let Some((commit, etag)) =
                name("x-repo-commit").zip(name("x-linked-etag").or_else(|| name("etag")))
            {
                return Ok([commit.into(), etag.into()]);
            }
        }
        Err(refusal(url, "the answer names no commit; is HF_ENDPOINT a hub?"))
    }

    /// Makes the file `blob`, whose hash is `etag`.
    pub fn download(
        &self,
        url: &str,
        etag: &str,
        blob: &Path,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<()> {
        let path = &blob.with_file_name(format!("{etag}.lexsub-incomplete"));
        let mut draft = File::options().create(true).read(true).append(true).open(path).at(path)?;
        // Another process may be fetching the same file.
        if draft.lock().is_ok() && blob.exists() {
            return Ok(());
        }
        let mut furthest = 0;
        with_retries(url, progress, || {
            self.resume(url, (&mut draft, path), &mut furthest, name, progress)
        })?;
        if !has_hash(&mut draft, etag).at(path)? {
            fs::remove_file(path).at(path)?;
            return Err(refusal(url, "the download does not match its checksum; try again"));
        }
        draft.sync_all().and_then(|()| fs::rename(path, blob)).at(blob)
    }

    fn resume(
        &self,
        url: &str,
        (draft, path): (&mut File, &Path),
        furthest: &mut u64,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<(), Failure> {
        let mut held = draft.metadata().at(path)?.len();
        let request = self.agent.get(url);
        let response = self.send(
            url,
            if held > 0 { request.header("Range", format!("bytes={held}-")) } else { request },
        )?;
        match response.status().as_u16() {
            // There is no more, and the checksum will tell if that is so.
            416 => return Ok(()),
            206 => {}
            _ => held = draft.set_len(0).map(|()| 0).at(path)?,
        }
        let (body, before) = (response.into_body(), *furthest);
        let meter = progress.stage(name, held + body.content_length().unwrap_or(0), Unit::Bytes);
        meter.skip(held);
        let (mut body, mut buffer) = (body.into_reader(), vec![0; 1 << 18]);
        loop {
            let read =
                body.read(&mut buffer).map_err(|cause| passing(cause, *furthest > before))?;
            if read == 0 {
                return Ok(());
            }
            draft.write_all(&buffer[..read]).at(path)?;
            held += read as u64;
            *furthest = held.max(*furthest);
            meter.advance(read as u64);
        }
    }
}

/// Retry-After holds seconds or a date. A date that has passed leaves the wait to us.
fn asked_wait(when: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(when).ok()?.duration_since(now).ok();
    when.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Large files are named by their SHA-256, and small ones by git's hash. A mirror may use neither.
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
        let waits = asked.map(|when| Some(asked_wait(when, start_of_2000)?.as_secs()));
        assert_eq!(waits, [Some(7), Some(90), None, None]);
    }
}
