"""Builds a tokenizer.json for the models that transformers has only a slow tokenizer for."""

import json
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]
WORD_END = "</w>"
# What Moses does to punctuation before it tokenises, for the marks that are common in English.
PLAIN_MARKS = {"[‘’´`]": "'", "[“”„«»]": '"', "–": "-", "—": " - ", "…": "..."}
ESCAPES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
ESCAPES |= {"[": "&#91;", "]": "&#93;"}
# The tokens of Moses for English, in the order in which they are tried.
MOSES_TOKENS = [
    r"@-@",
    r"(?<=\p{L})(?:'|&apos;)\p{L}+",
    r"(?<=\d)(?:'|&apos;)s",
    r"&#?\w+;",
    r"(?:\p{L}\.){2,}",
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|St|Prof|Gen|Rev|vs)\.",
    r"[\p{L}\p{M}\p{N}-]+(?:(?:\.|(?<=\d),(?=\d))[\p{L}\p{M}\p{N}-]+)*",
    r"\.+",
    r"\S",
]
# The score of a token that the SentencePiece model lacks, so that it is never chosen.
UNUSED_SCORE = -1e4


def moses_bpe(tokens: list[str], merges: list[tuple[str, str]], lowercase: bool) -> Tokenizer:
    """The rules of Moses, and then BPE. The vocabulary shows which of its options were on."""
    ids = {token: at for at, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", end_of_word_suffix=WORD_END))
    steps = [normalizers.Replace(Regex(marks), plain) for marks, plain in PLAIN_MARKS.items()]
    if lowercase:
        steps.append(normalizers.Lowercase())
    if any("&apos;" in token or "&quot;" in token for token in tokens):
        steps += [normalizers.Replace(mark, escaped) for mark, escaped in ESCAPES.items()]
    if f"@-@{WORD_END}" in ids:
        steps.append(normalizers.Replace(Regex(r"(?<=\w)-(?=\w)"), " @-@ "))
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.Split(
        Regex("|".join(MOSES_TOKENS)), "removed", invert=True
    )
    tokenizer.decoder = decoders.BPEDecoder(WORD_END)
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    return tokenizer


def marian(folder: Path) -> Tokenizer:
    """The pieces of target.spm with the ids of vocab.json. A paraphraser reads what it writes."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    pieces = ModelProto.FromString((folder / "target.spm").read_bytes())
    scores = {one.piece: one.score for one in pieces.pieces if one.type == one.NORMAL}
    ids = json.loads((folder / "vocab.json").read_bytes())
    by_id = {at: token for token, at in ids.items()}
    tokens = [by_id.get(at, f"<unused {at}>") for at in range(max(by_id) + 1)]
    scored = [(token, scores.get(token, UNUSED_SCORE)) for token in tokens]
    tokenizer = Tokenizer(models.Unigram(scored, ids["<unk>"]))
    steps = [normalizers.Replace(Regex(" {2,}"), " ")]
    if table := pieces.normalizer_spec.precompiled_charsmap:
        steps.insert(0, normalizers.Precompiled(table))
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens([token for token in SPECIAL_TOKENS if token in ids])
    return tokenizer
