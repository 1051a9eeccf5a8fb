"""Writes a seeded model of distilroberta-base's shape, which the built-in adapter fits."""

import json
import math
import shutil
from pathlib import Path

import numpy

WIDTH, FFN_WIDTH, LAYERS, VOCABULARY = 768, 3072, 6, 50265


def shapes(positions: int) -> dict[str, list[int]]:
    linears, norms = (
        {"lm_head.dense": [WIDTH, WIDTH]},
        ["roberta.embeddings.LayerNorm", "lm_head.layer_norm"],
    )
    for layer in (f"roberta.encoder.layer.{index}" for index in range(LAYERS)):
        for part in ["self.query", "self.key", "self.value", "output.dense"]:
            linears[f"{layer}.attention.{part}"] = [WIDTH, WIDTH]
        linears[f"{layer}.intermediate.dense"] = [FFN_WIDTH, WIDTH]
        linears[f"{layer}.output.dense"] = [WIDTH, FFN_WIDTH]
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    found = {"lm_head.bias": [VOCABULARY]}
    for name, shape in (linears | dict.fromkeys(norms, [WIDTH])).items():
        found |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    for name, rows in {"word": VOCABULARY, "position": positions, "token_type": 1}.items():
        found[f"roberta.embeddings.{name}_embeddings.weight"] = [rows, WIDTH]
    return found


def write(tiny_roberta: Path, folder: Path) -> None:
    """The tokenizer and the rest of the configuration are those of `tiny_roberta`."""
    shutil.copytree(tiny_roberta, folder)
    config = json.loads((folder / "config.json").read_text())
    config |= {"hidden_size": WIDTH, "intermediate_size": FFN_WIDTH, "vocab_size": VOCABULARY}
    (folder / "config.json").write_text(
        json.dumps(config | {"num_hidden_layers": LAYERS, "num_attention_heads": 12})
    )
    header, end = {}, 0
    for name, shape in shapes(config["max_position_embeddings"]).items():
        start, end = end, end + 4 * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    with (folder / "model.safetensors").open("wb") as file:
        text = json.dumps(header).encode()
        file.write(len(text).to_bytes(8, "little") + text)
        file.write((numpy.random.default_rng(0).random(end // 4, "float32") - 0.5) / 10)
