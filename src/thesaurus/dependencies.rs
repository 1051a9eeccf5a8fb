//! Turns a parse into the words and relations that the thesaurus counts. Prepositions and
//! conjunctions are collapsed into the relation: `obl:with`, `conj:and`. The build and the features
//! both use this, so they name contexts alike.

use compact_str::format_compact;
use serde::{Deserialize, Serialize};

use crate::text::{Pos, Token, Word, lookup_form};

/// The family of dependency labels that a parser writes. Contexts from two schemes never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LabelScheme {
    /// Universal Dependencies 2: lexsub, Stanza, UDPipe, and spaCy beyond English.
    Universal,
    /// Stanford or ClearNLP labels, as in spaCy's English models.
    Stanford,
}

impl LabelScheme {
    /// The scheme to which a label belongs, if it belongs to only one.
    pub fn of_label(label: &str) -> Option<Self> {
        match label {
            "obj" | "obl" | "nsubj:pass" | "aux:pass" | "nmod:poss" | "flat" | "fixed" => {
                Some(Self::Universal)
            }
            "dobj" | "pobj" | "prep" | "nsubjpass" | "auxpass" | "poss" | "attr" => {
                Some(Self::Stanford)
            }
            _ => None,
        }
    }
}

impl std::fmt::Display for LabelScheme {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Universal => "Universal Dependencies",
            Self::Stanford => "Stanford (spaCy's English models)",
        })
    }
}

/// A token's name in the thesaurus: its lemma and part of speech, as in `dog#n`. A word that is not
/// a content word has its universal tag instead, as in `he#pron`.
pub fn word_key(token: &Token) -> Word {
    let mut key = lookup_form(&token.lemma);
    key.push('#');
    match Pos::from_upos(&token.upos) {
        Some(pos) => key.push_str(pos.letter()),
        None => key.push_str(&lookup_form(&token.upos)),
    }
    key
}

/// The lemma and part of speech of a content word's key.
pub fn split_key(key: &str) -> Option<(&str, Pos)> {
    let (lemma, letter) = key.rsplit_once('#')?;
    Some((lemma, Pos::from_letter(letter)?))
}

/// The same relation seen from its other end. Seen from the dependent, a relation starts with a
/// minus sign: `-obj`.
pub fn inverse(relation: &str) -> Word {
    relation.strip_prefix('-').map_or_else(|| format_compact!("-{relation}"), Word::new)
}

/// Visits each dependency as the index of its head, its relation, and the index of its dependent.
pub fn for_each_dependency(tokens: &[Token], mut visit: impl FnMut(usize, &str, usize)) {
    // For each token, its first preposition, and the conjunction of the list that it starts.
    let mut prepositions = vec![None; tokens.len()];
    let mut conjunctions = vec![None; tokens.len()];
    let first_conjunct = |mut at: usize| {
        // Stanford chains a list's members, where Universal Dependencies attaches all to the first.
        for _ in 0..tokens.len().min(64) {
            match tokens[at].head_index().filter(|_| tokens[at].deprel == "conj") {
                Some(head) => at = head,
                None => break,
            }
        }
        at
    };
    for token in tokens {
        match (token.deprel.as_str(), token.head_index()) {
            ("case", Some(head)) => _ = prepositions[head].get_or_insert(token),
            ("cc", Some(head)) => conjunctions[first_conjunct(head)] = Some(token),
            _ => {}
        }
    }
    for (at, token) in tokens.iter().enumerate() {
        let Some(mut head) = token.head_index() else { continue };
        let (base, marker) = match token.base_deprel() {
            "punct" | "case" | "cc" | "prep" | "agent" | "_" | "" => continue,
            base @ ("obl" | "nmod") if token.deprel != "nmod:poss" => (base, prepositions[at]),
            "conj" => ("conj", conjunctions[first_conjunct(at)]),
            "pobj" => {
                let preposition = &tokens[head];
                let Some(above) = preposition.head_index() else { continue };
                head = above;
                ("prep", Some(preposition))
            }
            base => (base, None),
        };
        match marker {
            Some(marker) => {
                let mut relation = Word::new(base);
                relation.push(':');
                relation.push_str(&lookup_form(&marker.lemma));
                visit(head, &relation, at);
            }
            None => visit(head, &token.deprel, at),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collapsed(parse: &str) -> Vec<String> {
        let token = |word: &str| {
            let [lemma, head, deprel] = word.split('/').collect::<Vec<_>>()[..] else {
                panic!("{word}")
            };
            Token {
                lemma: lemma.into(),
                head: head.parse().unwrap(),
                deprel: deprel.into(),
                ..Token::default()
            }
        };
        let tokens: Vec<_> = parse.split(' ').map(token).collect();
        let mut found = Vec::new();
        for_each_dependency(&tokens, |head, relation, word| {
            found.push(format!("{} {relation} {}", tokens[head].lemma, tokens[word].lemma));
        });
        found
    }

    #[test]
    fn both_schemes_collapse() {
        assert_eq!(
            collapsed(
                "eat/0/root with/3/case fork/1/obl ,/5/punct knife/3/conj or/7/cc spoon/3/conj"
            ),
            ["eat obl:with fork", "fork conj:or knife", "fork conj:or spoon"]
        );
        assert_eq!(
            collapsed(
                "eat/0/ROOT with/1/prep fork/2/pobj ,/3/punct knife/3/conj or/5/cc spoon/5/conj"
            ),
            ["eat prep:with fork", "fork conj:or knife", "knife conj:or spoon"]
        );
    }
}
