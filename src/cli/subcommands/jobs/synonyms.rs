//! `lexsub synonyms`: writes the synonyms that hold across a run's corpus.

use std::path::PathBuf;

use clap::Args;

use crate::cli::options::{CommonOptions, print, require_parent_folder};
use crate::config::Share;
use crate::error::{Error, Result};
use crate::store::io::write_atomically;
use crate::synonyms::{PairThresholds, find_synonyms, solr_file, write_table};
use crate::util::progress::Progress;

#[derive(Args)]
pub struct SynonymsCommand {
    /// An output folder
    dir: PathBuf,
    /// A table if the name ends in .parquet or .jsonl, and otherwise a file for Solr or Elasticsearch [default: the latter, on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The least mean probability of each word in the other's place
    #[arg(long, value_name = "P", default_value = "0.7")]
    min_probability: Share,
    /// The fewest occurrences that must bear a pair out
    #[arg(long, value_name = "N", default_value_t = 5)]
    min_support: u64,
    /// Keep only the N best pairs
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

impl SynonymsCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let extension =
            self.out.as_deref().and_then(|out| out.extension()?.to_str()).map(str::to_lowercase);
        if let Some(
            other @ ("csv" | "tsv" | "json" | "xlsx" | "gz" | "zst" | "bz2" | "xz" | "zip"),
        ) = extension.as_deref()
        {
            return Err(Error::Usage(format!(
                "a table of synonyms is written as .parquet or .jsonl, not as .{other}"
            )));
        }
        self.out.iter().try_for_each(|out| require_parent_folder(out))?;
        let (progress, min_probability) = (common.progress(), self.min_probability.0 as f32);
        let thresholds = PairThresholds { min_probability, min_support: self.min_support };
        let mut pairs =
            find_synonyms(&self.dir, thresholds, &common.lexicon()?, &common.limits(), &progress)?;
        if pairs.is_empty() {
            progress.warn("no pair has enough support; rank more text, or lower --min-support and --min-probability");
        }
        pairs.truncate(self.top.unwrap_or(usize::MAX));
        let json_lines = || {
            let lines =
                pairs.iter().map(|pair| serde_json::to_string(pair).map(|line| line + "\n"));
            lines.collect::<Result<String, _>>().map_err(Error::internal)
        };
        let Some(out) = &self.out else {
            return print(&if common.json { json_lines()? } else { solr_file(&pairs) });
        };
        match extension.as_deref() {
            Some("parquet") => write_table(&pairs, out)?,
            Some("jsonl") => write_atomically(out, json_lines()?.as_bytes())?,
            _ => write_atomically(out, solr_file(&pairs).as_bytes())?,
        }
        common.print(&serde_json::json!({ "pairs": pairs.len() }), |_| {
            format!("Wrote {} pairs to {}.\n", pairs.len(), out.display())
        })
    }
}
