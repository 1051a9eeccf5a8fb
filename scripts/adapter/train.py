#!/usr/bin/env python3
"""Trains the adapter of the `one-pass` method: first on SemCor's senses, then on labelled items.

With --folds, it also writes OUT-1, OUT-2 and so on, which each leave out a share of the lemmas.
`lexsub train ranker --fold-adapter` takes those.
"""

import argparse
import random
import zlib
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

import vocabulary
from examples import Example, read_gold_lemmas, read_labels, read_senses, without_swords
from fit import Read, batches, fit, measure
from network import RANK, Adapter, Encoder
from wordnet import WordNet

SENSE_EXAMPLES = 40_000
LABEL_EPOCHS = 3
# A token's keys and values take up to 200 kB, so SemCor is encoded this many examples at a time.
EXAMPLES_AT_ONCE = 4096


def read(encoder: Encoder, examples: list[Example]) -> list[Read]:
    return list(zip(examples, encoder.read(examples), strict=True))


def pretrain(adapter: Adapter, senses: list[Example], rate: float) -> None:
    def all_batches() -> Iterator[list[Read]]:
        for first in range(0, len(senses), EXAMPLES_AT_ONCE):
            print(f"senses: {first} of {len(senses)}", flush=True)
            part = read(adapter.encoder, senses[first : first + EXAMPLES_AT_ONCE])
            yield from batches(part, random.Random(first))

    fit(adapter, all_batches(), len(senses), rate)


def tune(adapter: Adapter, start: Path, labels: list[Read], rate: float, out: Path) -> None:
    adapter.load_state_dict(load_file(start))
    torch.manual_seed(0)
    epochs = (
        batch for seed in range(LABEL_EPOCHS) for batch in batches(labels, random.Random(seed))
    )
    fit(adapter, epochs, LABEL_EPOCHS * len(labels), rate)
    adapter.save(out, {one.lemma for one, _ in labels})


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("labels", type=Path, nargs="+", help="labelled items with lemma and pos, as .jsonl.gz")
    add("--model", default="distilbert/distilroberta-base", help="a RoBERTa model's id or folder")
    add("--wordnet", type=Path, required=True, help="the folder of WordNet 3.0's database")
    add("--senses", type=Path, required=True, help="SemCor, as .jsonl.gz")
    add("--pretrained", type=Path, required=True, help="keeps the first step; reused if it exists")
    add("--exclude-lemmas", type=Path, help="a SemEval gold file whose targets to leave out")
    add("--exclude-sentences", type=Path, help="a SWORDS file whose sentences to leave out")
    add("--sense-examples", type=int, default=SENSE_EXAMPLES)
    add("--rank", type=int, default=RANK)
    add("--rate", type=float, default=1.5e-3, help="on the labels; that on the senses is twice it")
    add("--int8", action="store_true", help="run the frozen layers in 8 bits, which is quicker")
    add("--folds", type=int, default=0)
    add("--out", type=Path, required=True, help="the .safetensors file to write")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    excluded = read_gold_lemmas(options.exclude_lemmas) if options.exclude_lemmas else set()
    wordnet, encoder = WordNet(options.wordnet), Encoder(options.model, options.int8)
    senses = [one for one in read_senses(options.senses, wordnet) if one.lemma not in excluded]
    examples = [one for path in options.labels for one in read_labels(path)]
    examples = [one for one in examples if one.lemma not in excluded]
    if options.exclude_sentences:
        examples = without_swords(examples, options.exclude_sentences)

    torch.manual_seed(0)
    adapter = Adapter(encoder, vocabulary.build(encoder.tokenizer, wordnet, senses), options.rank)
    if not options.pretrained.exists():
        pretrain(adapter, senses[: options.sense_examples], 2 * options.rate)
        save_file(adapter.state_dict(), options.pretrained)

    labels = read(encoder, examples)
    folds = [zlib.crc32(one.lemma.encode()) % max(1, options.folds) + 1 for one in examples]
    for fold in range(1, options.folds + 1):
        seen = [one for one, own in zip(labels, folds, strict=True) if own != fold]
        held_out = [one for one, own in zip(labels, folds, strict=True) if own == fold]
        out = options.out.with_stem(f"{options.out.stem}-{fold}")
        tune(adapter, options.pretrained, seen, options.rate, out)
        print(f"fold {fold}, on its held-out lemmas: {measure(adapter, held_out)}", flush=True)
    tune(adapter, options.pretrained, labels, options.rate, options.out)
    print(f"wrote {options.out}, from {len(labels)} items")


if __name__ == "__main__":
    main()
