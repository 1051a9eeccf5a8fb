//! Object storage. An object is addressed like a file, by a path that starts with `s3://`.

mod lease;
#[cfg(feature = "s3")]
mod s3;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub(super) use lease::Lease;
#[cfg(all(feature = "s3", feature = "sql"))]
pub use s3::client;

use crate::error::{Error, Result};

const SCHEME: &str = "s3://";
const SECRETS: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_TOKEN"];

pub struct Object {
    pub path: PathBuf,
    pub bytes: u64,
    /// Changes whenever the content does.
    pub version: String,
}

/// Every write is whole or absent, and nothing can be renamed.
pub trait Remote: Sync {
    fn head(&self, path: &Path) -> Result<Option<Object>>;
    /// All objects below `folder`, at any depth.
    fn list(&self, folder: &Path) -> Result<Vec<Object>>;
    /// The content and the version of a small object.
    fn read(&self, path: &Path) -> Result<Option<(Vec<u8>, String)>>;
    fn read_ranges(&self, path: &Path, ranges: Vec<Range<u64>>) -> Result<Vec<Vec<u8>>>;
    fn write(&self, path: &Path, bytes: Vec<u8>) -> Result<()>;
    /// Writes only if the object has the version `expected`, or with `None` is absent. Returns the
    /// new version if it did.
    fn swap(&self, path: &Path, bytes: Vec<u8>, expected: Option<&str>) -> Result<Option<String>>;
    fn download(&self, path: &Path, local: &Path) -> Result<()>;
    fn upload(&self, local: &Path, path: &Path) -> Result<()>;
    fn copy(&self, from: &Path, to: &Path) -> Result<()>;
    /// Those that are absent are no error.
    fn remove(&self, paths: &[PathBuf]) -> Result<()>;
}

/// Any address counts, so that one which we cannot reach is refused, not taken for a local folder.
pub fn is_remote(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    let scheme = bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    scheme > 1 && bytes[scheme..].starts_with(b"://")
}

/// `None` for a path of the file system.
pub fn of(path: &Path) -> Result<Option<&'static dyn Remote>> {
    if !is_remote(path) {
        return Ok(None);
    } else if !path.to_string_lossy().starts_with(SCHEME) {
        return Err(Error::Usage(format!(
            "of addresses, only {SCHEME} is known; give that, or a path"
        )));
    }
    #[cfg(feature = "s3")]
    return s3::locate(path).map(|_| Some(&s3::S3 as &dyn Remote));
    #[cfg(not(feature = "s3"))]
    Err(Error::Usage("this lexsub was built without the feature `s3`".into()))
}

/// A server that refuses a request may quote it, credentials and all. Of its answer only the code
/// and the message stay, and the credentials of the environment go wherever they are.
pub fn without_secrets(text: &str) -> String {
    let mut text = text.to_owned();
    while let Some(start) = text.find("<Error>") {
        let end =
            text[start..].find("</Error>").map_or(text.len(), |at| start + at + "</Error>".len());
        let field =
            |name: &str| text[start..end].split_once(&format!("<{name}>"))?.1.split('<').next();
        let gist = ["Code", "Message"].into_iter().filter_map(field).collect::<Vec<_>>().join(": ");
        text.replace_range(text[..start].rfind("<?xml").unwrap_or(start)..end, &gist);
    }
    // A stand-in as short as "any" would match ordinary words.
    let secrets = SECRETS.into_iter().flat_map(std::env::var).filter(|secret| secret.len() >= 8);
    secrets.fold(text, |text, secret| text.replace(&secret, "***"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refusal_keeps_only_its_code_and_message() {
        let answer = "403: <?xml version=\"1.0\"?>\n<Error><Code>Bad</Code><Message>No.</Message>\
            <AWSAccessKeyId>AKIA1</AWSAccessKeyId><CanonicalRequest>token</CanonicalRequest></Error>!";
        assert_eq!(super::without_secrets(answer), "403: Bad: No.!");
    }
}
