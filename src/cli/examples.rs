//! The examples at the end of each command's help. `scripts/checks/check_docs.py` runs them.

/// One example on each line. It is shown in the help of the command that it starts with, and of
/// that command's parent. The top-level help shows the first for `run`, `suggest` and `sql`.
const EXAMPLES: &str = r#"
run --input corpus/ --out results --method fast --features all
run --input corpus.txt.zst --out sample --max-targets 500
suggest "He was a [bright] boy."
suggest --method fast --resources results --explain < sentences.txt
rewrite reviews.jsonl --out augmented.jsonl --copies 3 --share 10% --protect not,never
rewrite corpus.txt --simpler
synonyms results --out synonyms.txt
senses results dog
senses results
sql results "SELECT word, substitute, text FROM in_context WHERE rank = 1 LIMIT 10"
sql results --attach old=sample --file queries.sql --format csv
report results --previous sample --out report.html
init job.toml
fetch --method fused
doctor
verify results
annotate corpus/ > corpus.conllu
ngrams build corpus/ --out counts
ngrams get counts "of the" "<S> the"
ngrams export counts --out web1t
ngrams import web1t --out imported
ngrams merge counts results --out summed
thesaurus build corpus/ --out similar
thesaurus similar similar big --pos a
thesaurus export similar --out jobimtext
thesaurus import jobimtext/neighbours.tsv --out imported
eval lst_all.xml --gold lst_test.gold --method fast --resources results
export labels.jsonl --method fast --resources results --out table
train ranker --data labels.jsonl --method fast --resources results --out ranker.json
train annotator train.conllu --out annotator.bin
rerank results --ranker ranker.json
cluster scheduler
cluster executor --scheduler df://127.0.0.1:50050
completions bash > lexsub.bash
"#;

/// The examples that need data which no example above makes.
const FOR_MAINTAINERS: &str = "
train lexicon --wordnet wordnet/ --out lexicon.bin
train similar --out similar.bin
train patterns parsed/ --out patterns.bin
";

fn starting_with(path: &str) -> impl Iterator<Item = &'static str> {
    let lines = EXAMPLES.lines().chain(FOR_MAINTAINERS.lines()).filter(|line| !line.is_empty());
    lines.filter(move |line| format!("{line} ").starts_with(path))
}

/// Adds the examples to the help of `command` and of all its subcommands. `path` is the command's
/// names, each followed by a space, and is empty for `lexsub` itself.
pub fn with_examples(command: clap::Command, path: &str) -> clap::Command {
    let lines: Vec<_> = match path {
        "" => ["run ", "suggest ", "sql "]
            .iter()
            .filter_map(|path| starting_with(path).next())
            .collect(),
        _ => starting_with(path).collect(),
    };
    let examples: String = lines.iter().map(|line| format!("\n  lexsub {line}")).collect();
    let rest = command.get_after_help().map_or(String::new(), |rest| format!("\n\n{rest}"));
    let command = if lines.is_empty() {
        command
    } else {
        command.after_help(format!("Examples:{examples}{rest}"))
    };
    command.mut_subcommands(|subcommand| {
        let path = format!("{path}{} ", subcommand.get_name());
        with_examples(subcommand, &path)
    })
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    fn without_example(command: &Command) -> Vec<&str> {
        let subcommand = command
            .get_subcommands()
            .filter(|subcommand| !subcommand.is_hide_set())
            .flat_map(without_example);
        subcommand.chain(command.get_after_help().is_none().then(|| command.get_name())).collect()
    }

    #[test]
    fn every_command_has_an_example() {
        let command = super::with_examples(crate::cli::Cli::command(), "");
        assert_eq!(without_example(&command), [""; 0]);
        command.debug_assert();
    }
}
