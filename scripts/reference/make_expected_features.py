#!/usr/bin/env python3
"""Writes tests/fixtures/expected-features.json: the sim_, mlm_, enc_ and para_ features of a few
candidates, computed without lexsub.

The features follow docs/features.md and the settings of `fused-1`, with transformers on the tiny
models. A comment marks each detail that the page leaves out. Run this again after a change to
assets/similar.bin or to the tiny models. It needs PyTorch, transformers and zstandard.
"""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM, AutoModelForSeq2SeqLM

from probe import Json
from reference_paraphraser import Reference, slot
from reference_scores import EncoderReference
from similar_words import SimilarWords, read_tables

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
MODELS = FIXTURES / "models"
BLEND_WEIGHT = 15
LIKELIEST_TOKENS = 150
MASKED_CONTEXT_WORDS = 14
ENCODER_CONTEXT_WORDS = 8
SMOOTHED = ["sim_vector", "sim_sentence", "sim_nearby"]
SMOOTHED += ["mlm_blank_blend", "mlm_shown_blend", "para_total"]
# One candidate's features by name. None is null.
Row = dict[str, float | None]


@dataclass
class Target:
    """A target, annotated by hand."""

    marked: str
    lemma: str
    pos: str
    # Each candidate's lemma with its form in the target's place.
    candidates: dict[str, str]
    # The other content words as `lemma.pos`. The nearby ones are the target's head, its dependents
    # and the words within three tokens of it.
    nearby: str
    distant: str


def uninflected(lemmas: str) -> dict[str, str]:
    return {lemma: lemma for lemma in lemmas.split()}


# In the tiny vocabularies "fast", "old", "quickly" and "students" are one token, and most other
# words are several. "xyzzy" is not in the table of similar words.
TARGETS = [
    Target(
        "The [old] ferry left the small harbour.",
        "old",
        "a",
        uninflected("aged ancient elderly fast xyzzy"),
        nearby="ferry.n leave.v",
        distant="small.a harbour.n",
    ),
    Target(
        "She has a [bright] student.",
        "bright",
        "a",
        uninflected("brilliant fast intelligent old"),
        nearby="have.v student.n",
        distant="",
    ),
    Target(
        "[Pupils] learn new words.",
        "pupil",
        "n",
        {"child": "Children", "ferry": "Ferries", "student": "Students"},
        nearby="learn.v new.a word.n",
        distant="",
    ),
    # This sentence is longer than the context of either encoder, on both sides.
    Target(
        "The old ferry that the captain of the island had bought in the north of the lake left the "
        "harbour very [quickly] for the town in the south of the lake with the last of the boats "
        "and the men.",
        "quickly",
        "r",
        uninflected("fast rapidly slowly swiftly"),
        nearby="leave.v harbour.n very.r town.n",
        distant="old.a ferry.n captain.n island.n buy.v north.n lake.n south.n lake.n last.a "
        "boat.n man.n",
    ),
]


def cosine(a: Any, b: Any) -> float:
    return float(torch.cosine_similarity(a.double(), b.double(), dim=0))


def unit(vector: Any) -> Any:
    return vector / vector.norm()


def mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None


def narrowed(asked: Json, words: int) -> Json:
    """Keeps so many words on either side of the target."""
    before, after = asked["before"].split(" "), asked["after"].split(" ")
    return asked | {"before": " ".join(before[-words - 1 :]), "after": " ".join(after[: words + 1])}


def with_article_for(form: str, asked: Json) -> Json:
    """Makes an "a" before the target agree with the form. Spelling decides it for these words."""
    article = "an " if form[0] in "aeiou" else "a "
    return asked | {"before": re.sub(r"\ba $", article, asked["before"])}


def alike_weights(table: SimilarWords, lemma: str, pool: Iterable[str]) -> dict[str, float]:
    """The weight of each other candidate in the `_alike` features of `lemma`."""
    known = table.vectors
    others = [other for other in pool if other != lemma and lemma in known and other in known]
    # Not on the page: the weight is e to the power of seven times the short vectors' cosine.
    return {other: math.exp(7 * cosine(known[lemma], known[other])) for other in others}


def similar_words_row(tables: dict[str, SimilarWords], target: Target, lemma: str) -> Row:
    table = tables[target.pos]
    if lemma not in table.vectors:
        return {}
    forward, backward = table.neighbours[target.lemma], table.neighbours[lemma]

    def reciprocal_rank(word: str, neighbours: dict[str, float]) -> float:
        return 1 / (1 + list(neighbours).index(word)) if word in neighbours else 0

    def cosines_with(words: str) -> list[float]:
        pairs = (word.split(".") for word in words.split())
        vectors = (tables[pos].vectors.get(word) for word, pos in pairs)
        return [cosine(table.vectors[lemma], other) for other in vectors if other is not None]

    nearby = cosines_with(target.nearby)
    sentence = nearby + cosines_with(target.distant)
    return {
        "sim_cosine": forward.get(lemma, backward.get(target.lemma)),
        "sim_rank": reciprocal_rank(lemma, forward),
        "sim_reverse_rank": reciprocal_rank(target.lemma, backward),
        "sim_shared": sum(value * backward.get(word, 0) for word, value in forward.items()),
        "sim_vector": cosine(table.vectors[lemma], table.vectors[target.lemma]),
        "sim_sentence": mean(sentence),
        "sim_closest": max(sentence),
        "sim_nearby": mean(nearby),
        "sim_crowding": math.log(sum(alike_weights(table, lemma, target.candidates).values())),
    }


def tokens_of(reference: Reference | EncoderReference, word: str) -> list[int]:
    """The word's tokens as they are after a space."""
    return list(reference.tokenizer(f" {word}", add_special_tokens=False)["input_ids"])


def embedding(reference: Reference | EncoderReference, word: str) -> Any:
    """The mean of the word's tokens in the mean-centred input embeddings, at unit length."""
    table = reference.model.get_input_embeddings().weight.detach()
    return unit((table - table.mean(0))[tokens_of(reference, word)].mean(0))


def likeliest_words(reference: Reference | EncoderReference, log_probs: Any) -> dict[str, float]:
    """The likeliest tokens that are letters after a space, each with its log-probability."""
    likeliest = log_probs.topk(LIKELIEST_TOKENS).indices.tolist()
    pieces = {reference.tokenizer.convert_ids_to_tokens(token) or "": token for token in likeliest}
    return {
        piece[1:]: float(log_probs[token])
        for piece, token in pieces.items()
        if re.fullmatch("[Ġ▁][A-Za-z]+", piece)
    }


def masked_row(masked: EncoderReference, target: Target, lemma: str, form: str) -> Row:
    asked, own = slot(target.marked), embedding(masked, target.lemma)
    tokens, similarity = tokens_of(masked, form), cosine(embedding(masked, lemma), own)
    # Not on the page: one is added to the id before its log is taken.
    row: Row = {"mlm_tokens": len(tokens), "mlm_rarity": math.log(1 + max(tokens))}
    row["mlm_similarity"] = similarity
    near = narrowed(asked, MASKED_CONTEXT_WORDS)
    for view, log_probs in {
        "hidden": masked.masked_log_probs(near, hidden=True, copies=2),
        "shown": masked.masked_log_probs(asked, hidden=False, copies=1),
        "blank": masked.masked_log_probs(near, hidden=True, copies=1),
    }.items():
        first = float(log_probs[tokens[0]])
        if len(tokens) == 1:
            row[f"mlm_{view}"] = first
            # Not on the page: a target of several tokens counts as its first.
            row[f"mlm_{view}_gap"] = first - float(log_probs[tokens_of(masked, asked["target"])[0]])
            row[f"mlm_{view}_blend"] = first + BLEND_WEIGHT * similarity
        else:
            row[f"mlm_{view}_start"] = first
        # Not on the page: the "other words" are likely tokens that do not start like the target's
        # lemma, in lowercase.
        blends = [
            (log_prob + BLEND_WEIGHT * cosine(embedding(masked, word.lower()), own), word.lower())
            for word, log_prob in likeliest_words(masked, log_probs).items()
            if not word.lower().startswith(target.lemma)
        ]
        consensus = sum(embedding(masked, word) for _, word in sorted(blends)[-8:])
        row[f"mlm_{view}_consensus"] = cosine(embedding(masked, lemma), consensus)
    return row


def encoder_row(encoder: EncoderReference, target: Target, lemma: str, form: str) -> Row:
    def alone(word: str) -> Any:
        return unit(encoder.run(encoder.encode(word)).hidden_states[-1][0].mean(0))

    asked = narrowed(slot(target.marked), ENCODER_CONTEXT_WORDS)
    original = encoder.mean_states(asked, asked["target"])
    changed = encoder.mean_states(with_article_for(form, asked), form)
    pool = sum(alone(other) for other in target.candidates if other != lemma)
    row: Row = {"enc_lemma": cosine(alone(lemma), alone(target.lemma))}
    row["enc_lemma_to_pool"] = cosine(alone(lemma), pool)
    for part, state in zip(["text", "target", "rest"], original, strict=True):
        row[f"enc_lemma_to_{part}"] = cosine(alone(lemma), state)
    for part, before, after in zip(["text", "word", "rest"], original, changed, strict=True):
        # Not on the page: a change counts as at least 1e-5.
        row[f"enc_{part}_change"] = math.log(max(1 - cosine(before, after), 1e-5))
    return row


def paraphraser_row(paraphraser: Reference, target: Target, lemma: str, form: str) -> Row:
    asked = slot(target.marked)
    agreed = with_article_for(form, asked)
    score = paraphraser.score(asked, form, hide_suffix=True, output=agreed)
    own = paraphraser.score(asked, asked["target"], hide_suffix=True)
    similarity = cosine(embedding(paraphraser, lemma), embedding(paraphraser, target.lemma))
    total = score["log_prob"] + score["lookahead"]
    row: Row = {
        "para_similarity": similarity,
        "para_log_prob": score["log_prob"],
        "para_lookahead": score["lookahead"],
        "para_total": total,
        "para_log_prob_gap": score["log_prob"] - own["log_prob"],
        "para_lookahead_gap": score["lookahead"] - own["lookahead"],
        "para_tokens": score["tokens"],
        "para_blend": total + BLEND_WEIGHT * similarity,
        "para_new_article": int(agreed != asked),
    }
    source, visible = paraphraser.source(asked, hide_suffix=True)
    prefix, _, _ = paraphraser.split(asked, asked["target"])
    # `fused-1` takes each likely token for a whole word.
    proposals = likeliest_words(paraphraser, paraphraser.log_probs(source, prefix, visible)[-1])
    spellings = (lemma, form.lower())
    if found := [log_prob for word, log_prob in proposals.items() if word.lower() in spellings]:
        row["para_proposed"] = max(found)
        row["para_proposed_blend"] = max(found) + BLEND_WEIGHT * similarity
    return row


def add_alike_features(table: SimilarWords, rows: dict[str, Row]) -> None:
    """`rows` has one target's candidates, by lemma."""
    for lemma, row in rows.items():
        weights = alike_weights(table, lemma, rows)
        for name in SMOOTHED:
            pairs = [(weight, rows[other].get(name)) for other, weight in weights.items()]
            if known := [(weight, value) for weight, value in pairs if value is not None]:
                total = sum(weight * value for weight, value in known)
                row[f"{name}_alike"] = total / sum(weight for weight, _ in known)


def span_of(target: Target) -> Json:
    """The target as a line for `lexsub run --spans`."""
    asked = slot(target.marked)
    return {
        "text": asked["before"] + asked["target"] + asked["after"],
        "char_start": len(asked["before"]),
        "char_end": len(asked["before"] + asked["target"]),
        "candidates": list(target.candidates),
    }


def main() -> None:
    def load(name: str, kind: Any) -> tuple[Any, Path]:
        return kind.from_pretrained(MODELS / name), MODELS / name / "tokenizer.json"

    tables = read_tables(ROOT / "assets/similar.bin")
    masked = EncoderReference(*load("tiny-roberta", AutoModelForMaskedLM))
    encoder = EncoderReference(*load("tiny-bert", AutoModelForMaskedLM))
    paraphraser = Reference(*load("tiny-t5", AutoModelForSeq2SeqLM))
    rows: list[Json] = []
    for target in TARGETS:
        by_lemma = {
            lemma: similar_words_row(tables, target, lemma)
            | masked_row(masked, target, lemma, form)
            | encoder_row(encoder, target, lemma, form)
            | paraphraser_row(paraphraser, target, lemma, form)
            for lemma, form in sorted(target.candidates.items())
        }
        add_alike_features(tables[target.pos], by_lemma)
        for lemma, row in by_lemma.items():
            rounded = {name: value and round(value, 5) for name, value in row.items()}
            rows.append({"lemma": lemma, "form": target.candidates[lemma], **rounded})

    # A line for each span and for each column keeps the file's diffs readable.
    spans = ",\n".join(json.dumps(span_of(target)) for target in TARGETS)
    names = sorted({name for row in rows for name in row})
    columns = ",\n".join(f'"{name}": {json.dumps([r.get(name) for r in rows])}' for name in names)
    text = f'{{"spans": [\n{spans}\n], "columns": {{\n{columns}\n}}}}\n'
    (FIXTURES / "expected-features.json").write_text(text)


if __name__ == "__main__":
    main()
