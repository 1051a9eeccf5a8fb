//! The annotator's entry points: they take chunks of a corpus, paragraphs or given tokens, and run
//! the tagger, the parser and the lemmatiser over each sentence.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::headline::{Casing, in_sentence_case};
use super::lemma::lemma_by_rule;
use super::model::AnnotatorModel;
use super::parser_features::TaggedWord;
use super::segment::{segment, segment_paragraph};
use super::tagger::Tag;
use super::train::train;
use super::word::{TagClasses, WordInfo};
use crate::corpus::{Chunk, Paragraph, Record, RejectedRecord, TextRecord};
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::store::io::Fingerprint;
use crate::text::{CharOffsets, Pos, Sentence, Token, Word, lookup_form};
use crate::util::progress::Progress;

/// A model and a lexicon, which all threads share.
pub struct Annotator<'a> {
    model: Arc<AnnotatorModel>,
    tag_classes: TagClasses,
    lexicon: &'a Lexicon,
}

impl<'a> Annotator<'a> {
    pub fn embedded(lexicon: &'a Lexicon) -> Result<Self> {
        Ok(Self::new(AnnotatorModel::embedded()?, lexicon))
    }

    /// Unpacks the embedded model ahead of its first use.
    pub fn preload() {
        _ = AnnotatorModel::embedded();
    }

    /// A hash of the embedded model, for the ids of the tasks that depend on it.
    pub fn embedded_fingerprint() -> Fingerprint {
        AnnotatorModel::embedded_fingerprint()
    }

    pub fn train(
        treebank: &[Sentence],
        lexicon: &'a Lexicon,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self::new(train(treebank, lexicon, progress)?.into(), lexicon))
    }

    fn new(model: Arc<AnnotatorModel>, lexicon: &'a Lexicon) -> Self {
        Self { tag_classes: model.tag_classes.clone().into_iter().collect(), model, lexicon }
    }

    /// The contents of `assets/annotator.bin`.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.model.to_bytes()
    }

    pub fn worker(&self) -> AnnotatorWorker<'_> {
        AnnotatorWorker {
            annotator: self,
            words: FxHashMap::default(),
            lemmas: FxHashMap::default(),
        }
    }

    /// The sentences of a chunk, and the records that were rejected.
    pub fn annotate_chunk(&self, chunk: &Chunk) -> (Vec<Sentence>, Vec<RejectedRecord>) {
        let mut sentences = Vec::new();
        let rejects = self.for_each_sentence(chunk, |sentence| sentences.push(sentence));
        (sentences, rejects)
    }

    /// Like [`Self::annotate_chunk`], but passes on each sentence at once, while it is still in the
    /// processor's cache.
    pub fn for_each_sentence(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(Sentence),
    ) -> Vec<RejectedRecord> {
        let (mut worker, mut rejects) = (self.worker(), Vec::new());
        for record in chunk.records() {
            match record {
                Record::Text(record) => worker.annotate_record(record, &mut visit),
                Record::Annotated(mut sentence) => {
                    worker.complete(&mut sentence.tokens);
                    visit(sentence);
                }
                Record::Rejected(reject) => rejects.push(reject),
            }
        }
        rejects
    }
}

/// One thread's annotator. It caches the properties and the lemmas of the words that it has met.
pub struct AnnotatorWorker<'a> {
    annotator: &'a Annotator<'a>,
    words: FxHashMap<Word, WordInfo>,
    lemmas: FxHashMap<(Word, Tag), Word>,
}

impl AnnotatorWorker<'_> {
    /// Visits the sentences of a record, with their ids and their tokens' places in its text.
    pub fn annotate_record(&mut self, record: TextRecord, mut visit: impl FnMut(Sentence)) {
        let (mut identify, mut offsets) = (record.identifier(), CharOffsets::new(record.text));
        for paragraph in record.paragraphs() {
            segment_paragraph(&paragraph, |spans| {
                let sentence = self.annotate_placed(&paragraph, spans, &mut offsets);
                visit(identify(sentence, Some((&paragraph, spans[0].start))))
            });
        }
    }

    /// [`Self::annotate_tokens`] for a paragraph of the record whose `offsets` are given.
    fn annotate_placed(
        &mut self,
        paragraph: &Paragraph,
        spans: &[Range<usize>],
        offsets: &mut CharOffsets,
    ) -> Sentence {
        let mut sentence = self.annotate_tokens(&paragraph.text, spans);
        for (token, span) in sentence.tokens.iter_mut().zip(spans) {
            token.in_record = offsets.span(paragraph.in_record(span.clone()));
        }
        sentence
    }

    /// The sentences of a paragraph, each with the byte at which it starts.
    pub fn annotate(&mut self, paragraph: &str) -> Vec<(usize, Sentence)> {
        let mut sentences = Vec::new();
        segment(paragraph, |spans| {
            sentences.push((spans[0].start, self.annotate_tokens(paragraph, spans)))
        });
        sentences
    }

    /// Annotates the sentence of `text` that holds `span`, forcing that span to be one token.
    /// Returns the sentence and that token's index. Runs of white space become one space, as they
    /// would be in a paragraph of a corpus.
    pub fn annotate_around(
        &mut self,
        text: &str,
        span: &Range<usize>,
    ) -> Option<(Sentence, usize)> {
        let normalize = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let end = normalize(text.get(..span.end)?).len();
        let start = end.checked_sub(normalize(text.get(span.clone())?).len())?;
        let (span, paragraph) = (start..end, Paragraph::tidied(text));
        let mut sentence_tokens = Vec::new();
        segment(&paragraph.text, |spans| {
            if spans.iter().any(|token| token.start < span.end && span.start < token.end) {
                sentence_tokens.extend_from_slice(spans);
            }
        });
        // Tokens that overlap the span are cut back to their parts outside it.
        let before = sentence_tokens.iter().map(|token| token.start..token.end.min(span.start));
        let after = sentence_tokens.iter().map(|token| token.start.max(span.end)..token.end);
        let spans: Vec<_> = before
            .chain([span.clone()])
            .chain(after)
            .filter(|token| token.start < token.end)
            .collect();
        let index = spans.iter().position(|token| *token == span)?;
        let mut sentence = self.annotate_placed(&paragraph, &spans, &mut CharOffsets::new(text));
        self.retag_phrase(&mut sentence.tokens, index);
        Some((sentence, index))
    }

    /// The tagger takes a phrase that it does not know, such as "as soon as possible", for a noun.
    /// This gives it the tags of its head word, if that is a verb, an adjective or an adverb.
    fn retag_phrase(&mut self, tokens: &mut [Token], index: usize) {
        let (phrase, lexicon) = (&tokens[index], self.annotator.lexicon);
        let is_guessed_noun = phrase.form.contains(' ')
            && ["NOUN", "PROPN"].contains(&&*phrase.upos)
            && lexicon.entry(&phrase.lemma, Pos::Noun).is_none();
        if !is_guessed_noun {
            return;
        }
        let word = |form: &str| Token { form: form.into(), ..Token::default() };
        let mut words = tokens.to_vec();
        words.splice(index..=index, phrase.form.split(' ').map(word));
        self.analyze(&mut words);
        let inside = index..index + 1 + words.len() - tokens.len();
        let is_inside = |head: u32| head > 0 && inside.contains(&(head as usize - 1));
        let head = words[inside.clone()].iter().find(|word| !is_inside(word.head));
        if let Some(head) = head.filter(|head| ["VERB", "ADJ", "ADV"].contains(&&*head.upos)) {
            let phrase = &mut tokens[index];
            (phrase.upos, phrase.xpos) = (head.upos.clone(), head.xpos.clone());
            phrase.lemma = lemma_by_rule(&phrase.form, &phrase.upos, &phrase.xpos, lexicon);
        }
    }

    /// Annotates the part of `text` that `spans` cover as one sentence, with the spans as its
    /// tokens.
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

    /// Supplies what a CoNLL-U sentence left blank: everything if it has no tags, and otherwise
    /// lemmas and a parse.
    pub fn complete(&mut self, tokens: &mut [Token]) {
        if tokens.iter().all(|token| token.upos == "_") {
            return self.analyze(tokens);
        }
        // With no parser, Stanza gives each word the one before it as its head.
        let is_unparsed = |(at, token): (usize, &Token)| {
            token.deprel == "_" && [0, at].contains(&(token.head as usize))
        };
        if tokens.iter().enumerate().all(is_unparsed) {
            let mut parsed = tokens.to_vec();
            self.analyze(&mut parsed);
            for (token, parsed) in tokens.iter_mut().zip(parsed) {
                (token.head, token.deprel) = (parsed.head, parsed.deprel);
            }
        }
        for token in tokens.iter_mut().filter(|token| token.lemma == "_") {
            token.lemma =
                lemma_by_rule(&token.form, &token.upos, &token.xpos, self.annotator.lexicon);
        }
    }

    /// Fills in the tags, lemma, head and relation of each token.
    pub(super) fn analyze(&mut self, tokens: &mut [Token]) {
        let Annotator { model, tag_classes, lexicon } = self.annotator;
        let word_info = |form: Word| {
            let entry = self.words.entry(form);
            *entry.or_insert_with_key(|form| WordInfo::new(form, lexicon, tag_classes))
        };
        let words: Vec<_> = match Casing::of(tokens) {
            Casing::Sentence => {
                tokens.iter().map(|token| token.form.clone()).map(word_info).collect()
            }
            _ => in_sentence_case(tokens, lexicon).into_iter().map(word_info).collect(),
        };
        let tags = model.tagger.tag(&words);
        let tree = model.parser.parse(&TaggedWord::sentence(&words, &tags));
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

/// Annotates one sentence with the embedded model.
#[cfg(test)]
pub fn for_tests(text: &str) -> Sentence {
    static ANNOTATOR: std::sync::LazyLock<Annotator> =
        std::sync::LazyLock::new(|| Annotator::embedded(crate::lexicon::for_tests()).unwrap());
    ANNOTATOR.worker().annotate_tokens(text, &super::tokenize::tokenize(text))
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
}
