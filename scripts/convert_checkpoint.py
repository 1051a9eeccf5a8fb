#!/usr/bin/env python3
"""Turns a model, as it was published, into a folder that lexsub loads.

It takes a folder or a hub id of transformers, whatever the files of its weights and tokenizer; a
checkpoint of fairseq; or a bare state dict, such as BARTScore's bart_score.pth. None of a pickle's
own code is run. It needs torch, transformers, sentencepiece and protobuf.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from huggingface_hub import list_repo_files, snapshot_download
from safetensors.torch import save_file
from tokenizers import Tokenizer

from conversion import fairseq, subwords
from conversion.checkpoint import Json, Tensors, read_file, read_folder

Model = tuple[Json, Tensors, Tokenizer]


def local(name: str, with_weights: bool = True) -> Path:
    """The file or folder of that name, or else a download of that model of the hub."""
    if Path(name).exists():
        return Path(name)
    model, _, revision = name.partition("@")
    try:
        files = list_repo_files(model, revision=revision or None)
    except (OSError, ValueError) as error:
        sys.exit(f"{name} is no file or folder, and the hub says: {error}")
    has_safetensors = any(file.startswith("model") and "safetensors" in file for file in files)
    weights = "model*.safetensors" if has_safetensors else "pytorch_model*.bin"
    wanted = ["*.json", "*.txt", "*.model", "*.spm"] + [weights] * with_weights
    return Path(snapshot_download(model, revision=revision or None, allow_patterns=wanted))


def described_by(folder: Path, tensors: Tensors) -> Model:
    """The model with these tensors, and the configuration and the tokenizer in `folder`."""
    config = json.loads((folder / "config.json").read_bytes())
    if "decoder.version" in tensors:
        is_bart = config["model_type"] == "bart"
        tensors = (
            fairseq.bart_tensors(tensors, config["vocab_size"])
            if is_bart
            else fairseq.transformer_tensors(tensors)
        )
    if (folder / "tokenizer.json").exists():
        return config, tensors, Tokenizer.from_file(str(folder / "tokenizer.json"))
    if config["model_type"] == "fsmt":
        options = folder / "tokenizer_config.json"
        lowercase = options.exists() and json.loads(options.read_bytes()).get("do_lower_case")
        vocabularies = fairseq.fsmt_vocabularies(folder)
        return fairseq.with_joint_vocabulary(config, tensors, vocabularies, bool(lowercase))
    if config["model_type"] == "marian":
        if (folder / "target_vocab.json").exists():
            sys.exit(f"{folder}: a Marian model with two vocabularies is not supported")
        return config, tensors, subwords.marian(folder)
    # With none of these, transformers would make a tokenizer that knows no word.
    if not [*folder.glob("*.model"), *folder.glob("vocab.*")]:
        sys.exit(f"{folder} has no tokenizer.json, SentencePiece model or vocabulary")
    from transformers import AutoTokenizer

    return config, tensors, AutoTokenizer.from_pretrained(folder).backend_tokenizer


def read(source: Path, like: Path | None, codes: Path | None) -> Model:
    if source.is_dir():
        return described_by(like or source, read_folder(source))
    tensors, options = read_file(source)
    if like or "decoder.version" not in tensors:
        return described_by(like or source.parent, tensors)
    tensors = fairseq.transformer_tensors(tensors)
    config = fairseq.transformer_config(tensors, options)
    vocabularies = fairseq.fairseq_vocabularies(source.parent, options, codes)
    return fairseq.with_joint_vocabulary(config, tensors, vocabularies)


def write(model: Model, out: Path) -> None:
    config, tensors, tokenizer = model
    out.mkdir(parents=True, exist_ok=True)
    # safetensors refuses tensors that share their memory, as tied ones do.
    own = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
    save_file(own, out / "model.safetensors", metadata={"format": "pt"})
    (out / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    tokenizer.save(str(out / "tokenizer.json"), pretty=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkpoint", help="a folder, a hub id or a file")
    add("--like", help="the folder or hub id with the config.json and tokenizer of the base model")
    add("--codes", type=Path, help="a fairseq Transformer's BPE codes [default: *codes* beside it]")
    add("--out", type=Path, required=True, help="a new folder")
    options = parser.parse_args()
    if options.out.exists() and any(options.out.iterdir()):
        sys.exit(f"{options.out} is not empty")
    source = local(options.checkpoint)
    like = local(options.like, with_weights=False) if options.like else None
    try:
        write(read(source, like, options.codes), options.out)
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing; --like names a model that has it")
    if (pooling := (like or source) / "1_Pooling").is_dir():
        shutil.copytree(pooling, options.out / pooling.name)


if __name__ == "__main__":
    main()
