//! The feature group `pos`, whose features are all categorical (strings): the target's Penn tag,
//! and the coarse parts of speech in every window of up to three words that covers it.

use compact_str::format_compact;

use crate::candidates::{Pool, Target};
use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{Categories, FeatureGroup, GroupRows};
use crate::text::Word;

pub struct PosGroup;

impl FeatureGroup for PosGroup {
    type Row = ();
    const SUMMARY: &str = "Categories only: the target's Penn tag as `tag=JJ`, and the main parts of speech in \
        each window of up to three words over it, as `pattern=D[J]N`.";
    const CATEGORIES: &[&str] = &["tag", "pattern"];

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<()>> {
        // The group has no numeric columns, so each row is empty.
        Ok(batch.map_candidates(|_, _| ()))
    }

    fn categories(_: &FeatureBatch, target: &Target, _: &Pool) -> Categories {
        Categories { of_target: tag_and_patterns(target), by_candidate: Vec::new() }
    }
}

/// The categories, such as `tag=JJ`, and `pattern=D[J]N` for an adjective between a determiner and
/// a noun.
fn tag_and_patterns(target: &Target) -> Vec<Word> {
    // `_` stands for a place outside the sentence.
    let class = |offset: isize| {
        let token = target.sentence.tokens.get(target.index.wrapping_add_signed(offset));
        token.map_or('_', |token| coarse_pos(&token.upos))
    };
    let side = |offsets: std::ops::Range<isize>| offsets.map(class).collect::<Word>();
    let windows = (0..3).flat_map(|before| (0..3 - before).map(move |after| (before, after)));
    let patterns = windows.map(|(before, after)| {
        format_compact!("pattern={}[{}]{}", side(-before..0), class(0), side(1..after + 1))
    });
    [format_compact!("tag={}", target.token().xpos)].into_iter().chain(patterns).collect()
}

fn coarse_pos(upos: &str) -> char {
    match upos {
        "NOUN" | "PROPN" => 'N',
        "VERB" | "AUX" => 'V',
        "ADJ" => 'J',
        "ADV" => 'R',
        "DET" => 'D',
        "PRON" => 'P',
        "ADP" | "SCONJ" | "PART" => 'I',
        "CCONJ" => 'C',
        "PUNCT" => '.',
        _ => 'X',
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_cover_the_target() {
        let sentence = crate::annotate::for_tests("A bright boy left.");
        let target = super::Target::at(&sentence, 1, crate::lexicon::for_tests()).unwrap();
        assert_eq!(
            super::tag_and_patterns(&target).join(" ").replace("pattern=", ""),
            "tag=JJ [J] [J]N [J]NV D[J] D[J]N _D[J]"
        );
    }
}
