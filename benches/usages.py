#!/usr/bin/env python3
"""Measures what `one-pass` would gain from vectors of each word's occurrences in a corpus.

LightGBM ranks the features of `one-pass`. A second ranker then orders the best ten again, with and
without the usage features. Both are cross-validated by lemma. lexsub builds no such resource.
"""

import gzip
import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import duckdb
import lightgbm
import numpy
import pandas
import torch
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

from support.evaluation import Bench, Json, header, parser, row

MODEL = "distilbert/distilroberta-base"
FOLDS = 5
RERANKED = 10
OCCURRENCES = 8
DIMENSIONS = 256
# Short sentences give the most occurrences for the encoder's time.
SENTENCE_LENGTHS = 40, 130
TAGS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
# A word as `lemma.pos`, its sentence, and its first character there.
Occurrence = tuple[str, str, int]


def encode(occurrences: list[Occurrence]) -> Any:
    """The mean of layers 3 and 4 at the first token of each occurrence."""
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    model.encoder.layer = model.encoder.layer[:4]
    by_text, vectors = defaultdict(list), torch.zeros(len(occurrences), model.config.hidden_size)
    for at, (_, text, start) in enumerate(occurrences):
        by_text[text].append((at, start))
    texts = sorted(by_text, key=lambda text: len(tokenizer.encode(text)))
    for first in range(0, len(texts), 32):
        part = texts[first : first + 32]
        inputs = tokenizer([f" {text}" for text in part], padding=True, return_tensors="pt")
        states = model(**inputs, output_hidden_states=True).hidden_states
        for text, own, rows in zip(
            part, inputs.encodings, (states[3] + states[4]) / 2, strict=True
        ):
            for at, start in by_text[text]:
                vectors[at] = rows[own.char_to_token(start + 1)]
    return vectors


def sample_occurrences(folder: Path, words: set[str], lengths: tuple[int, int]) -> list[Occurrence]:
    """Takes sentences in a fixed order for as long as they hold a word that lacks occurrences."""
    query = f"""
        SELECT text, list((lower(lemma), upos, byte_start))
        FROM '{folder}/tokens/*.parquet' JOIN '{folder}/sentences/*.parquet' USING (sentence_id)
        WHERE strlen(text) = length(text) AND length(text) BETWEEN {lengths[0]} AND {lengths[1]}
            AND upos IN {tuple(TAGS)} AND sentence_id % 2 = 0
        GROUP BY sentence_id, text ORDER BY sentence_id"""
    counts, found = Counter[str](), []
    for text, tokens in duckdb.sql(query).fetchall():
        own = [(f"{lemma}.{TAGS[tag]}", text, start) for lemma, tag, start in tokens]
        own = [one for one in own if one[0] in words and counts[one[0]] < 4 * OCCURRENCES]
        if any(counts[word] < OCCURRENCES for word, _, _ in own):
            counts.update(word for word, _, _ in own)
            found += own
    return found


def usage_features(best: Any, items: dict[str, Json], occurrences: list[Occurrence]) -> Any:
    """A row for each candidate of `best`. An item's own sentence never counts as a usage."""
    targets = [(name, one["text"], one["char_start"]) for name, one in items.items()]
    vectors = encode(occurrences + targets)
    vectors -= vectors[: len(occurrences)].mean(0)
    _, singular, axes = torch.pca_lowrank(vectors[: len(occurrences)], DIMENSIONS)
    vectors = torch.nn.functional.normalize(vectors @ axes / singular.sqrt())
    places, rows = defaultdict(list), []
    for at, (word, text, _) in enumerate(occurrences):
        places[word].append((at, text))
    here_of = dict(zip(items, vectors[len(occurrences) :], strict=True))
    for name, candidate in zip(best["item"], best["candidate"], strict=True):
        one, here = items[name], here_of[name]
        own, theirs = (
            vectors[[at for at, text in places[f"{lemma}.{one['pos']}"] if text not in one["text"]]]
            for lemma in (one["lemma"], candidate)
        )
        own_centre, centre = (torch.nn.functional.normalize(x.sum(0), dim=0) for x in (own, theirs))
        top = (theirs @ here).sort(descending=True).values[:3]
        closeness = [top[0], top.mean(), centre @ here] if len(theirs) else [0.0] * 3
        pair = [centre @ own_centre, (here - own_centre) @ centre] if len(own) else [0.0] * 2
        rows.append([float(x) for x in [len(theirs) > 0, *closeness, *pair]])
    return numpy.array(rows)


def first_guesses(best: Any, features: Any) -> Any:
    """For each item, whether the second ranker's first candidate is right."""
    frame = pandas.DataFrame(features, best.index)
    centred = frame - frame.groupby(best["item"]).transform("mean")
    centred, scores = centred / centred.std(), pandas.Series(0.0, best.index)
    for fold in range(FOLDS):
        held_out = best["fold"] == fold
        model = LogisticRegression().fit(centred[~held_out], best["votes"][~held_out] > 0)
        scores[held_out] = model.decision_function(centred[held_out])
    return (best["votes"][scores.groupby(best["item"]).idxmax()] > 0).to_numpy(float)


class Usages(Bench):
    def best_candidates(self, items: dict[str, Json]) -> Any:
        labels, out = self.work / "usages.jsonl", self.work / "usages-features"
        labels.write_text("".join(json.dumps(one) + "\n" for one in items.values()))
        shutil.rmtree(out, ignore_errors=True)
        method = ["--method=one-pass", f"--set=one_pass.adapter={self.options.adapter}"]
        self.lexsub(
            "export",
            labels,
            *method,
            "--resources",
            self.resources(8),
            f"--folds={FOLDS}",
            "--out",
            out,
        )
        table, columns = (
            pandas.read_parquet(out / "features.parquet"),
            (out / "columns.txt").read_text().split(),
        )
        for fold in range(FOLDS):
            seen, held_out = table[table["fold"] != fold], table["fold"] == fold
            ranker = lightgbm.LGBMRanker(
                num_leaves=12, learning_rate=0.07, colsample_bytree=0.3, max_bin=63, verbose=-1
            )
            ranker.fit(seen[columns], seen["label"], group=seen.groupby("query_id").size())
            table.loc[held_out, "score"] = ranker.predict(table[columns][held_out])
        return table.sort_values("score", ascending=False).groupby("item").head(RERANKED)

    def measure(self) -> None:
        lines = gzip.decompress((self.data / "coinco/coinco_10k.cased.jsonl.gz").read_bytes())
        everything = [json.loads(line) for line in lines.splitlines()]
        seen = set(
            json.loads(safe_open(self.options.adapter, "pt").metadata()["lexsub"])[
                "labelled_lemmas"
            ]
        )
        seen |= {
            line.split(".")[0]
            for line in (self.data / "ls07/lst_test.gold").open(encoding="latin-1")
        }
        items = {one["id"]: one for one in everything if one["lemma"] not in seen}
        best = self.best_candidates(items)
        words = {f"{one['lemma']}.{one['pos']}" for one in items.values()}
        words |= {
            f"{word}.{items[name]['pos']}" for name, word in best[["item", "candidate"]].values
        }

        text, domain = self.work / "coinco.txt", self.work / "coinco-text"
        text.write_text("\n\n".join(sorted({one["text"] for one in everything})))
        self.lexsub("run", "--method=fast", "--max-targets=0", "--input", text, "--out", domain)
        corpora = {"wikipedia": (self.resources(8), SENTENCE_LENGTHS), "domain": (domain, (1, 600))}
        without = first_guesses(best, best[["score"]].to_numpy())
        header("usages from", "items", "candidates with any", "P@1 without", "gain", "95% interval")
        for name in self.options.only:
            occurrences = sample_occurrences(corpora[name][0], words, corpora[name][1])
            features = usage_features(best, items, occurrences)
            gains = 100 * (
                first_guesses(best, numpy.column_stack([best["score"], features])) - without
            )
            margin = 1.96 * gains.std() / len(gains) ** 0.5
            interval = f"{gains.mean() - margin:.1f} to {gains.mean() + margin:.1f}"
            row(
                name,
                len(gains),
                f"{features[:, 0].mean():.0%}",
                100 * without.mean(),
                gains.mean(),
                interval,
            )


def main() -> None:
    arguments = parser(__doc__, ["wikipedia", "domain"])
    arguments.add_argument("--adapter", required=True, help="one that left some lemmas out")
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    Usages(arguments.parse_args()).measure()


if __name__ == "__main__":
    main()
