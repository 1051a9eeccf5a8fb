//! Tests of rewriting with the method `fast`, which needs no model.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::change::Change;
use super::proposal::{ChangeKind, EditProposal};
use super::*;
use crate::candidates::{Candidate, Target};
use crate::config::{MethodVariants, Share};
use crate::corpus::{EditableText, LineLayout, Replacement, TextRecord, TextShape};
use crate::engine::{ModelLoader, TextSuggester};
use crate::lexicon::Lexicon;
use crate::util::progress::Silent;

static FAST: LazyLock<TextSuggester> = LazyLock::new(|| {
    let method = MethodVariants::load("fast", &<_>::default()).unwrap().generating;
    let loader =
        &mut ModelLoader::find([&method], &<_>::default(), <_>::default(), &Silent).unwrap();
    TextSuggester::new(&method, Lexicon::load(None).unwrap(), <_>::default(), loader).unwrap()
});

const SHAPES: [TextShape; 3] = [
    TextShape::Field(LineLayout::Paragraphs),
    TextShape::Field(LineLayout::Wrapped),
    TextShape::WrappedLines,
];

fn rewritten(texts: &[&str], settings: RewriteSettings) -> Vec<String> {
    let editable =
        Vec::from_iter(texts.iter().map(|text| EditableText::new("", 1, text, SHAPES[0])));
    let all = Rewriter::new(&FAST, settings).unwrap().rewrite(&editable, &Silent).unwrap();
    let copies = texts
        .iter()
        .zip(all)
        .flat_map(|(text, copies)| copies.into_iter().map(move |one| (text, one)));
    copies
        .map(|(text, proposals)| Replacement::apply_all(text, &Change::all_of(text, &proposals).1))
        .collect()
}

#[test]
fn articles_and_prepositions_are_mended() {
    for (text, old, [lemma, form], expected) in [
        (
            "It is a\r\n\"big\" house.",
            "big",
            ["enormous", "enormous"],
            "It is an\r\n\"enormous\" house.",
        ),
        ("An old car stopped.", "old", ["vintage", "Vintage"], "A Vintage car stopped."),
        (
            "The team consists of five players.",
            "consists",
            ["comprise", "comprises"],
            "The team comprises five players.",
        ),
        (
            "The strike led to higher wages.",
            "led",
            ["result", "resulted"],
            "The strike resulted in higher wages.",
        ),
        ("They depend on rain.", "depend", ["rely", "rely"], "They rely on rain."),
        ("He slept in the hall.", "slept", ["rest", "rested"], "He rested in the hall."),
    ] {
        let mut sentences = Vec::new();
        FAST.with_annotator(|worker| {
            worker.annotate_record(TextRecord::of(text, SHAPES[1]), |one| sentences.push(one))
        });
        let index = sentences[0].tokens.iter().position(|token| token.form == old).unwrap();
        let target = Target::at(&sentences[0], index, FAST.lexicon()).unwrap();
        let candidate = Candidate {
            lemma: lemma.into(),
            form: form.into(),
            sources: <_>::default(),
            penalty: 0.0,
        };
        let proposal = EditProposal::new(&target, &candidate, 1.0, text).unwrap();
        assert_eq!(Replacement::apply_all(text, &Change::all_of(text, &[proposal]).1), expected);
    }
}

#[test]
fn copies_depend_on_the_seed_and_the_text_alone() {
    let text = "The children quickly bought a big house, and often visited the small town.";
    let with = |seed| RewriteSettings { copies: 3.try_into().ok(), seed, ..<_>::default() };
    let alone = rewritten(&[text], with(0));
    assert!(alone[0] != text && alone[0] != alone[1] && alone[1] != alone[2], "{alone:?}");
    assert_eq!(rewritten(&["Another story begins.", text], with(0))[3..], alone);
    assert_ne!(rewritten(&[text], with(1)), alone);
    assert_eq!(
        rewritten(&[text], RewriteSettings { share: Some(Share(0.0)), ..with(0) }),
        [text; 3]
    );
}

#[test]
fn simpler_replaces_only_rare_words() {
    let settings = RewriteSettings { simpler: true, ..<_>::default() };
    let text = "The children commenced their work in the big house.";
    let simpler = &rewritten(&[text], settings)[0];
    assert!(
        ["began", "started"].iter().any(|word| *simpler == text.replace("commenced", word)),
        "{simpler}"
    );
}

fn untidy_text() -> impl Strategy<Value = String> {
    let words = "a an The big old children quickly bought house side effect led to happy 😀 é 👩‍👧 {name} well- . , \"";
    let word = prop::sample::select(Vec::from_iter(words.split(' ')));
    let space =
        prop::sample::select(vec![" ", " ", " ", "   ", "\t", "\r\n", "\n", "\r\n\r\n", "\u{a0}"]);
    prop::collection::vec((space, word), 1..30)
        .prop_map(|parts| parts.iter().flat_map(|(a, b)| [*a, *b]).collect())
}

fn slice(text: &str, start: usize, end: usize) -> String {
    text.chars().take(end).skip(start).collect()
}

proptest! {
    #![proptest_config(crate::seeded_cases(150))]

    #[test]
    fn a_token_lies_at_its_offsets_in_the_record(text in untidy_text(), shape in 0..3usize) {
        let mut tokens = Vec::new();
        let record = TextRecord::of(&text, SHAPES[shape]);
        FAST.with_annotator(|worker| worker.annotate_record(record, |one| tokens.extend(one.tokens)));
        let squeezed = |text: &str| text.replace(char::is_whitespace, "");
        prop_assert_eq!(String::from_iter(tokens.iter().map(|token| squeezed(&token.form))), squeezed(&text));
        for token in tokens {
            let [start, end] = token.in_record.chars.map(|at| at as usize);
            prop_assert_eq!(&slice(&text, start, end), &text[token.in_record.byte_range()]);
            prop_assert_eq!(squeezed(&slice(&text, start, end)), squeezed(&token.form));
        }
    }

    #[test]
    fn only_the_listed_changes_are_made(text in untidy_text(), shape in 0..3usize, label: [prop::sample::Index; 2]) {
        let edges = Vec::from_iter(text.char_indices().map(|(at, _)| at));
        let [a, b] = label.map(|index| *index.get(&edges));
        let labelled = Vec::from_iter(std::iter::once(a.min(b)..a.max(b)));
        let editable = EditableText { labelled, ..EditableText::new("", 1, &text, SHAPES[shape]) };
        let settings = RewriteSettings {
            share: Some(Share(1.0)),
            min_probability: Some(0.1),
            protect: vec!["child".into(), "Side Effect".into()],
            protect_patterns: vec![r"\{\w+\}".into()],
            ..<_>::default()
        };
        let copies = Rewriter::new(&FAST, settings).unwrap().rewrite(&[editable], &Silent).unwrap();
        let (changes, replacements) = Change::all_of(&text, &copies[0][0]);
        let new = Replacement::apply_all(&text, &replacements);

        // Undoing the changes by their offsets in the copy gives the text again.
        let mut undone: Vec<_> = new.chars().collect();
        for change in changes.iter().rev() {
            prop_assert_eq!(&slice(&text, change.char_start, change.char_end), &change.old);
            let removed = undone.splice(change.new_char_start..change.new_char_end, change.old.chars());
            prop_assert_eq!(&String::from_iter(removed), &change.new);
            prop_assert!(change.kind != ChangeKind::Word || change.old != change.new);
        }
        prop_assert_eq!(String::from_iter(undone), &*text);
        let [start, end] = [a.min(b), a.max(b)].map(|byte| crate::corpus::shifted(text[..byte].chars().count(), &text, &replacements));
        prop_assert_eq!(slice(&new, start, end), &text[a.min(b)..a.max(b)]);
        let tidy = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        for protected in ["children", "side effect", "{name}"] {
            prop_assert!(tidy(&new).matches(protected).count() >= tidy(&text).matches(protected).count());
        }
    }
}
