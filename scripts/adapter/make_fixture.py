#!/usr/bin/env python3
"""Writes tests/fixtures/models/tiny-adapter: a seeded adapter for tiny-roberta, and the op_
features of a few candidates. The adapted view comes from the training code, and the other from
transformers.
"""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from examples import Example
from network import Adapter, Encoder
from vocabulary import Vocabulary

TINY_MODELS = Path(__file__).resolve().parents[2] / "tests/fixtures/models"
BLEND_WEIGHT = 15
CONSENSUS_LEMMAS = 10
LEMMAS = {
    "n": "boat captain child ferry harbour island lake man passenger port pupil ship student town",
    "v": "abandon depart leave learn quit speak study talk",
    "a": "aged ancient bright elderly fast little old small",
    "r": "fast quickly rapidly slowly",
}
FERRY = "The old ferry left the small harbour."
# The sentence, the target's form, lemma and part of speech, and each candidate's lemma and form.
# Three targets share a sentence. "tiny" and "schoolboy" are not among the adapter's lemmas.
TARGETS = [
    (FERRY, "old", "old", "a", {"aged": "aged", "ancient": "ancient", "fast": "fast"}),
    (FERRY, "ferry", "ferry", "n", {"boat": "boat", "lake": "lake", "man": "man"}),
    (FERRY, "small", "small", "a", {"fast": "fast", "old": "old", "tiny": "tiny"}),
    ("Schoolboys learn words.", "Schoolboys", "schoolboy", "n", {"child": "Children"}),
]


def seeded_adapter(encoder: Encoder) -> Adapter:
    def vocabulary(words: str) -> Vocabulary:
        return Vocabulary({word: encoder.tokens_of(word) for word in words.split()}, set())

    torch.manual_seed(0)
    adapter = Adapter(encoder, {pos: vocabulary(words) for pos, words in LEMMAS.items()})
    adapter.eval()
    for weights in [*adapter.trained.parameters(), *adapter.biases.values()]:
        # The file stores 16 bits.
        weights.copy_((0.3 * torch.randn_like(weights)).half())
    adapter.term_weights.zero_()
    return adapter


def pretrained_view(encoder: Encoder, one: Example) -> tuple[Tensor, Tensor]:
    """The head's state and the logits at the target."""
    inputs, head = encoder.tokenizer(f" {one.text}", return_tensors="pt"), encoder.model.lm_head
    state = encoder.model.roberta(**inputs).last_hidden_state[
        0, inputs.char_to_token(one.start + 1)
    ]
    return head.layer_norm(torch.nn.functional.gelu(head.dense(state))), head(state)


def rows_for(adapter: Adapter, one: Example, candidates: dict[str, str]) -> list[dict[str, Any]]:
    encoder, table = adapter.encoder, adapter.rows[one.pos]
    inputs = encoder.read([one])
    [(_, [log_probs])] = adapter([one], inputs)
    context = adapter.log_weights[0].exp() * adapter.states(inputs)[0]
    best = log_probs.topk(min(CONSENSUS_LEMMAS, len(table))).indices.tolist()
    state, logits = pretrained_view(encoder, one)
    own_token = encoder.tokens_of(one.text[one.start : one.end])[0]
    whole = [found[0] for form in candidates.values() if len(found := encoder.tokens_of(form)) == 1]
    rows = []
    for lemma, form in sorted(candidates.items()):
        vector, tokens = adapter.lemma_vector(lemma, one.pos), encoder.tokens_of(form)
        similarity = vector @ adapter.lemma_vector(one.lemma, one.pos)
        others = [at for at in best if at != table.get(lemma)]
        row = {
            "op_context": vector @ context,
            "op_similarity": similarity,
            "op_consensus": log_probs[others].exp() @ adapter.vectors[one.pos][others] @ vector,
            "op_tokens": len(tokens),
            "op_shown_gap": logits[tokens[0]] - logits[own_token],
            "op_shown_lemma": vector @ state,
        }
        if lemma in table:
            row["op_log_prob"] = log_probs[table[lemma]]
            row["op_bias"] = adapter.bias(one.pos)[table[lemma]]
        if len(tokens) == 1:
            row["op_shown"] = logits[tokens[0]] - logits[whole].max()
            row["op_shown_blend"] = row["op_shown"] + BLEND_WEIGHT * similarity
        rows.append({"lemma": lemma} | {name: round(float(x), 5) for name, x in row.items()})
    return rows


def main() -> None:
    torch.set_grad_enabled(False)
    encoder, folder = Encoder(str(TINY_MODELS / "tiny-roberta")), TINY_MODELS / "tiny-adapter"
    encoder.name = "tiny-roberta"
    adapter = seeded_adapter(encoder)
    folder.mkdir(exist_ok=True)
    adapter.save(folder / "adapter.safetensors", {"old"})
    spans, rows = [], []
    for text, form, lemma, pos, candidates in TARGETS:
        one = Example(text, text.index(form), text.index(form) + len(form), lemma, pos, {})
        span = {"text": text, "char_start": one.start, "char_end": one.end}
        spans.append(span | {"lemma": lemma, "pos": pos, "candidates": list(candidates)})
        rows += rows_for(adapter, one, candidates)
    names = sorted({name for row in rows for name in row})
    expected = {
        "spans": spans,
        "columns": {name: [row.get(name) for row in rows] for name in names},
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
