//! `lexsub verify`: checks every file of an output folder against its checksum, and lists the
//! damaged ones.

use std::path::Path;

use indicatif::HumanBytes;

use crate::cli::options::CommonOptions;
use crate::error::{Error, Result};
use crate::store::publish::{Verified, verify};

pub fn execute(dir: &Path, common: &CommonOptions) -> Result<()> {
    let verified = verify(dir, &common.progress())?;
    common.print(&verified, |Verified { files, bytes, faults }| match faults.is_empty() {
        true => format!("All {files} files ({}) are whole.\n", HumanBytes(*bytes)),
        false => faults.join("\n") + "\n",
    })?;
    if verified.faults.is_empty() {
        return Ok(());
    }
    let remedy = "delete the files above, and run the job again to make them anew";
    Err(Error::invalid(dir, format!("damaged; {remedy}")))
}
