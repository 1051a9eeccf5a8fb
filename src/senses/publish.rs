//! Adds the tables `senses` and `target_senses` to an output folder. The next run or reranking
//! removes them, since they describe the substitutes that it replaces.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::induce::{WordSense, senses_of};
use crate::commands::ranked_targets::RankedFiles;
use crate::config::Limits;
use crate::error::Result;
use crate::exec::Runner;
use crate::store::publish::{Manifest, Publication};
use crate::store::tables::{self, Cell, SENSE_TABLES, TableWriter};
use crate::store::tasks::{EarlyExit, Stage};
use crate::text::Word;
use crate::util::progress::Progress;

const SENSES: Stage = Stage { name: "find senses", version: 1 };

#[derive(Serialize, Deserialize)]
pub struct SenseTotals {
    pub words: u64,
    pub senses: u64,
    pub targets: u64,
}

pub fn publish_senses(
    folder: &Path,
    limits: &Limits,
    progress: &dyn Progress,
) -> Result<SenseTotals> {
    // Opening the runner would create the folder, so first check that it is an output folder.
    Manifest::read(folder)?;
    let runner = Runner::open(folder, limits, progress)?;
    let manifest = Manifest::read(folder)?;
    let files = RankedFiles::all_in(&manifest)?.into_iter().flat_map(|files| files.0);
    let inputs: Vec<_> = files.map(|file| file.digest.checksum).collect();
    let task = runner.local_tasks().run(SENSES, &inputs, |out| {
        let (mut rows, mut targets) = (TableWriter::create(out, &tables::target_senses())?, 0);
        let assign = &mut |id, sense| {
            targets += 1;
            rows.push([Cell::Int(id), Cell::index(sense)])
        };
        let senses = senses_of(&manifest, &|_| true, assign, &runner.budget.temp_dir, progress)?;
        rows.finish()?;
        write_senses(&senses, out)?;
        let words = senses.iter().filter(|sense| sense.sense == 1).count() as u64;
        Ok(SenseTotals { words, senses: senses.len() as u64, targets })
    });
    let (task, mut publication) = (task.map_err(EarlyExit::into_error)?, Publication::default());
    SENSE_TABLES.iter().try_for_each(|table| publication.add_table(table, &task))?;
    publication.describe(SENSE_TABLES[0], &task.summary)?;
    publication.publish(&runner.workspace, false, progress).map(|()| task.summary)
}

fn write_senses(senses: &[WordSense], folder: &Path) -> Result<()> {
    let mut rows = TableWriter::create(folder, &tables::senses())?;
    for WordSense { lemma, pos, sense, occurrences, share, substitutes, examples, .. } in senses {
        rows.push([
            Cell::Text(lemma),
            Cell::Text(pos),
            Cell::index(*sense),
            Cell::Int(*occurrences as i64),
            Cell::Float(Some(*share)),
            Cell::List(&Vec::from_iter(substitutes.iter().map(Word::as_str))),
            Cell::List(&Vec::from_iter(examples.iter().map(String::as_str))),
        ])?;
    }
    rows.finish()
}
