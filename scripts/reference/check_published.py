#!/usr/bin/env python3
"""Checks scripts/convert_checkpoint.py on seeded models in the layouts that they are published in.

Each converted model must give a sentence the log-probability that transformers does with the
original files and their own tokenizer. It needs sentencepiece, protobuf and sacremoses too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from sacremoses import MosesTokenizer
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import FSMTTokenizer, MarianTokenizer

from make_tiny_models import CONFIGS, ROOT
from probe import Json, probe
from reference_paraphraser import seed_model, slot
from reference_scores import greatest_difference, sentence

SLOTS = [
    slot('Mr. Lee said: "We don\'t need a well-known [big] plan, in the U.S. or here."', "large"),
    slot("The children’s [old] boat (worth 1,200.50) sank & left no trace."),
]
TEXTS = [
    *(ROOT / "pipelines/sample.txt").read_text().splitlines(),
    *(sentence(one, word) for one in SLOTS for word in one["candidates"]),
]
Encode = Callable[[str], list[int]]
# A model, how it reads a source and an output, and the file or folder to convert.
Published = tuple[Any, Encode, Encode, Path]


def pickled(folder: Path, config: Json) -> Any:
    (folder / "config.json").write_text(json.dumps(config))
    model = seed_model(folder).eval()
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return model


def sentence_pieces(path: Path) -> Any:
    with path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS), model_writer=file, vocab_size=180, minloglevel=2,
            pad_id=0, eos_id=1, unk_id=2, bos_id=-1, character_coverage=1.0,
        )  # fmt: skip
    return SentencePieceProcessor(model_file=str(path))


def t5(folder: Path) -> Published:
    pieces = sentence_pieces(folder / "spiece.model")

    def encode(text: str) -> list[int]:
        return [*pieces.encode(text), 1]

    return pickled(folder, CONFIGS["tiny-t5"] | {"vocab_size": 400}), encode, encode, folder


def marian(folder: Path) -> Published:
    files = [folder / name for name in ("source.spm", "target.spm", "vocab.json")]
    pieces = sentence_pieces(files[0])
    files[1].write_bytes(files[0].read_bytes())
    # Marian's ids are not those of SentencePiece.
    tokens = [pieces.id_to_piece(at) for at in (0, 1, 2, *range(179, 2, -1))]
    files[2].write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    encode = MarianTokenizer(*map(str, files)).encode
    return pickled(folder, CONFIGS["tiny-marian"] | {"vocab_size": 180}), encode, encode, folder


def fsmt(folder: Path) -> Published:
    moses = MosesTokenizer("en")
    texts = (moses.tokenize(text, aggressive_dash_splits=True, return_str=True) for text in TEXTS)
    bpe = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    bpe.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(vocab_size=2000, end_of_word_suffix="</w>", show_progress=False)
    bpe.train_from_iterator(texts, trainer)
    merges = json.loads(bpe.to_str())["model"]["merges"]
    (folder / "merges.txt").write_text("".join(f"{left} {right} 1\n" for left, right in merges))
    # The two sides differ in their order and size, and the source lacks a word of the slots.
    pieces = sorted(bpe.get_vocab())
    sides = {"src": [one for one in pieces if one != "plan</w>"], "tgt": pieces[::-1]}
    ids, files = {}, [folder / f"vocab-{side}.json" for side in sides]
    for (side, own), file in zip(sides.items(), files, strict=True):
        ids[side] = {one: at for at, one in enumerate(["<s>", "<pad>", "</s>", "<unk>", *own])}
        file.write_text(json.dumps(ids[side]))
    tokenizer = FSMTTokenizer(["en", "en"], *map(str, files), str(folder / "merges.txt"))

    def encode_output(text: str) -> list[int]:
        return [*(ids["tgt"].get(token, 3) for token in tokenizer.tokenize(text)), 2]

    sizes = {f"{side}_vocab_size": len(own) for side, own in ids.items()}
    return pickled(folder, CONFIGS["tiny-fsmt"] | sizes), tokenizer.encode, encode_output, folder


def fairseq(folder: Path) -> Published:
    """The same model as fairseq saves it, beside its dictionaries and codes."""
    (original := folder / "original").mkdir()
    model, encode_source, encode_output, _ = fsmt(original)
    for side in ("src", "tgt"):
        tokens = list(json.loads((original / f"vocab-{side}.json").read_text()))[4:]
        words = (one[:-4] if one.endswith("</w>") else f"{one}@@" for one in tokens)
        (folder / f"dict.{side}.txt").write_text("".join(f"{word} 1\n" for word in words))
    (folder / "bpecodes").write_text("#version: 0.2\n" + (original / "merges.txt").read_text())
    tensors = {k: v for k, v in model.model.state_dict().items() if "embed_positions" not in k}
    options = argparse.Namespace(
        source_lang="src", target_lang="tgt", encoder_attention_heads=2, decoder_attention_heads=2
    )
    saved = {"args": options, "model": tensors | {"decoder.version": torch.tensor([3.0])}}
    torch.save(saved, folder / "checkpoint_best.pt")
    return model, encode_source, encode_output, folder / "checkpoint_best.pt"


@torch.no_grad()
def mean_log_prob(model: Any, source: list[int], output: list[int]) -> float:
    written = torch.tensor([[model.config.decoder_start_token_id, *output[:-1]]])
    logits = model(torch.tensor([source]), decoder_input_ids=written, use_cache=False).logits[0]
    return -float(torch.nn.functional.cross_entropy(logits, torch.tensor(output)))


def difference(lexsub: str, publish: Callable[[Path], Published], scratch: Path) -> float:
    (folder := scratch / "published").mkdir()
    model, encode_source, encode_output, checkpoint = publish(folder)
    convert: list[str | Path] = [sys.executable, ROOT / "scripts/convert_checkpoint.py"]
    subprocess.run([*convert, checkpoint, "--out", scratch / "converted"], check=True)
    settings = {"bartscore": {"model": str(scratch / "converted"), "prompt": ""}}
    ours = probe([lexsub, "--quiet", "--device=cpu"], "score", settings, SLOTS)["bartscore"]

    def theirs(asked: Json) -> list[float]:
        source = encode_source(sentence(asked, asked["target"]))
        outputs = (encode_output(sentence(asked, word)) for word in asked["candidates"])
        return [mean_log_prob(model, source, output) for output in outputs]

    return greatest_difference(ours, [theirs(asked) for asked in SLOTS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexsub", default="lexsub", help="the binary")
    lexsub = parser.parse_args().lexsub
    for publish in (t5, marian, fsmt, fairseq):
        with tempfile.TemporaryDirectory() as scratch:
            found = difference(lexsub, publish, Path(scratch))
        print(f"{publish.__name__}: within {found:.0e}")
        if found > 1e-4:
            sys.exit(f"{publish.__name__}: the converted model gives other answers")


if __name__ == "__main__":
    main()
