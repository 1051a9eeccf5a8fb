//! Runs a job on the built-in sample, and looks into the resources that it built.

use lexsub::{Job, Resources};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let summary = Job::from_toml("method = 'fast'")?.out(folder.path()).run()?;
    println!("{} substitutes for {} targets", summary.substitutes, summary.targets);

    let resources = Resources::open(&summary.out)?;
    println!("\"of the\" occurs {} times", resources.ngram_count("of the")?);
    Ok(())
}
