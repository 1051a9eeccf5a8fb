//! Feeds each of our parsers damaged copies of a good file, and checks that none panics.
//!
//! The mutations are seeded. LEXSUB_FUZZ_SECONDS sets a least time for each test.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;

use crate::annotate::Annotator;
use crate::corpus::{InputFile, ReadOptions, for_each_line, split_in_groups};
use crate::error::Result;
use crate::eval::{Answers, Dataset, DatasetFiles};
use crate::features::PoolFeatures;
use crate::lexicon::{self, Lexicon};
use crate::ngrams::{ChunkNgrams, NgramSettings, web1t};
use crate::rank::Ranker;
use crate::text::Pos;
use crate::thesaurus::{ChunkLines, FileKind};

const LEAST_ROUNDS: usize = 200;
/// Strings that are special to some parser.
#[rustfmt::skip]
const SPECIAL_STRINGS: &[&str] = &[
    "\n", "\n\n", "\r", "\t", " ", "\"", ",", ";", "::", "#", "-", ".", "=", "<", ">", "&#", "{", "[", "\\", "_", "'s",
    "0", "-1", "99999999999999999999", "4294967295", "1e40", "nan", "é", "İ", "\u{301}", "\u{feff}", "\u{a0}", "😀", "\0",
];

fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let start = random.usize(..=bytes.len());
    let longest = if random.u8(..4) == 0 { 80 } else { 3 };
    let span = start..bytes.len().min(start + random.usize(..longest));
    let new = match random.u8(..6) {
        0 => Vec::new(),
        1 => vec![random.u8(..)],
        2 => bytes[span.clone()].repeat(random.usize(2..40)),
        3 => bytes[random.usize(..=bytes.len())..].iter().copied().take(span.len()).collect(),
        _ => SPECIAL_STRINGS[random.usize(..SPECIAL_STRINGS.len())].into(),
    };
    bytes.splice(span, new);
}

/// Calls `parse` with a folder of `files`, again and again, with one of them damaged each time.
fn fuzz(files: &[(&str, impl AsRef<[u8]>)], mut parse: impl FnMut(&Path) -> Result<()>) {
    let (folder, start) = (tempfile::tempdir().unwrap(), Instant::now());
    let write = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    files.iter().for_each(|(name, good)| write(name, good.as_ref()));
    parse(folder.path()).unwrap();
    let seconds =
        std::env::var("LEXSUB_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (mut random, mut rounds) = (fastrand::Rng::with_seed(7), 0);
    while rounds < LEAST_ROUNDS || start.elapsed().as_secs() < seconds {
        let (name, good) = &files[rounds % files.len()];
        let mut bytes = good.as_ref().to_vec();
        (0..random.usize(1..6)).for_each(|_| mutate(&mut bytes, &mut random));
        write(name, &bytes);
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(folder.path())));
        assert!(outcome.is_ok(), "{name}: {:?}", String::from_utf8_lossy(&bytes));
        write(name, good.as_ref());
        rounds += 1;
    }
    println!("{}: {rounds} rounds", files[0].0);
}

/// Fuzzes a corpus reader and the annotator after it, whose spans must lie within their sentence.
fn fuzz_corpus(name: &str, good: impl AsRef<[u8]>) {
    let annotator = Annotator::embedded(lexicon::for_tests()).unwrap();
    fuzz(&[(name, good)], |folder| {
        split_in_groups(
            &InputFile::discover(&[folder.join(name)], &ReadOptions::default(), <_>::default())?.0,
            1,
            |chunks| {
                for sentence in chunks.iter().flat_map(|chunk| annotator.annotate_chunk(chunk).0) {
                    assert!(
                        sentence
                            .tokens
                            .iter()
                            .all(|token| sentence.text.get(token.span.clone()).is_some())
                    );
                }
                Ok(())
            },
        )
    });
}

#[test]
fn text() {
    let wrapped = "Dr. Lee didn't say \"stop\" at 3.50 p.m., or write to a@b.org, and\nso the well-known boys' café (www.x.org/a) stayed open until\nlate.\n\nWhy?\n";
    fuzz_corpus("a.txt", wrapped);
}

#[test]
fn conllu() {
    let block = "# newdoc\n# text = don't go\n1-2 don't _ _ _ _ _ _ _ _\n1 do do AUX _ _ 3 aux _ _\n2 n't _ PART RB _ 3 advmod _ _\n2.1 x _ _ _ _ _ _ _ _\n3 go go VERB _ Tense=Past 0 root _ SpaceAfter=No\n\n";
    let tabbed =
        |line: &str| if line.starts_with('#') { line.into() } else { line.replace(' ', "\t") };
    fuzz_corpus("a.conllu", block.split_inclusive('\n').map(tabbed).collect::<String>());
}

#[test]
fn csv() {
    fuzz_corpus("a.csv", "Title\nid,text,n\n1,\"A \"\"b\"\",\nc.\",2\n2,d,\n");
}

#[test]
fn json_lines() {
    fuzz_corpus(
        "a.jsonl",
        "{\"id\":1,\"text\":\"A b.\\r\\n\\u00e9 c\"}\n{\"text\":null,\"x\":{\"y\":[1]}}\n",
    );
}

#[test]
fn json_array() {
    fuzz_corpus(
        "a.json",
        r#"[{"text":"A \"b\" \ud83d.","x":[1,{"y":"],"}]}, {"text":"\ud83d\ude00 c"}]"#,
    );
}

#[test]
fn labelled_lines_and_articles() {
    fuzz_corpus("leipzig", "1\tA b.\n2\tC d.\n");
    fuzz_corpus("fasttext", "__label__a A b.\nC d. __label__b\n");
    fuzz_corpus("wiki_00", "<doc id=\"1\" url=\"u\" title=\"A\">\nA\n\nB &amp; c.\n</doc>\n");
    fuzz_corpus("spacy.conllu", include_str!("../../tests/fixtures/corpora/spacy.conllu"));
}

#[test]
fn archives_and_crawls() {
    let unpacked = |packed: &[u8]| {
        let mut bytes = Vec::new();
        flate2::read::MultiGzDecoder::new(packed).read_to_end(&mut bytes).map(|_| bytes).unwrap()
    };
    fuzz_corpus("a.zip", include_bytes!("../../tests/fixtures/corpora/texts.zip"));
    fuzz_corpus("a.tar", unpacked(include_bytes!("../../tests/fixtures/corpora/texts.tar.gz")));
    fuzz_corpus(
        "a.wet",
        unpacked(include_bytes!("../../tests/fixtures/corpora/crawl.warc.wet.gz")),
    );
}

#[test]
fn web1t_and_jobimtext() {
    let files = [
        ("counts", "a b\t3\n<S> a\t1\n"),
        ("neighbours", "a#NN\tb#NN\t3.5\n"),
        ("contexts", "a#NN\tb#VB#-dobj\t2\n"),
    ];
    let settings = NgramSettings::default();
    fuzz(&files, |folder| {
        let (mut counts, mut lines) = (ChunkNgrams::new(&settings), ChunkLines::default());
        for_each_line(&folder.join("counts"), |line| web1t::add_line(line, &mut counts))?;
        for_each_line(&folder.join("neighbours"), |line| lines.add(line, FileKind::Neighbours))?;
        for_each_line(&folder.join("contexts"), |line| lines.add(line, FileKind::Contexts))
    });
}

#[test]
fn lightgbm() {
    let model = "tree\nnum_class=1\nnum_tree_per_iteration=1\nmax_feature_idx=1\nobjective=lambdarank\nfeature_names=pos_code a\n\nTree=0\nnum_leaves=3\nnum_cat=1\nsplit_feature=0 1\nthreshold=0 0.5\ndecision_type=1 10\nleft_child=1 -1\nright_child=-2 -3\nleaf_value=0.1 0.2 0.3\ncat_boundaries=0 1\ncat_threshold=5\nis_linear=0\n\nend of trees\n";
    let features =
        PoolFeatures { rows: vec![vec![Some(1.0)], vec![None]], ..PoolFeatures::default() };
    fuzz(&[("trees.txt", model)], |folder| {
        let path = folder.join("trees.txt");
        let ranker = Ranker::parse(&std::fs::read(&path).unwrap(), &path, &["a".into()])?;
        assert_eq!(ranker.rank(Pos::Noun, &features).len(), 2);
        Ok(())
    });
}

#[test]
fn wordnet() {
    let mut files = vec![
        (
            "data.noun",
            "  1 licence\n10 03 n 01 beast 0 000 | x\n20 05 n 02 sea_cow 0 Cow 1 002 @ 10 n 0000 ! 10 n 0101 | y\n",
        ),
        ("index.noun", "beast n 1 0 1 0 10\nsea_cow n 1 1 @ 1 0 20\ncow n 1 1 @ 1 0 20\n"),
        ("noun.exc", "kine cow\n"),
        ("cntlist.rev", "beast%1:03:00:: 1 4\n"),
    ];
    let others = ["verb", "adj", "adv"]
        .map(|pos| [format!("data.{pos}"), format!("index.{pos}"), format!("{pos}.exc")]);
    files.extend(others.as_flattened().iter().map(|name| (name.as_str(), "")));
    fuzz(&files, |folder| {
        let lexicon = Lexicon::load(Some(folder))?;
        lexicon.entries().for_each(|entry| drop(lexicon.relatives(entry)));
        Ok(())
    });
}

#[test]
fn datasets_and_answers() {
    let files = [
        (
            "a.xml",
            "<corpus><lexelt item=\"bright.a\"><instance id=\"1\"><context>A &#8221 ; <head>bright</head> boy .</context></instance></lexelt></corpus>",
        ),
        ("a.gold", "bright.a 1 :: clever 3;well-read 1;\n"),
        ("a.preprocessed", "bright.a\t1\t1\ta bright boy\n"),
        ("a.candidates", "bright.a::clever;shining\n"),
        ("a.best", "bright.a 1 :: clever\n"),
        ("a.oot", "bright.a 1 ::: clever;able\n"),
        ("a.ranked", "RESULT\tbright.a 1\tclever 0.5\tshining 0.1\n"),
    ];
    let annotator = Annotator::embedded(lexicon::for_tests()).unwrap();
    fuzz(&files, |folder| {
        for name in ["a.xml", "a.preprocessed"] {
            let files = DatasetFiles {
                items: folder.join(name),
                gold: None,
                candidates: Some(folder.join("a.candidates")),
            };
            let dataset = Dataset::read(&files, lexicon::for_tests(), &mut annotator.worker())?;
            dataset
                .items
                .iter()
                .try_for_each(|item| item.annotate(&mut annotator.worker()).map(drop))?;
            let answers = ["a.best", "a.oot", "a.ranked"].map(|name| folder.join(name));
            Answers::read(&answers, &dataset, &crate::util::progress::Silent)?;
        }
        Ok(())
    });
}

#[test]
fn labels_and_rankers() {
    let files = [
        (
            "a.json",
            r#"{"contexts":{"c":{"context":"A bright boy."}},"targets":{"t":{"context_id":"c","target":"bright","offset":2,"pos":"ADJ"}},"substitutes":{"s":{"target_id":"t","substitute":"smart"}},"substitute_labels":{"s":["TRUE","FALSE"]}}"#,
        ),
        (
            "a.csv",
            "context_id\ttarget\ttarget_pos\ttarget_position\tgolden_related\tcontext\n1\tboy\tn\t2,5\tlad:2, kid:1\tA boy.\n",
        ),
        (
            "a.jsonl",
            r#"{"text":"A bright boy.","char_start":2,"char_end":8,"pos":"a","substitutes":["smart"],"votes":[3],"candidates":["dim"]}"#,
        ),
        (
            "ranker",
            r#"{"version":1,"copies":["raw","rank"],"bias":0,"calibration":null,"features":[{"name":"a","scale":{"mean":0,"deviation":1,"size":1},"all":[1,2],"by_pos":[[0,1],[0,0],[0,0],[0,0]]}],"categories":{"x":1},"networks":[{"bias":0,"units":[{"inputs":[1,2],"bias":[0,0,0,0],"output":1}]}]}"#,
        ),
    ];
    let (annotator, names) = (Annotator::embedded(lexicon::for_tests()).unwrap(), ["a".into()]);
    let features =
        PoolFeatures { rows: vec![vec![Some(1.0)], vec![None]], ..PoolFeatures::default() };
    fuzz(&files, |folder| {
        for name in ["a.json", "a.csv", "a.jsonl"] {
            let files = DatasetFiles { items: folder.join(name), gold: None, candidates: None };
            let dataset = Dataset::read(&files, lexicon::for_tests(), &mut annotator.worker())?;
            dataset
                .items
                .iter()
                .try_for_each(|item| item.annotate(&mut annotator.worker()).map(drop))?;
        }
        let ranker = Ranker::parse(&std::fs::read(folder.join("ranker")).unwrap(), folder, &names)?;
        assert_eq!(ranker.rank(Pos::Noun, &features).len(), 2);
        assert!(ranker.explain(Pos::Noun, &features, &names).strongest(1, 1).len() <= 1);
        Ok(())
    });
}
