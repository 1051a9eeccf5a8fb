//! The header that starts every binary file of lexsub, so that a reader can refuse a file of the
//! wrong kind or version with a clear message.
//!
//! The header is `lexsub`, a six-byte tag, and a little-endian `u32` version.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, ParseContext, Result};

#[cfg(target_endian = "big")]
compile_error!("stored arrays are little-endian and are mapped as they are");

const MAGIC: &[u8; 6] = b"lexsub";
pub const HEADER_BYTES: usize = 16;

/// A kind of binary file, in the version that this build reads and writes.
#[derive(Clone, Copy)]
pub struct Format {
    pub tag: &'static [u8; 6],
    /// The name of the format in error messages.
    pub name: &'static str,
    pub version: u32,
}

impl Format {
    pub fn header(self) -> Vec<u8> {
        [MAGIC.as_slice(), self.tag, &self.version.to_le_bytes()].concat()
    }

    pub fn check_header(self, bytes: &[u8], path: &Path) -> Result<()> {
        let rest = bytes.strip_prefix(MAGIC).and_then(|rest| rest.strip_prefix(self.tag));
        let Some(version) = rest.and_then(<[u8]>::first_chunk) else {
            return Err(Error::invalid(path, format!("not a lexsub {} file", self.name)));
        };
        check_version(path, self.name, u32::from_le_bytes(*version), self.version)
    }

    /// Checks the header, and returns the bytes that follow it.
    pub fn content<'a>(self, bytes: &'a [u8], path: &Path) -> Result<&'a [u8]> {
        self.check_header(bytes, path).map(|()| &bytes[HEADER_BYTES..])
    }

    /// Serialises and compresses `value` behind the header, for data that is always read whole.
    pub fn pack(self, value: &impl Serialize) -> Result<Vec<u8>> {
        let serialised = postcard::to_stdvec(value).map_err(Error::internal)?;
        let mut packed = self.header();
        zstd::stream::copy_encode(serialised.as_slice(), &mut packed, 19)
            .map_err(Error::internal)?;
        Ok(packed)
    }

    /// Reverses [`Self::pack`]. `path` is used only in error messages.
    pub fn unpack<T: DeserializeOwned>(self, bytes: &[u8], path: &Path) -> Result<T> {
        let serialised = zstd::decode_all(self.content(bytes, path)?).or_invalid(path)?;
        postcard::from_bytes(&serialised).or_invalid(path)
    }
}

pub fn check_version(path: &Path, name: &str, found: u32, supported: u32) -> Result<()> {
    if found == supported {
        return Ok(());
    }
    let reason =
        format!("{name} format version {found}, but this lexsub reads version {supported}");
    Err(Error::invalid(path, reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_and_newer_files_are_refused_by_name() {
        let format = Format { tag: b"sample", name: "sample", version: 1 };
        let path = Path::new("x");
        let newer = Format { version: 2, ..format }.pack(&7u8).unwrap();
        let message = |bytes: &[u8]| format.unpack::<u8>(bytes, path).unwrap_err().to_string();
        assert_eq!(message(&newer), "x: sample format version 2, but this lexsub reads version 1");
        assert_eq!(message(b"lex"), "x: not a lexsub sample file");
        assert_eq!(format.unpack::<u8>(&format.pack(&7u8).unwrap(), path).unwrap(), 7);
    }
}
