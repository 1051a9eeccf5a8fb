//! Stands in for `lexsub sql` and `lexsub cluster` in a build without their Cargo features, so that
//! the user is told how to get them.

use std::ffi::OsString;

use clap::Args;

use crate::error::{Error, Result};

/// This build lacks the command; `cargo install --locked --path .` builds lexsub with it
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct MissingFeature {
    // Takes any arguments, `--help` included, so that the parser does not complain of them first.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    ignored: Vec<OsString>,
}

impl MissingFeature {
    pub fn refuse(self, feature: &str) -> Result<()> {
        Err(Error::Usage(format!(
            "this build lacks the feature `{feature}`; `cargo install --locked --path .` builds lexsub with it"
        )))
    }
}
