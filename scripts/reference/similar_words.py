"""Decodes assets/similar.bin, the embedded table of similar words, for the reference features.

The file is a 16-byte header and then one zstd frame. The frame holds a table for each part of
speech, in the postcard encoding: every list starts with its length, and lengths and 16-bit numbers
are varints.
"""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import zstandard

HEADER = b"lexsubsimlar\x01\0\0\0"
PARTS_OF_SPEECH = "nvar"


@dataclass
class SimilarWords:
    """The words of one part of speech."""

    # For each word, its most similar words with their cosines, the most similar first.
    neighbours: dict[str, dict[str, float]]
    vectors: dict[str, Any]


def read_varint(stream: io.BytesIO) -> int:
    value, shift = 0, 0
    while (byte := stream.read(1)[0]) >= 128:
        value, shift = value | (byte - 128) << shift, shift + 7
    return value | byte << shift


def read_table(stream: io.BytesIO) -> SimilarWords:
    words = [stream.read(read_varint(stream)).decode() for _ in range(read_varint(stream))]
    others = [words[read_varint(stream)] for _ in range(read_varint(stream))]
    hundredths = stream.read(read_varint(stream))
    components = torch.frombuffer(bytearray(stream.read(read_varint(stream))), dtype=torch.int8)
    length = len(others) // len(words)
    neighbours = {
        word: {others[at]: hundredths[at] / 100 for at in range(row * length, (row + 1) * length)}
        for row, word in enumerate(words)
    }
    vectors = components.view(len(words), -1).double()
    return SimilarWords(neighbours, dict(zip(words, vectors, strict=True)))


def read_tables(path: Path) -> dict[str, SimilarWords]:
    """Returns the tables by WordNet's letter for their part of speech."""
    packed = path.read_bytes()
    assert packed.startswith(HEADER), f"{path} is not version 1 of the similar words"
    frame = packed.removeprefix(HEADER)
    stream = io.BytesIO(zstandard.ZstdDecompressor().decompressobj().decompress(frame))
    assert read_varint(stream) == len(PARTS_OF_SPEECH)
    return {pos: read_table(stream) for pos in PARTS_OF_SPEECH}
