"""Reference implementations of BARTScore, BLEURT, the masked-word model and the sentence encoder.

They use Hugging Face transformers one text at a time. The fixtures and the checks in this folder
compare lexsub with them.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from probe import Json, greatest
from reference_paraphraser import Reference


def sentence(asked: Json, word: str) -> str:
    return str(asked["before"] + word + asked["after"])


def bartscore(reference: Reference, slots: Sequence[Json], direction: str) -> list[list[float]]:
    """Each candidate's BARTScore: minus the model's own loss, as its authors compute it."""

    def given(source: str, output: str) -> float:
        inputs, labels = (
            torch.tensor([[*reference.bos, *reference.encode(text)[0], reference.eos]])
            for text in (reference.prompt + source, output)
        )
        start = torch.tensor([reference.start[:1]])
        written = {"decoder_input_ids": torch.cat([start, labels[:, :-1]], 1), "use_cache": False}
        with torch.no_grad():
            return -float(reference.model(input_ids=inputs, labels=labels, **written).loss)

    def score(asked: Json, word: str) -> float:
        texts = sentence(asked, asked["target"]), sentence(asked, word)
        orders = {"forward": [texts], "backward": [texts[::-1]], "both": [texts, texts[::-1]]}
        return sum(given(*order) for order in orders[direction]) / len(orders[direction])

    return [[score(asked, word) for word in asked["candidates"]] for asked in slots]


class EncoderReference:
    """An encoder on whole sentences, so lexsub's `context_words` must exceed their length."""

    def __init__(self, model: Any, tokenizer_file: Path) -> None:
        self.model = model.eval()
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(tokenizer_file))

    def run(self, encoded: Json, **more: Any) -> Any:
        names = ["input_ids"] + ["token_type_ids"] * (self.model.config.model_type == "bert")
        inputs = {name: torch.tensor([encoded[name]], device=self.model.device) for name in names}
        with torch.no_grad():
            return self.model(**inputs, **more, output_hidden_states=True)

    def encode(self, *texts: str) -> Any:
        return self.tokenizer(*texts, return_token_type_ids=True)

    def tokens_of(self, encoded: Any, start: int, end: int) -> slice:
        found = [t for at in range(start, end) if (t := encoded.char_to_token(at)) is not None]
        # A character can be several byte tokens, of which the lookup gives the first.
        last = max(found)
        while (span := encoded.token_to_chars(last + 1)) and span.start < end > span.end - 1:
            last += 1
        return slice(min(found), last + 1)

    def bleurt(self, slots: Sequence[Json]) -> list[list[float]]:
        def score(asked: Json, word: str) -> float:
            pair = self.encode(sentence(asked, asked["target"]), sentence(asked, word))
            return float(self.run(pair).logits)

        return [[score(asked, word) for word in asked["candidates"]] for asked in slots]

    def masked_log_probs(self, asked: Json, hidden: bool, copies: int) -> Any:
        """The log-probability of each token at the target's place in the first copy of the text."""
        vocabulary = self.tokenizer.get_vocab()
        mask = vocabulary.get("<mask>", vocabulary.get("[MASK]"))
        before = asked["before"].removesuffix(" ") + " "
        text = before + asked["target"] + asked["after"]
        encoded = self.encode(*[text] * copies)
        own = self.tokens_of(encoded, len(before), len(before + asked["target"]))
        if self.model.config.model_type == "xlnet":
            length = len(encoded["input_ids"])
            asked_for = torch.eye(length)[None, [own.start]]
            logits = self.run(
                encoded, target_mapping=asked_for, perm_mask=torch.zeros(1, length, length)
            ).logits
            return logits[0, 0].log_softmax(-1)
        if hidden:
            encoded["input_ids"][own], encoded["token_type_ids"][own] = [mask], [0]
        return self.run(encoded).logits[0, own.start].log_softmax(-1)

    def masked(self, slots: Sequence[Json], tokens: int) -> list[list[Json]]:
        """For each slot, the views that the model reads, as `lexsub probe score` prints them."""

        def view(asked: Json, hidden: bool, copies: int) -> Json:
            log_probs = self.masked_log_probs(asked, hidden, copies)
            best = log_probs.topk(tokens)
            top = list(zip(best.indices.tolist(), best.values.tolist(), strict=True))
            return {"top": top, "token_9": float(log_probs[9])}

        if self.model.config.model_type == "xlnet":
            return [[view(asked, False, 1)] for asked in slots]
        return [
            [view(asked, True, 2), view(asked, False, 1), view(asked, True, 1)] for asked in slots
        ]

    def mean_states(self, asked: Json, word: str) -> Any:
        """With `word` in the slot, the mean state of the text, of the word, and of the rest."""
        encoded = self.encode(sentence(asked, word))
        own = self.tokens_of(encoded, len(asked["before"]), len(asked["before"] + word))
        states = self.run(encoded).hidden_states[-1][0]
        rest = torch.cat([states[: own.start], states[own.stop :]])
        return torch.stack([part.mean(0) for part in (states, states[own], rest)])

    def similarity(self, slots: Sequence[Json]) -> list[list[list[float]]]:
        """For each candidate, the cosines of its three mean states with the target's."""

        def cosines(asked: Json, word: str) -> list[float]:
            assert not re.search(r"\ban? $", asked["before"]), "articles are not made to agree here"
            original, changed = (self.mean_states(asked, one) for one in (asked["target"], word))
            return list(torch.cosine_similarity(original, changed).tolist())

        return [[cosines(asked, word) for word in asked["candidates"]] for asked in slots]


def greatest_difference(ours: Any, theirs: Any) -> float:
    """The greatest difference between the numbers of two JSON values of the same shape."""
    if isinstance(ours, dict):
        return greatest(greatest_difference(ours[key], theirs[key]) for key in theirs)
    if isinstance(ours, list | tuple):
        return greatest(greatest_difference(a, b) for a, b in zip(ours, theirs, strict=True))
    return float(abs(ours - theirs))
