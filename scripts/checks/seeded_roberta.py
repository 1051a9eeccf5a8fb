"""Writes seeded models in the shapes that the embedded adapters fit."""

import json
import math
import shutil
from pathlib import Path

import numpy

# The width and the number of layers of each model.
SIZES = {"distilbert/distilroberta-base": (768, 6), "FacebookAI/roberta-large": (1024, 24)}
HEAD_WIDTH, VOCABULARY = 64, 50265


def shapes(width: int, layers: int, positions: int) -> dict[str, list[int]]:
    linears, norms = (
        {"lm_head.dense": [width, width]},
        ["roberta.embeddings.LayerNorm", "lm_head.layer_norm"],
    )
    for layer in (f"roberta.encoder.layer.{index}" for index in range(layers)):
        for part in ["self.query", "self.key", "self.value", "output.dense"]:
            linears[f"{layer}.attention.{part}"] = [width, width]
        linears[f"{layer}.intermediate.dense"] = [4 * width, width]
        linears[f"{layer}.output.dense"] = [width, 4 * width]
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    found = {"lm_head.bias": [VOCABULARY]}
    for name, shape in (linears | dict.fromkeys(norms, [width])).items():
        found |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    for name, rows in {"word": VOCABULARY, "position": positions, "token_type": 1}.items():
        found[f"roberta.embeddings.{name}_embeddings.weight"] = [rows, width]
    return found


def write(model: str, tiny_roberta: Path, folder: Path) -> None:
    """The tokenizer and the rest of the configuration are those of `tiny_roberta`."""
    width, layers = SIZES[model]
    shutil.copytree(tiny_roberta, folder)
    config = json.loads((folder / "config.json").read_text())
    config |= {"hidden_size": width, "intermediate_size": 4 * width, "vocab_size": VOCABULARY}
    config |= {"num_hidden_layers": layers, "num_attention_heads": width // HEAD_WIDTH}
    (folder / "config.json").write_text(json.dumps(config))
    header, end, tensors = {}, 0, shapes(width, layers, config["max_position_embeddings"])
    for name, shape in tensors.items():
        start, end = end, end + 4 * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    with (folder / "model.safetensors").open("wb") as file:
        text = json.dumps(header).encode()
        file.write(len(text).to_bytes(8, "little") + text)
        random = numpy.random.default_rng(0)
        for shape in tensors.values():
            file.write((random.random(shape, "float32") - 0.5) / 10)
