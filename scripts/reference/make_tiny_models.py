#!/usr/bin/env python3
"""Writes tests/fixtures/models/tiny-*: seeded models, and what transformers computes with them.

The arguments name the models to write; with none, all are written.
"""

import json
import sys
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
)

from probe import Json
from reference_paraphraser import SLOTS, T5_PROMPT, Reference, seed_model
from reference_scores import EncoderReference, bartscore

ROOT = Path(__file__).resolve().parents[2]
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
MARIAN = BART | {
    "model_type": "marian", "activation_function": "swish", "bos_token_id": None,
    "pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0,
}  # fmt: skip
CONFIGS: dict[str, Json] = {
    "tiny-t5": T5,
    "tiny-t5-tied": T5 | {"feed_forward_proj": "relu", "tie_word_embeddings": True},
    "tiny-bart": BART,
    "tiny-marian": MARIAN,
    "tiny-pegasus": MARIAN | {"model_type": "pegasus", "activation_function": "relu"},
    "tiny-fsmt": BART | {"model_type": "fsmt", "activation_function": "relu"},
}
BERT = {
    "model_type": "bert", "hidden_size": 20, "num_hidden_layers": 2, "num_attention_heads": 2,
    "intermediate_size": 28, "max_position_embeddings": 520, "type_vocab_size": 2,
    "hidden_act": "gelu", "layer_norm_eps": 1e-12, "num_labels": 1,
}  # fmt: skip
ROBERTA = BERT | {"model_type": "roberta", "type_vocab_size": 1, "pad_token_id": 1}
XLNET = {
    "model_type": "xlnet", "d_model": 20, "n_layer": 2, "n_head": 2, "d_inner": 28,
    "ff_activation": "gelu", "layer_norm_eps": 1e-12, "attn_type": "bi", "clamp_len": -1,
}  # fmt: skip
# Each encoder's configuration, and the class that gives it its head.
ENCODERS = {
    "tiny-bert": (BERT, AutoModelForMaskedLM),
    "tiny-roberta": (ROBERTA, AutoModelForMaskedLM),
    "tiny-bleurt": (BERT, AutoModelForSequenceClassification),
    "tiny-xlnet": (XLNET, AutoModelForCausalLM),
}


def train_tokenizer(family: str) -> Any:
    texts = [(ROOT / "pipelines" / "sample.txt").read_text(), T5_PROMPT]
    texts += [slot["before"] + " ".join(slot["candidates"]) + slot["after"] for slot in SLOTS]
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    if family == "bert":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    elif family == "fsmt":
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.BPEDecoder("</w>")
        special = ["<s>", "<pad>", "</s>", "<unk>"]
    elif family in ("t5", "marian", "pegasus", "xlnet"):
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
    if family == "roberta":
        special.append("<mask>")
        framing = ("</s>", 2), ("<s>", 0)
        tokenizer.post_processor = processors.RobertaProcessing(*framing, add_prefix_space=False)
    if family == "xlnet":
        special += ["<sep>", "<cls>"]
        tokenizer.post_processor = processors.TemplateProcessing(
            "$A <sep> <cls>:2", "$A <sep> $B:1 <sep>:1 <cls>:2", [("<sep>", 3), ("<cls>", 4)]
        )
    trainer = trainers.WordPieceTrainer if family == "bert" else trainers.BpeTrainer
    marks = {"end_of_word_suffix": "</w>"} if family == "fsmt" else {}
    tokenizer.train_from_iterator(
        texts, trainer(vocab_size=301, special_tokens=special, show_progress=False, **marks)
    )
    return tokenizer


def write_config_and_tokenizer(name: str, config: Json) -> Path:
    """Returns the model's folder, which still lacks its weights."""
    folder = ROOT / "tests/fixtures/models" / name
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = train_tokenizer(config["model_type"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    # Like FLAN-T5, the model has more rows than the tokenizer has tokens.
    sizes = ["src_vocab_size", "tgt_vocab_size"] if name == "tiny-fsmt" else ["vocab_size"]
    sized = config | dict.fromkeys(sizes, tokenizer.get_vocab_size() + 6)
    (folder / "config.json").write_text(json.dumps(sized, indent=2) + "\n")
    return folder


def write_expected(folder: Path, expected: Json) -> None:
    text = json.dumps({"slots": SLOTS} | expected, ensure_ascii=False)
    (folder / "expected.json").write_text(text + "\n")


def main() -> None:
    names = sys.argv[1:] or [*CONFIGS, *ENCODERS]
    for name in filter(CONFIGS.__contains__, names):
        config = CONFIGS[name]
        folder = write_config_and_tokenizer(name, config)
        reference = Reference(seed_model(folder), folder / "tokenizer.json")
        settings = {"first_tokens": 8, "hide_suffix": name != "tiny-t5-tied"}
        way = "both" if name == "tiny-t5-tied" else "forward"
        scores = {"bartscore": [{"direction": way}, bartscore(reference, SLOTS, way)]}
        answers = reference.answer(settings, SLOTS)
        write_expected(folder, {"settings": settings, "answers": answers, "scores": scores})
    for name in filter(ENCODERS.__contains__, names):
        config, kind = ENCODERS[name]
        folder = write_config_and_tokenizer(name, config)
        encoder = EncoderReference(seed_model(folder, kind), folder / "tokenizer.json")
        whole = {"context_words": 255}
        scores = {"similarity": [whole, encoder.similarity(SLOTS)]}
        if kind is not AutoModelForSequenceClassification:
            views = {"views": ["shown"]} if name == "tiny-xlnet" else {}
            scores["masked"] = [{**whole, **views, "tokens": 3}, encoder.masked(SLOTS, 3)]
        else:
            scores["bleurt"] = [{}, encoder.bleurt(SLOTS)]
        write_expected(folder, {"scores": scores})


if __name__ == "__main__":
    main()
