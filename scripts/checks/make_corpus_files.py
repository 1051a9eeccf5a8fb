#!/usr/bin/env python3
"""Writes tests/fixtures/corpora: the same three sentences, as other programs save a corpus.

It needs pyarrow, zstandard, warcio, spacy and spacy-conll.
"""

import csv
import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path
from typing import Literal

import pyarrow
import pyarrow.parquet
import spacy
import zstandard
from spacy.tokens import Doc
from spacy_conll import ConllFormatter
from warcio.warcwriter import WARCWriter

OUT = Path(__file__).parents[2] / "tests/fixtures/corpora"
SENTENCES = [
    "The old mill stood by a river.",
    "Fish & chips cost more now.",
    "Who fixed the café door?",
]
ROWS = [{"id": number, "text": text} for number, text in enumerate(SENTENCES)]
# Each word of those sentences with its tag, its head's index in the sentence, and its relation.
PARSES = [
    "The/DET/2/det old/ADJ/2/amod mill/NOUN/4/nsubj ~/SPACE/2/dep stood/VERB/4/ROOT by/ADP/4/prep "
    "a/DET/7/det river/NOUN/5/pobj ./PUNCT/4/punct ¶¶/SPACE/8/dep",
    "Fish/NOUN/4/nsubj &/CCONJ/0/cc chips/NOUN/0/conj ¶/SPACE/2/dep cost/VERB/4/ROOT "
    "more/ADV/4/advmod now/ADV/4/advmod ./PUNCT/4/punct",
    "Who/PRON/1/nsubj fixed/VERB/1/ROOT →/SPACE/1/dep the/DET/5/det café/NOUN/5/compound "
    "door/NOUN/1/dobj ?/PUNCT/1/punct",
]


def tar(members: dict[str, bytes], mode: Literal["w:gz", "w:xz", "w:bz2"]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def write_archives() -> None:
    first, second, third = (text.encode() for text in SENTENCES)
    members = {
        "README.md": b"This card describes the corpus.",
        "../outside.txt": first,
        "__MACOSX/._outside.txt": b"\0\5\x16\7",
        "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        "rows.jsonl.zst": zstandard.compress(json.dumps({"text": second.decode()}).encode()),
        "long" * 30 + "/é.txt": third,
    }
    (OUT / "texts.tar.gz").write_bytes(tar(members, "w:gz"))
    inner = {
        "0.xz": tar({"a.txt": first, "b.txt": second}, "w:xz"),
        "1.xz": tar({"a.txt": third}, "w:xz"),
    }
    (OUT / "tar-of-tars.tar.bz2").write_bytes(tar(inner, "w:bz2"))
    with zipfile.ZipFile(OUT / "texts.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            with archive.open(name, "w", force_zip64=True) as file:
                file.write(content)


def write_tables() -> None:
    (OUT / "array.json").write_text(json.dumps(ROWS, indent=1))
    (OUT / "array-on-one-line").write_text(
        json.dumps([row | {"x": [float("nan"), "],"]} for row in ROWS])
    )
    halves = (
        json.dumps({"title": "cut \ud83d", "path": "\\ud83d 😀"} | row) + "\n" for row in ROWS
    )
    (OUT / "half-pair.jsonl").write_text("".join(halves))
    parameters = zstandard.ZstdCompressionParameters(window_log=31, enable_ldm=True)
    packer = zstandard.ZstdCompressor(compression_params=parameters)
    with packer.stream_writer((OUT / "long-window.jsonl.zst").open("wb")) as packed:
        packed.write("".join(json.dumps(row) + "\n" for row in ROWS).encode())
    with (OUT / "no-header.csv").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(("review", text) for text in SENTENCES)
    nested = [{"url": "u", "page": {"tags": ["a"], "body": {"words": text}}} for text in SENTENCES]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(nested), OUT / "struct.parquet")
    nulls = [{"id": None, "content": None, "text": text} for text in SENTENCES]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(nulls), OUT / "null-columns.parquet")
    pyarrow.parquet.write_table(pyarrow.table({"text": [None]}), OUT / "null-text.parquet")


def write_crawl() -> None:
    with (OUT / "crawl.warc.wet.gz").open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        writer.write_record(writer.create_warcinfo_record("crawl", {"description": "A crawl"}))
        for number, text in enumerate(SENTENCES):
            uri, payload = f"https://example.org/{number}", io.BytesIO(text.encode())
            writer.write_record(writer.create_warc_record(uri, "conversion", payload=payload))


def write_spacy() -> None:
    nlp = spacy.blank("en")
    formatter = ConllFormatter(include_headers=True, disable_pandas=True)
    blocks = []
    for parse in PARSES:
        forms, tags, heads, relations = zip(
            *(word.split("/") for word in parse.split()), strict=True
        )
        words = [form.translate(str.maketrans("~¶→", " \n\t")) for form in forms]
        spaces = [
            not word.isspace() and after not in (".", "?", "\n", "\n\n", "\t", "")
            for word, after in zip(words, [*words[1:], ""], strict=True)
        ]
        doc = Doc(
            nlp.vocab,
            words,
            spaces,
            pos=list(tags),
            lemmas=words,
            heads=list(map(int, heads)),
            deps=list(relations),
        )
        blocks.append(formatter(doc)._.conll_str)
    (OUT / "spacy.conllu").write_text("\n".join(blocks))


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for write in (write_archives, write_tables, write_crawl, write_spacy):
        write()


if __name__ == "__main__":
    main()
