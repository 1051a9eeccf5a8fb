//! Runs a job on a small text, and looks into the resources that it built.

use lexsub::{Job, Resources};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let corpus = folder.path().join("corpus.txt");
    std::fs::write(&corpus, "The big dog barked. The large dog barked.\n".repeat(5))?;

    let job = Job::from_toml("method = 'fast'")?.add_input(corpus).out(folder.path().join("out"));
    let summary = job.run()?;
    println!("{} substitutes for {} targets", summary.substitutes, summary.targets);

    let resources = Resources::open(&summary.out)?;
    assert_eq!(resources.ngram_count("the big dog")?, 5);
    assert_eq!(resources.neighbours("big", "a")?[0].lemma, "large");
    Ok(())
}
