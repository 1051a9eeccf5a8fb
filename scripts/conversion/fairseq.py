"""Converts fairseq's BART and Transformer, and the folders that transformers calls FSMT.

A Transformer has one vocabulary for its source and one for its output, and lexsub takes one for
both. So they are joined, and the embeddings are put in the order of the joint one.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import Tokenizer

from .checkpoint import Json, Tensors
from .subwords import SPECIAL_TOKENS, WORD_END, moses_bpe

FAIRSEQ_ONLY = ("version", "_float_tensor")
# The logit of a token that the model cannot write.
NEVER = -1e4


@dataclass
class Vocabularies:
    """The ids of the source's tokens and of the output's, and the merges of BPE."""

    source: dict[str, int]
    output: dict[str, int]
    merges: list[tuple[str, str]]


def bart_tensors(tensors: Tensors, vocabulary: int) -> Tensors:
    """Converts fairseq's tensors to transformers', which differ only in embeddings and output."""
    kept = {f"model.{k}": v for k, v in tensors.items() if not k.endswith(FAIRSEQ_ONLY)}
    table = kept.pop("model.encoder.embed_tokens.weight")
    if not torch.equal(table, kept.pop("model.decoder.embed_tokens.weight")):
        sys.exit("the encoder and the decoder have different embeddings, unlike BART")
    output = kept.pop("model.decoder.output_projection.weight", table)
    # fairseq pads its vocabulary, or leaves out the mask; the words keep their ids either way.
    padding = (0, 0, 0, vocabulary - len(table))
    kept["model.shared.weight"] = torch.nn.functional.pad(table, padding)
    kept["lm_head.weight"] = torch.nn.functional.pad(output, padding)
    kept["final_logits_bias"] = torch.zeros(1, vocabulary)
    kept["final_logits_bias"][0, len(table) :] = NEVER
    return kept


def transformer_tensors(tensors: Tensors) -> Tensors:
    """Gives the tensors FSMT's names. Before 0.10, fairseq fused and numbered some of them."""
    renamed: Tensors = {}
    for name, tensor in tensors.items():
        name = name.replace("layer_norms.0", "self_attn_layer_norm")
        name = name.replace("layer_norms.1", "final_layer_norm")
        name = name.replace("embed_out", "output_projection.weight")
        block, is_fused, kind = name.partition("in_proj_")
        if is_fused:
            parts = zip("qkv", tensor.chunk(3), strict=True)
            renamed |= {f"model.{block}{part}_proj.{kind}": values for part, values in parts}
        elif not name.endswith(FAIRSEQ_ONLY):
            renamed[f"model.{name}"] = tensor
    return renamed


def transformer_config(tensors: Tensors, options: Json) -> Json:
    """The config.json of an FSMT, from fairseq's options and the tensors with FSMT's names."""
    for part in ("embed_positions.weight", "layernorm_embedding.weight", "layer_norm.weight"):
        if any(f"model.{side}.{part}" in tensors for side in ("encoder", "decoder")):
            sys.exit(f"the plain Transformer has no {part}; for a BART, give --like")
    config = {
        "model_type": "fsmt",
        "d_model": tensors["model.encoder.embed_tokens.weight"].shape[1],
        "activation_function": options.get("activation_fn", "relu"),
        "scale_embedding": not options.get("no_scale_embedding"),
        "max_position_embeddings": 1024,
        "pad_token_id": 1,
        "eos_token_id": 2,
    }
    for side in ("encoder", "decoder"):
        heads = options.get(f"{side}_attention_heads") or options.get(side, {}).get(
            "attention_heads"
        )
        if not heads:
            sys.exit("the checkpoint does not say how many attention heads it has")
        inner = [v for k, v in tensors.items() if f".{side}." in k and k.endswith("fc1.bias")]
        config[f"{side}_attention_heads"] = heads
        config[f"{side}_layers"], config[f"{side}_ffn_dim"] = len(inner), len(inner[0])
    return config


def lines_of(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    return [line.rstrip("\r").split(" ") for line in lines if line.strip()]


def read_merges(path: Path) -> list[tuple[str, str]]:
    return [(left, right) for left, right, *_ in lines_of(path) if left != "#version:"]


def fsmt_vocabularies(folder: Path) -> Vocabularies:
    source, output = (
        json.loads((folder / f"vocab-{side}.json").read_bytes()) for side in ("src", "tgt")
    )
    return Vocabularies(source, output, read_merges(folder / "merges.txt"))


def fairseq_vocabularies(folder: Path, options: Json, codes: Path | None) -> Vocabularies:
    """Reads the dictionaries and the BPE codes that lie beside a checkpoint."""

    def only(*patterns: str) -> Path:
        for pattern in patterns:
            if len(found := list(folder.glob(pattern))) == 1:
                return found[0]
        sys.exit(f"{folder} needs one file named {' or '.join(patterns)}")

    def dictionary(side: str) -> dict[str, int]:
        lines = lines_of(only(f"dict.{options.get(f'{side}_lang') or side}.txt", "dict*.txt"))
        # A dictionary marks the pieces that continue, and the codes those that end a word.
        pieces = [word[:-2] if word.endswith("@@") else word + WORD_END for word, *_ in lines]
        return {token: at for at, token in enumerate([*SPECIAL_TOKENS, *pieces])}

    merges = read_merges(codes or only("*codes*"))
    return Vocabularies(dictionary("source"), dictionary("target"), merges)


def with_joint_vocabulary(
    config: Json, tensors: Tensors, vocabularies: Vocabularies, lowercase: bool = False
) -> tuple[Json, Tensors, Tokenizer]:
    """A token that one side lacks is read there as unknown, and is never written."""
    source, output = vocabularies.source, vocabularies.output
    pieces = (piece for pair in vocabularies.merges for piece in (*pair, "".join(pair)))
    tokens = list(dict.fromkeys([*sorted(output, key=lambda one: output[one]), *source, *pieces]))
    tensors = {f"model.{name.removeprefix('model.')}": tensor for name, tensor in tensors.items()}

    def rows(ids: dict[str, int], *names: str) -> torch.Tensor:
        table = next(tensors[key] for name in names if (key := f"model.{name}.weight") in tensors)
        if len(table) <= max(ids.values()):
            sys.exit(f"the vocabulary has more tokens than the {len(table)} of {names[0]}")
        return table[[ids.get(token, ids["<unk>"]) for token in tokens]]

    # Tied tensors are saved under only one of their names.
    names = ["encoder.embed_tokens", "decoder.embed_tokens", "decoder.output_projection"]
    joint = {
        f"model.{names[0]}.weight": rows(source, *names),
        f"model.{names[1]}.weight": rows(output, names[1], names[2], names[0]),
        f"model.{names[2]}.weight": rows(output, *reversed(names)),
        "final_logits_bias": torch.tensor([[0.0 if one in output else NEVER for one in tokens]]),
    }
    sizes = {"src_vocab_size": len(tokens), "tgt_vocab_size": len(tokens)}
    return config | sizes, tensors | joint, moses_bpe(tokens, vocabularies.merges, lowercase)
