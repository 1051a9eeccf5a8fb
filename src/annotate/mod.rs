//! From raw English text to sentences with tokens, tags, lemmas and labelled dependencies.

mod accuracy;
mod parser;
mod parser_features;
mod perceptron;
mod segment;
mod tagger;
mod tokenize;
mod train;
mod transitions;
mod word;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use accuracy::measure;
use parser::Parser;
use parser_features::Node;
use segment::segment;
pub use segment::segment_paragraph;
use tagger::{Tag, Tagger};
use word::{TagClasses, WordInfo};

use crate::corpus::{BadRecord, Chunk, Record};
use crate::error::{Error, Result};
use crate::lexicon::{Inflection, Lexicon};
use crate::store::io::{Fingerprint, Format};
use crate::text::{Pos, Sentence, Token, Word, lookup_form, match_case};
use crate::util::progress::Progress;

const FORMAT: Format = Format { tag: b"annotr", name: "annotator", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/annotator.bin");

#[derive(Serialize, Deserialize)]
struct Model {
    tag_names: Vec<Word>,
    label_names: Vec<Word>,
    tag_classes: BTreeMap<u32, u32>,
    lemmas: BTreeMap<(Word, Tag), Word>,
    tagger: Tagger,
    parser: Parser,
}

fn embedded_model() -> Result<Arc<Model>> {
    static UNPACKED: OnceLock<Result<Arc<Model>>> = OnceLock::new();
    let model = UNPACKED
        .get_or_init(|| FORMAT.unpack(EMBEDDED, Path::new("embedded annotator")).map(Arc::new));
    model.as_ref().cloned().map_err(Error::internal)
}

pub struct Annotator<'a> {
    model: Arc<Model>,
    tag_classes: TagClasses,
    lexicon: &'a Lexicon,
}

impl<'a> Annotator<'a> {
    pub fn embedded(lexicon: &'a Lexicon) -> Result<Self> {
        Ok(Self::new(embedded_model()?, lexicon))
    }

    /// Unpacks the embedded model ahead of its first use.
    pub fn preload() {
        _ = embedded_model();
    }

    pub fn embedded_fingerprint() -> Fingerprint {
        Fingerprint::of_bytes(EMBEDDED)
    }

    pub fn train(
        treebank: &[Sentence],
        lexicon: &'a Lexicon,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self::new(train::train(treebank, lexicon, progress)?.into(), lexicon))
    }

    fn new(model: Arc<Model>, lexicon: &'a Lexicon) -> Self {
        Self { tag_classes: model.tag_classes.clone().into_iter().collect(), model, lexicon }
    }

    /// The file that a build embeds.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        FORMAT.pack(&*self.model)
    }

    pub fn worker(&self) -> AnnotatorWorker<'_> {
        AnnotatorWorker {
            annotator: self,
            words: FxHashMap::default(),
            lemmas: FxHashMap::default(),
        }
    }

    /// The sentences of a chunk, and the records that had to be set aside.
    pub fn annotate_chunk(&self, chunk: &Chunk) -> (Vec<Sentence>, Vec<BadRecord>) {
        let mut sentences = Vec::new();
        let faults = self.for_each_sentence(chunk, |sentence| sentences.push(sentence));
        (sentences, faults)
    }

    /// Like [`Self::annotate_chunk`] for a caller that needs each sentence only once, and so can have
    /// it while it is in the processor's cache.
    pub fn for_each_sentence(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(Sentence),
    ) -> Vec<BadRecord> {
        let (mut worker, mut faults) = (self.worker(), Vec::new());
        for record in chunk.records() {
            match record {
                Record::Paragraph(paragraph) => segment_paragraph(&paragraph, |spans| {
                    visit(Sentence {
                        id: chunk.sentence_id(paragraph.line, paragraph.offset + spans[0].start),
                        document_id: paragraph.document_id,
                        record: paragraph.record.map(Word::from),
                        line: paragraph.line_at(spans[0].start),
                        ..worker.annotate_tokens(paragraph.text, spans)
                    })
                }),
                Record::Annotated(mut sentence) => {
                    worker.complete(&mut sentence.tokens);
                    visit(sentence);
                }
                Record::Rejected(fault) => faults.push(fault),
            }
        }
        faults
    }
}

/// One thread's annotator, which remembers the words that it has met.
pub struct AnnotatorWorker<'a> {
    annotator: &'a Annotator<'a>,
    words: FxHashMap<Word, WordInfo>,
    lemmas: FxHashMap<(Word, Tag), Word>,
}

impl AnnotatorWorker<'_> {
    /// The sentences of a paragraph, each with the byte at which it starts.
    pub fn annotate(&mut self, paragraph: &str) -> Vec<(usize, Sentence)> {
        let mut sentences = Vec::new();
        segment(paragraph, |spans| {
            sentences.push((spans[0].start, self.annotate_tokens(paragraph, spans)))
        });
        sentences
    }

    /// The sentence of `text` that holds `span`, with that as one token, and the token's index. Runs
    /// of white space become one space, as they would be in a paragraph of a corpus.
    pub fn annotate_around(
        &mut self,
        text: &str,
        span: &Range<usize>,
    ) -> Option<(Sentence, usize)> {
        let tidy = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let end = tidy(text.get(..span.end)?).len();
        let (span, text) = (end.checked_sub(tidy(text.get(span.clone())?).len())?..end, tidy(text));
        let mut touched = Vec::new();
        segment(&text, |spans| {
            if spans.iter().any(|token| token.start < span.end && span.start < token.end) {
                touched.extend_from_slice(spans);
            }
        });
        let before = touched.iter().map(|token| token.start..token.end.min(span.start));
        let after = touched.iter().map(|token| token.start.max(span.end)..token.end);
        let spans: Vec<_> =
            before.chain([span.clone()]).chain(after).filter(|one| one.start < one.end).collect();
        let index = spans.iter().position(|token| *token == span)?;
        Some((self.annotate_tokens(&text, &spans), index))
    }

    /// Annotates the stretch of `text` that `spans` cover, with those as its tokens.
    pub fn annotate_tokens(&mut self, text: &str, spans: &[Range<usize>]) -> Sentence {
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else {
            return Sentence::default();
        };
        let token = |span: &Range<usize>| Token {
            span: span.start - first.start..span.end - first.start,
            form: text[span.clone()].into(),
            ..Token::default()
        };
        let mut tokens: Vec<_> = spans.iter().map(token).collect();
        self.analyze(&mut tokens);
        Sentence { text: text[first.start..last.end].to_owned(), tokens, ..Sentence::default() }
    }

    /// Supplies what a CoNLL-U sentence left blank: everything if it has no tags, else lemmas.
    fn complete(&mut self, tokens: &mut [Token]) {
        if tokens.iter().all(|token| token.upos == "_") {
            return self.analyze(tokens);
        }
        for token in tokens.iter_mut().filter(|token| token.lemma == "_") {
            token.lemma =
                lemma_by_rule(&token.form, &token.upos, &token.xpos, self.annotator.lexicon);
        }
    }

    /// Fills in all but the form and span of each token.
    fn analyze(&mut self, tokens: &mut [Token]) {
        let Annotator { model, tag_classes, lexicon } = self.annotator;
        let describe = |token: &Token| {
            let entry = self.words.entry(token.form.clone());
            *entry.or_insert_with(|| WordInfo::new(&token.form, lexicon, tag_classes))
        };
        let words: Vec<_> = tokens.iter().map(describe).collect();
        let tags = model.tagger.tag(&words);
        let tree = model.parser.parse(&Node::sentence(&words, &tags));
        for (at, (token, &tag)) in tokens.iter_mut().zip(&tags).enumerate() {
            token.upos = model.tag_names[usize::from(tag.upos)].clone();
            token.xpos = model.tag_names[usize::from(tag.xpos)].clone();
            token.head = if tree.heads[at] == tags.len() { 0 } else { tree.heads[at] as u32 + 1 };
            token.deprel = model.label_names[usize::from(tree.labels[at])].clone();
            let lemma = self.lemmas.entry((token.form.clone(), tag)).or_insert_with(|| {
                let listed = model.lemmas.get(&(lookup_form(&token.form), tag)).cloned();
                listed.unwrap_or_else(|| {
                    lemma_by_rule(&token.form, &token.upos, &token.xpos, lexicon)
                })
            });
            token.lemma = lemma.clone();
        }
    }
}

fn lemma_by_rule(form: &str, upos: &str, xpos: &str, lexicon: &Lexicon) -> Word {
    let plain = lookup_form(form);
    let inflection = Inflection::from_penn(xpos);
    let pos = Pos::from_upos(upos).or((upos == "AUX").then_some(Pos::Verb));
    match pos {
        None if xpos == "NNPS" => {
            match_case(&lexicon.lemmatize(&plain, Pos::Noun, inflection), form).into()
        }
        _ if upos == "PROPN" || xpos == "NNP" => form.into(),
        // Adjectives made from names keep their capital: "French".
        Some(Pos::Adjective)
            if lexicon.entry(&plain, Pos::Adjective).is_some_and(|entry| !entry.is_common()) =>
        {
            match_case(&plain, "Aa").into()
        }
        Some(pos) => lexicon.lemmatize(&plain, pos, inflection),
        None => plain,
    }
}

/// Annotates one sentence with the embedded model.
#[cfg(test)]
pub fn for_tests(text: &str) -> Sentence {
    static ANNOTATOR: std::sync::LazyLock<Annotator> =
        std::sync::LazyLock::new(|| Annotator::embedded(crate::lexicon::for_tests()).unwrap());
    ANNOTATOR.worker().annotate_tokens(text, &tokenize::tokenize(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_sentence_gets_its_textbook_analysis() {
        let sentence = for_tests("The children ate fresh apples in the garden.");
        let show = |t: &Token| format!("{}/{}/{}/{}/{}", t.lemma, t.upos, t.xpos, t.head, t.deprel);
        assert_eq!(
            sentence.tokens.iter().map(show).collect::<Vec<_>>().join(" "),
            "the/DET/DT/2/det child/NOUN/NNS/3/nsubj eat/VERB/VBD/0/root fresh/ADJ/JJ/5/amod \
             apple/NOUN/NNS/3/obj in/ADP/IN/8/case the/DET/DT/8/det garden/NOUN/NN/3/obl \
             ./PUNCT/./3/punct"
        );
    }

    #[test]
    fn sentences_are_found_with_their_offsets() {
        let annotator = Annotator::embedded(crate::lexicon::for_tests()).unwrap();
        let found = annotator.worker().annotate("  Dr. Ōta left.  Did he return? ");
        let found: Vec<_> =
            found.iter().map(|(at, sentence)| (*at, sentence.text.as_str())).collect();
        assert_eq!(found, [(2, "Dr. Ōta left."), (18, "Did he return?")]);
    }

    #[test]
    fn the_embedded_model_is_at_most_five_megabytes() {
        assert!(EMBEDDED.len() <= 5_000_000);
    }
}
