"""Fits an adapter to examples, and measures it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from examples import Example
from network import Adapter

BATCH = 64
# Sentences are shuffled, then sorted by length in runs of this many, so that batches pad little.
RUN = 256

Read = tuple[Example, tuple[Tensor, Tensor]]


def batches(read: list[Read], rng: random.Random) -> Iterator[list[Read]]:
    """A sentence's examples stay together, so that a batch has few keys and values to copy."""
    by_text = defaultdict[str, list[Read]](list)
    for one in read:
        by_text[one[0].text].append(one)
    shuffled = rng.sample(list(by_text.values()), len(by_text))
    for first in range(0, len(shuffled), RUN):
        sentences = sorted(shuffled[first : first + RUN], key=lambda same: len(same[0][1][1]))
        run = [one for same in sentences for one in same]
        parts = [run[at : at + BATCH] for at in range(0, len(run), BATCH)]
        yield from rng.sample(parts, len(parts))


def loss(adapter: Adapter, batch: list[Read]) -> Tensor:
    """The cross-entropy with each example's shares of the votes."""
    total = torch.zeros(())
    for examples, log_probs in adapter(*map(list, zip(*batch, strict=True))):
        shares = torch.zeros_like(log_probs)
        for row, one in zip(shares.numpy(), examples, strict=True):
            for word, votes in one.substitutes.items():
                if word != one.lemma and word in adapter.rows[one.pos]:
                    row[adapter.rows[one.pos][word]] = votes
        total = total - (functional.normalize(shares, p=1) * log_probs).sum()
    return total / len(batch)


def fit(adapter: Adapter, all_batches: Iterable[list[Read]], examples: int, rate: float) -> None:
    """The learning rate rises briefly, and falls to zero over `examples` examples."""
    scalars = [adapter.term_weights, adapter.log_weights]
    groups = [
        {"params": adapter.trained.parameters(), "peak": rate},
        {"params": [*adapter.biases.values(), *scalars], "peak": 3 * rate, "weight_decay": 0.0},
    ]
    optimizer, done = torch.optim.AdamW(groups, fused=True), 0
    adapter.train()
    for batch in all_batches:
        done += len(batch)
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min(20 * done / examples, 1.02 - done / examples)
        optimizer.zero_grad()
        loss(adapter, batch).backward()
        torch.nn.utils.clip_grad_norm_(adapter.parameters(), 1.0)
        optimizer.step()


@torch.no_grad()
def measure(adapter: Adapter, read: list[Read]) -> str:
    """The shares of the votes that the adapter's first guess and first ten get, and its P@1."""
    adapter.eval()
    scores = []
    for batch in batches(read, random.Random(0)):
        for examples, log_probs in adapter(*map(list, zip(*batch, strict=True))):
            lemmas = list(adapter.rows[examples[0].pos])
            for one, top in zip(
                examples, log_probs.topk(min(10, len(lemmas))).indices.tolist(), strict=True
            ):
                votes = [one.substitutes.get(lemmas[row], 0.0) for row in top]
                total = sum(one.substitutes.values()) or 1.0
                scores.append([votes[0] / total, sum(votes) / total, float(votes[0] > 0)])
    best, oot, first = (100 * torch.tensor(scores).mean(0)).tolist()
    return f"{len(scores)} items: best {best:.1f}, oot {oot:.1f}, P@1 {first:.1f}"
