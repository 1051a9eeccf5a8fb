//! Merges the pair counts of all chunks, and reads the result for the later steps of a thesaurus
//! build.
//!
//! Each word has a [`PairGroup`] for each of its relations, and each group lists the words at the
//! relation's other end.

use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::count::PairKey;
use super::dependencies::inverse;
use super::files::{PAIRS_FILE, PAIRS_FORMAT, RELATIONS_FILE, WORDS_FILE};
use crate::error::Result;
use crate::store::index::{
    ChunkCountsReader, MergedVocabulary, RaggedArray, RaggedArrayWriter, Shard, SortBudget, Sorter,
    Vocabulary, WordId, pack_ids, renumbering_file, unpack_ids,
};
use crate::store::io::Format;

const FORMAT: Format = Format { tag: b"mpairs", name: "merged pairs", version: 1 };
const GROUPS_FILE: &str = "groups";
const MEMBERS_FILE: &str = "members";

/// The pairs of one word under one relation. To the words at the other end, it is one context.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PairGroup {
    pub relation: u32,
    /// The number of distinct words at the other end.
    pub members: u32,
    /// The sum of their counts.
    pub count: u64,
}

/// A word at the other end of a group's relation.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GroupMember {
    pub word: WordId,
    /// The pair's count. It saturates, but the commonest pair of English would take trillions of
    /// tokens to get there.
    pub count: u32,
}

/// Merges the words and the relations of all `chunks`, the folders that [`super::ChunkPairs`]
/// wrote.
pub fn merge_vocabulary(chunks: &[&Path], out: &Path) -> Result<()> {
    [WORDS_FILE, RELATIONS_FILE].into_iter().try_for_each(|name| {
        let parts: Vec<_> = chunks.iter().map(|chunk| chunk.join(name)).collect();
        Vocabulary::merge(&parts, None, &out.join(name), &renumbering_file(out, name))
    })
}

/// The global ids of a chunk's words, and of its relations.
pub(super) fn ids_of_chunk(
    vocabulary: &MergedVocabulary,
    chunk: usize,
) -> Result<[Vec<WordId>; 2]> {
    Ok([
        vocabulary.ids_of_chunk(WORDS_FILE, chunk)?,
        vocabulary.ids_of_chunk(RELATIONS_FILE, chunk)?,
    ])
}

/// Sums the pairs of a shard's words over all `chunks`, with an external sort, and writes them into
/// the folder `out`.
pub fn merge_pairs(
    chunks: &[&Path],
    vocabulary: &MergedVocabulary,
    shard: Shard,
    budget: &SortBudget,
    out: &Path,
) -> Result<()> {
    let mut sorter = Sorter::new(budget);
    for (number, chunk) in chunks.iter().enumerate() {
        let [words, relations] = ids_of_chunk(vocabulary, number)?;
        let counts = ChunkCountsReader::<PairKey>::open(&chunk.join(PAIRS_FILE), PAIRS_FORMAT)?;
        for bucket in shard.buckets() {
            for ([word, relation, other], count) in counts.bucket(bucket)? {
                let group = pack_ids(words[word as usize], relations[relation as usize]);
                sorter.push([group, words[other as usize].into(), count])?;
            }
        }
    }

    let mut groups = RaggedArrayWriter::create(&out.join(GROUPS_FILE), FORMAT)?;
    let mut members = RaggedArrayWriter::create(&out.join(MEMBERS_FILE), FORMAT)?;
    let mut close = |(word, group): (WordId, PairGroup)| {
        groups.extend(Shard::locate(word, shard.count).1, &[group])
    };
    let mut open: Option<(WordId, PairGroup)> = None;
    let mut closed = 0;
    sorter.finish(|[key, other, count]| {
        let [word, relation] = unpack_ids(key);
        if let Some(done) =
            open.take_if(|(open, group)| (*open, group.relation) != (word, relation))
        {
            close(done)?;
            closed += 1;
        }
        let (_, group) = open.get_or_insert((word, PairGroup { relation, members: 0, count: 0 }));
        group.members += 1;
        group.count += count;
        members.extend(
            closed,
            &[GroupMember { word: other as WordId, count: count.try_into().unwrap_or(u32::MAX) }],
        )
    })?;
    open.map_or(Ok(()), close)?;
    groups.finish()?;
    members.finish()
}

/// The merged pairs of all shards, memory-mapped.
pub struct Pairs {
    pub(super) words: Vocabulary,
    pub(super) relations: Vocabulary,
    /// The sum of all pair counts, before any pruning.
    pub(super) total: u64,
    inverses: Vec<u32>,
    shards: Vec<PairsShard>,
}

struct PairsShard {
    /// A row for each word, sorted by relation.
    groups: RaggedArray<PairGroup>,
    /// A row for each group, by the group's number in the shard.
    members: RaggedArray<GroupMember>,
}

impl Pairs {
    /// Opens the folders that [`merge_vocabulary`] and [`merge_pairs`] wrote.
    pub fn open(vocabulary: &Path, shards: &[&Path]) -> Result<Self> {
        let relations = Vocabulary::open(&vocabulary.join(RELATIONS_FILE))?;
        let ids = 0..relations.id_limit() as u32;
        let open = |shard: &&Path| {
            Ok(PairsShard {
                groups: RaggedArray::open(&shard.join(GROUPS_FILE), FORMAT)?,
                members: RaggedArray::open(&shard.join(MEMBERS_FILE), FORMAT)?,
            })
        };
        Ok(Self {
            words: Vocabulary::open(&vocabulary.join(WORDS_FILE))?,
            total: ids.clone().map(|id| relations.count(id)).sum(),
            inverses: ids
                .map(|id| relations.id(&inverse(relations.word(id))).unwrap_or(id))
                .collect(),
            relations,
            shards: shards.iter().map(open).collect::<Result<_>>()?,
        })
    }

    pub(super) fn inverse(&self, relation: u32) -> u32 {
        self.inverses[relation as usize]
    }

    /// The words of a shard that may have pairs, each after its row in the shard.
    pub(super) fn words_of(&self, shard: Shard) -> impl Iterator<Item = (usize, WordId)> {
        (0..self.shards[shard.index].groups.len()).map(move |row| (row, shard.word_at(row)))
    }

    /// A word's groups, each with its number in the shard and its members.
    pub(super) fn groups(
        &self,
        word: WordId,
    ) -> impl Iterator<Item = (usize, &PairGroup, &[GroupMember])> {
        let (shard, row) = Shard::locate(word, self.shards.len());
        let PairsShard { groups, members } = &self.shards[shard];
        groups
            .range(row)
            .zip(groups.row(row))
            .map(|(number, group)| (number, group, members.row(number)))
    }

    /// Finds the group that is the context (`relation`, `word`). Returns its shard, its number in
    /// that shard, and the group.
    #[inline]
    pub(super) fn context(
        &self,
        relation: u32,
        word: WordId,
    ) -> Option<(usize, usize, &PairGroup)> {
        let (shard, row) = Shard::locate(word, self.shards.len());
        let groups = &self.shards[shard].groups;
        let row_groups = groups.row(row);
        let at = row_groups
            .binary_search_by_key(&self.inverse(relation), |group| group.relation)
            .ok()?;
        Some((shard, groups.range(row).start + at, &row_groups[at]))
    }
}
