"""A reference paraphraser on Hugging Face transformers, which scores one candidate at a time.

The fixtures and the checks in this folder compare lexsub with it. It shares no logic with lexsub:
it has no batch and no cache, and takes token boundaries from offsets.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForSeq2SeqLM, PreTrainedTokenizerFast

from probe import Json

T5_PROMPT = "Paraphrase this sentence: "


def slot(marked: str, *candidates: str) -> Json:
    """A request for `lexsub probe`, from a sentence with its target in square brackets."""
    before, target, after = re.split(r"[\[\]]", marked)
    return {"before": before, "target": target, "after": after, "candidates": [target, *candidates]}


# One batch of mixed lengths. The last sentence reaches past T5's farthest position bucket.
SLOTS = [
    slot("[Bright] students learn fast.", "Clever", "Perspicacious"),
    slot("Bright students learn [fast].", "quickly", "expeditiously"),
    slot("Zoë’s café in Łódź serves [good] crème brûlée, naturally.", "fine", "recherché"),
    slot('She said "[nice] work" and left', "splendid", "more vivid"),
    slot("It was [cold]", "chilly"),
    slot("We saw " + "1, 2, 3, x; " * 22 + "and the [old] ferry left the harbour.", "aged"),
]


class Reference:
    def __init__(self, model: Any, tokenizer_file: Path) -> None:
        self.model = model.eval()
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(tokenizer_file))
        config = model.config
        self.is_t5 = config.model_type == "t5"
        self.prompt = T5_PROMPT if self.is_t5 else ""
        self.bos = [config.bos_token_id] if config.model_type == "bart" else []
        self.start = [config.decoder_start_token_id, *self.bos]
        self.eos = config.eos_token_id

    def encode(self, text: str) -> tuple[list[int], list[int]]:
        """The tokens of the text, and the character at which each ends."""
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return encoded["input_ids"], [end for _, end in encoded["offset_mapping"]]

    def log_probs(self, source: list[int], output: list[int], visible: int | None) -> Any:
        """The next-token distribution after each prefix of `output`.

        The last decoder layer attends to only the first `visible` tokens of the source.
        """

        def hide(_module: Any, args: Any, kwargs: Json) -> tuple[Any, Json]:
            if "key" in kwargs:  # FSMT, whose first axis is that of the tokens.
                kwargs["key"] = kwargs["key"][:visible]
            else:
                kwargs["key_value_states"] = kwargs["key_value_states"][:, :visible]
            masks = kwargs.keys() & {"mask", "attention_mask", "position_bias", "key_padding_mask"}
            return args, kwargs | dict.fromkeys(masks)

        decoder = self.model.base_model.decoder
        last = (
            decoder.block[-1].layer[1].EncDecAttention
            if self.is_t5
            else decoder.layers[-1].encoder_attn
        )
        inputs, outputs = (
            torch.tensor([ids], device=self.model.device) for ids in (source, self.start + output)
        )
        with torch.no_grad(), last.register_forward_pre_hook(hide, with_kwargs=True):
            logits = self.model(input_ids=inputs, decoder_input_ids=outputs, use_cache=False).logits
        return logits[0, len(self.start) - 1 :].log_softmax(-1).cpu()

    def source(self, asked: Json, hide_suffix: bool) -> tuple[list[int], int | None]:
        """The encoder's tokens and, with `hide_suffix`, their number through the target."""
        through_target = self.prompt + asked["before"] + asked["target"]
        tokens, ends = self.encode(through_target + asked["after"])
        visible = len(self.bos) + sum(end <= len(through_target) for end in ends)
        return [*self.bos, *tokens, self.eos], visible if hide_suffix else None

    def split(self, asked: Json, word: str) -> tuple[list[int], list[int], list[int]]:
        """The tokens before the word, its own, and those of the next two words."""
        ahead = list(re.finditer(r"['’]?\w+|\S", asked["after"]))[:2]
        tokens, ends = self.encode(asked["before"] + word + asked["after"])
        word_end = len(asked["before"] + word)
        cuts = (
            len(asked["before"].rstrip()),
            word_end,
            word_end + (ahead[-1].end() if ahead else 0),
        )
        # A token that is only a space can have an empty span at the start of the text.
        start, end, stop = (sum(0 < cut >= end for end in ends) for cut in cuts)
        return tokens[:start], tokens[start:end], tokens[end:stop] + [self.eos] * (len(ahead) < 2)

    def score(self, asked: Json, word: str, hide_suffix: bool, output: Json | None = None) -> Json:
        """`output` is the slot that the decoder writes, if it has another article than `asked`."""
        source, visible = self.source(asked, hide_suffix)
        prefix, own, ahead = self.split(output or asked, word)
        rows = self.log_probs(source, prefix + own + ahead, None)[len(prefix) :]
        if hide_suffix:
            rows[0] = self.log_probs(source, prefix, visible)[-1]
        steps = [float(row[token]) for row, token in zip(rows, own + ahead, strict=False)]
        return {
            "log_prob": sum(steps[: len(own)]),
            "lookahead": sum(steps[len(own) :]),
            "tokens": len(own),
        }

    def propose(self, asked: Json, first_tokens: int, hide_suffix: bool) -> list[Json]:
        def spaced(token: int) -> bool:
            return (self.tokenizer.convert_ids_to_tokens(token) or " ")[0] in "▁Ġ"

        def ends_word(token: int) -> bool:
            return (self.tokenizer.convert_ids_to_tokens(token) or "").endswith("</w>")

        def is_letters(token: int) -> bool:
            text = self.tokenizer.decode([token]).lstrip(" ").replace("\ufffd", "x")
            return bool(text.isalpha() or (not text and spaced(token)))

        source, visible = self.source(asked, hide_suffix)
        prefix, own, _ = self.split(asked, asked["target"])
        best = self.log_probs(source, prefix, visible)[-1].topk(first_tokens)
        proposals = []
        for log_prob, first in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            tokens = [first]
            while spaced(first) == spaced(own[0]) and is_letters(first) and len(tokens) <= 5:
                step, token = self.log_probs(source, prefix + tokens, None)[-1].max(-1)
                if ends_word(tokens[-1]) or spaced(int(token)) or not is_letters(int(token)):
                    word = self.tokenizer.decode(tokens).strip()
                    proposals += [
                        {"word": word, "log_prob": log_prob, "tokens": tokens}
                    ] * word.isalpha()
                    break
                tokens, log_prob = [*tokens, int(token)], log_prob + float(step)
        return sorted(proposals, key=lambda proposal: -proposal["log_prob"])

    def answer(self, settings: Json, slots: Sequence[Json]) -> list[Json]:
        """What `lexsub probe decode` should print for these slots."""
        hide = settings["hide_suffix"]
        return [
            {
                "proposals": self.propose(asked, settings["first_tokens"], hide),
                "scores": [self.score(asked, word, hide) for word in asked["candidates"]],
            }
            for asked in slots
        ]


def seed_model(folder: Path, kind: Any = AutoModelForSeq2SeqLM) -> Any:
    """Makes weights for the config.json in `folder`, and saves them there."""
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(folder)
    model = kind.from_config(config)
    is_tied = json.loads((folder / "config.json").read_text()).get("tie_word_embeddings", True)
    if config.model_type == "t5" and not is_tied:
        model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.lm_head.weight))
    # The library's initial values leave every norm at 1 and every bias at 0, which hides faults.
    for name, tensor in model.state_dict().items():
        if "embed_positions" in name and config.model_type != "bart":
            continue
        if "relative_attention_bias" in name or name == "final_logits_bias":
            tensor.normal_()
        elif tensor.dim() == 1:
            tensor.normal_(float(name.endswith("weight")), 0.2)
        else:
            # T5 does not scale its attention scores.
            tensor.normal_(
                0, (0.2 if name.endswith(".q.weight") else 1.0) * tensor.shape[1] ** -0.5
            )
    distinct = {
        tensor.data_ptr(): (name, tensor) for name, tensor in reversed(model.state_dict().items())
    }
    # As in published files, sinusoids are left out, except by Pegasus.
    is_stored = config.model_type not in ("marian", "fsmt")
    saved = {k: v for k, v in distinct.values() if is_stored or "embed_positions" not in k}
    save_file(saved, folder / "model.safetensors")
    return model
