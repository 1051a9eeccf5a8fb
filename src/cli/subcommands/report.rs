//! `lexsub report`: writes an HTML page about a run, and prints the page's path.

use std::path::PathBuf;

use clap::Args;

use crate::cli::options::CommonOptions;
use crate::error::Result;
use crate::report;
use crate::store::publish::REPORT;

#[derive(Args)]
pub struct ReportCommand {
    /// An output folder
    dir: PathBuf,
    /// Another run to compare with [default: the figures of the run that this one replaced]
    #[arg(long, value_name = "DIR")]
    previous: Option<PathBuf>,
    /// [default: DIR/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl ReportCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let page = self.out.unwrap_or_else(|| self.dir.join(REPORT));
        report::write(&self.dir, self.previous.as_deref(), &page)?;
        common.print(&page.to_string_lossy(), |page| format!("{page}\n"))
    }
}
