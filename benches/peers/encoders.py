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


def export_onnx(model: str, work: Path) -> None:
    """Applies ONNX Runtime's own fusions for transformers, and then its quantisation."""
    network = AutoModel.from_pretrained(model, attn_implementation="eager", add_pooling_layer=False)
    names, path = ["input_ids", "attention_mask"], str(work / "encoder-f32.onnx")
    example = {name: torch.tensor([[1, 1, 1], [1, 1, 0]]) for name in names}
    axes = dict.fromkeys(names, {0: "batch", 1: "tokens"})
    torch.onnx.export(
        network, (), path, kwargs=example, input_names=names, dynamic_axes=axes, dynamo=False
    )
    optimize_model(path, model_type="bert", opt_level=1).save_model_to_file(path)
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
