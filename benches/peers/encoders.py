"""A RoBERTa encoder on ONNX Runtime and on CTranslate2, each on one thread, for encoder.py."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import numpy
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModel

# Takes the token ids of a batch of sentences, and returns their last hidden states, padded.
Encode = Callable[[list[list[int]]], Any]
PADDING_TOKEN = 1


def ctranslate2_encoder(model: str, work: Path, precision: str) -> Encode:
    folder = work / "ctranslate2-encoder"
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(model).convert(str(folder))
    compute_type = {"f32": "float32"}.get(precision, precision)
    engine = ctranslate2.Encoder(str(folder), compute_type=compute_type, intra_threads=1)
    return lambda batch: numpy.array(engine.forward_batch(batch).last_hidden_state)


class PlainEncoder(torch.nn.Module):
    """Spells out the layers in the pattern that ONNX Runtime recognises and fuses."""

    def __init__(self, model: str) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(model)

    def forward(self, tokens: Any, mask: Any) -> Any:
        rows = self.model.embeddings(tokens)
        hidden = (1.0 - mask.unsqueeze(1).unsqueeze(2).float()) * -10000.0
        for layer in self.model.encoder.layer:
            own = layer.attention.self
            by_head = (*rows.shape[:2], own.num_attention_heads, own.attention_head_size)
            queries, values = (
                one(rows).view(by_head).permute(0, 2, 1, 3) for one in (own.query, own.value)
            )
            keys = own.key(rows).view(by_head).permute(0, 2, 3, 1)
            weights = (queries @ keys / own.attention_head_size**0.5 + hidden).softmax(-1)
            attended = (
                (weights @ values).permute(0, 2, 1, 3).reshape(*rows.shape[:2], own.all_head_size)
            )
            rows = layer.attention.output(attended, rows)
            rows = layer.output(layer.intermediate(rows), rows)
        return rows


def export_onnx(model: str, work: Path) -> None:
    """Applies ONNX Runtime's own fusions for transformers, and then its quantisation."""
    names, path = ["input_ids", "attention_mask"], str(work / "encoder-f32.onnx")
    example = torch.tensor([[0, 9, 2], [0, 2, 1]]), torch.tensor([[1, 1, 1], [1, 1, 0]])
    axes = dict.fromkeys(names, {0: "batch", 1: "tokens"})
    network = PlainEncoder(model).eval()
    torch.onnx.export(
        network, example, path, input_names=names, dynamic_axes=axes, opset_version=17, dynamo=False
    )
    optimized = optimize_model(path, "bert", opt_level=1)
    if not optimized.get_fused_operator_statistics()["Attention"]:
        raise RuntimeError("ONNX Runtime fused no attention, and so would not be at its best")
    optimized.save_model_to_file(path)
    types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    # Without reduce_range, its sums overflow on a processor that lacks VNNI.
    quantize_dynamic(
        path, work / "encoder-int8.onnx", per_channel=True, reduce_range=True, extra_options=types
    )


def onnx_encoder(model: str, work: Path, precision: str) -> Encode:
    path, options = work / f"encoder-{precision}.onnx", onnxruntime.SessionOptions()
    if not path.exists():
        export_onnx(model, work)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def encode(batch: list[list[int]]) -> Any:
        width = max(map(len, batch))
        tokens = numpy.array([one + [PADDING_TOKEN] * (width - len(one)) for one in batch])
        mask = (tokens != PADDING_TOKEN).astype(numpy.int64)
        return session.run(None, {"input_ids": tokens, "attention_mask": mask})[0]

    return encode
