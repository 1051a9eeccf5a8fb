"""ParaLS*'s generation on transformers, as fast as that library allows, for gpu_speed.py.

Each sentence is encoded once, the prefix is cached, and all candidates of all targets with a prefix
of one length go through the decoder together.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from probe import Json


class BatchedPeer:
    def __init__(self, model: Any, tokenizer_file: Path, first_tokens: int) -> None:
        """`model` is a BART."""
        self.model, self.first_tokens = model.eval(), first_tokens
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(tokenizer_file))
        self.start = [model.config.decoder_start_token_id, model.config.bos_token_id]

    def encode(self, texts: list[str]) -> list[list[int]]:
        return list(self.tokenizer(texts, add_special_tokens=False)["input_ids"]) if texts else []

    def padded(self, rows: Sequence[list[int]]) -> tuple[Any, Any]:
        """The rows as one tensor, and its mask."""
        width = max(map(len, rows))
        tokens = torch.tensor([row + [-1] * (width - len(row)) for row in rows])
        tokens = tokens.to(self.model.device)
        return tokens.clamp(min=0), tokens >= 0

    def continuations(self, slot: Json) -> list[str]:
        ahead = list(re.finditer(r"['’]?\w+|\S", slot["after"]))[:2]
        space = " " if slot["before"].endswith(" ") else ""
        after = slot["after"][: ahead[-1].end()] if ahead else ""
        end = "</s>" if len(ahead) < 2 else ""
        return [space + word + after + end for word in slot["candidates"]]

    def score(self, slots: Sequence[Json], group_size: int) -> Any:
        """Each candidate's log-probability together with the next two words, in one flat list."""
        texts = [f"<s>{slot['before']}{slot['target']}{slot['after']}</s>" for slot in slots]
        places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        tokens = self.encode(list(places))
        sources, mask = self.padded(tokens)
        encoded = self.model.get_encoder()(sources, mask).last_hidden_state
        prefixes = self.encode([slot["before"].removesuffix(" ") for slot in slots])
        by_length = defaultdict(list)
        for at, prefix in enumerate(prefixes):
            by_length[len(prefix)].append(at)
        totals: dict[int, Any] = {}
        for same in by_length.values():
            for group in (same[at : at + group_size] for at in range(0, len(same), group_size)):
                own = [places[texts[at]] for at in group]
                width = max(len(tokens[at]) for at in own)
                scores = self.score_group(
                    [slots[at] for at in group],
                    [self.start + prefixes[at] for at in group],
                    encoded[own, :width],
                    mask[own, :width],
                )
                totals.update(zip(group, scores, strict=True))
        return torch.cat([totals[at] for at in range(len(slots))]).tolist()

    def score_group(
        self, slots: list[Json], prefixes: list[list[int]], encoded: Any, mask: Any
    ) -> Any:
        def decode(tokens: Any, sources: Any, mask: Any, cache: Any) -> Any:
            return self.model.get_decoder()(
                input_ids=tokens,
                encoder_hidden_states=sources,
                encoder_attention_mask=mask,
                past_key_values=cache,
                use_cache=True,
            )

        def log_probs(states: Any) -> Any:
            return (self.model.lm_head(states) + self.model.final_logits_bias).log_softmax(-1)

        forced = decode(self.padded(prefixes)[0], encoded, mask, None)
        at_slot = log_probs(forced.last_hidden_state[:, -1])
        at_slot.topk(self.first_tokens)
        counts = [len(slot["candidates"]) for slot in slots]
        owners = torch.repeat_interleave(torch.tensor(counts)).to(self.model.device)
        tokens, is_real = self.padded(
            self.encode([text for slot in slots for text in self.continuations(slot)])
        )
        forced.past_key_values.reorder_cache(owners)
        # The cache has the keys and values of the sources, so only their shape matters.
        shape_only = encoded[:1].expand(len(owners), -1, -1)
        states = decode(
            tokens[:, :-1], shape_only, mask[owners], forced.past_key_values
        ).last_hidden_state
        # Only the rows that are not padding are projected.
        wanted, steps = is_real[:, 1:], torch.zeros(tokens[:, 1:].shape, device=tokens.device)
        steps[wanted] = (
            log_probs(states[wanted]).gather(1, tokens[:, 1:][wanted][:, None])[:, 0].float()
        )
        return (at_slot[owners, tokens[:, 0]] + steps.sum(1)).split(counts)
