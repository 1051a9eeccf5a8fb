#!/usr/bin/env python3
"""Tunes a BART on sentence pairs as Qiang et al. (2023) do, into a folder that lexsub loads."""

import argparse
import random
import sys
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """Returns each pair of sentences in both directions."""
    pairs = []
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            match line.rstrip("\r\n").split("\t"):
                case [first, second]:
                    pairs += [(first, second), (second, first)]
                case [""]:
                    pass
                case _:
                    sys.exit(f"{path}:{number}: expected two sentences with a tab between them")
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pairs", type=Path, help="a sentence, a tab and its paraphrase on each line"
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--base", default="facebook/bart-base")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=1)
    options = parser.parse_args()
    pairs, device = read_pairs(options.pairs), "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(options.base)
    model = AutoModelForSeq2SeqLM.from_pretrained(options.base).to(device).train()
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-5)
    for epoch in range(options.epochs):
        random.Random(epoch).shuffle(pairs)
        for start in range(0, len(pairs), options.batch):
            sources, outputs = map(list, zip(*pairs[start : start + options.batch], strict=True))
            limits = {"padding": True, "truncation": True, "max_length": 128}
            batch = tokenizer(sources, text_target=outputs, return_tensors="pt", **limits)
            batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
            loss = model(**batch.to(device)).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            if start % (100 * options.batch) == 0:
                print(f"epoch {epoch + 1}, pair {start}: loss {loss.item():.3f}", flush=True)
    model.save_pretrained(options.out)
    tokenizer.save_pretrained(options.out)


if __name__ == "__main__":
    main()
