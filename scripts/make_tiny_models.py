#!/usr/bin/env python3
"""Writes tests/fixtures/tiny-*: seeded models, and what transformers computes with them."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from reference import SLOTS, T5_PROMPT, Json, Reference, seed_model

ROOT = Path(__file__).resolve().parent.parent
T5 = {
    "model_type": "t5", "d_model": 20, "d_kv": 6, "d_ff": 28, "num_heads": 3, "num_layers": 1,
    "num_decoder_layers": 2, "relative_attention_num_buckets": 32, "layer_norm_epsilon": 1e-6,
    "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False,
    "pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1,
}  # fmt: skip
BART = {
    "model_type": "bart", "d_model": 20, "encoder_layers": 1, "decoder_layers": 2,
    "encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 28,
    "decoder_ffn_dim": 36, "max_position_embeddings": 320, "activation_function": "gelu",
    "scale_embedding": True, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2,
    "decoder_start_token_id": 2,
}  # fmt: skip
CONFIGS: dict[str, Json] = {
    "tiny-t5": T5,
    "tiny-t5-tied": T5 | {"feed_forward_proj": "relu", "tie_word_embeddings": True},
    "tiny-bart": BART,
}


def train_tokenizer(is_t5: bool) -> Any:
    texts = [(ROOT / "pipelines" / "sample.txt").read_text(), T5_PROMPT]
    texts += [slot["before"] + " ".join(slot["candidates"]) + slot["after"] for slot in SLOTS]
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    if is_t5:
        splitters = [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.Sequence(splitters),
            decoders.Metaspace(),
        )
        special = ["<pad>", "</s>", "<unk>"]
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        special = ["<s>", "<pad>", "</s>", "<unk>"]
    tokenizer.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=301, special_tokens=special, show_progress=False)
    )
    return tokenizer


def main() -> None:
    for name, config in CONFIGS.items():
        folder = ROOT / "tests" / "fixtures" / name
        folder.mkdir(parents=True, exist_ok=True)
        tokenizer = train_tokenizer(config["model_type"] == "t5")
        tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        # Like FLAN-T5, the model has more rows than the tokenizer has tokens.
        sized = config | {"vocab_size": tokenizer.get_vocab_size() + 6}
        (folder / "config.json").write_text(json.dumps(sized, indent=2) + "\n")
        settings = {"first_tokens": 8, "hide_suffix": name != "tiny-t5-tied"}
        answers = Reference(seed_model(folder), folder / "tokenizer.json").answer(settings, SLOTS)
        expected = {"settings": settings, "slots": SLOTS, "answers": answers}
        (folder / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
