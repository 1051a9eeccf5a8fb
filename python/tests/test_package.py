"""Tests of the installed wheel. They use the method `fast`, which needs no download."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pyarrow
import pytest

import lexsub

TEXTS = [
    "😀  The children\twere happy.\r\nThey bought a big house.",
    "",
    "She [sic] replied quickly.",
]
LONG = [f"The {number} children quickly bought a big house." for number in range(400_000)]


def test_offsets_are_those_of_the_text_as_it_was_given():
    rows = lexsub.suggest(TEXTS, method="fast", top=2).to_pylist()
    assert {row["word"] for row in rows} >= {"children", "happy", "bought", "quickly"}
    assert {row["rank"] for row in rows} == {1, 2}
    for row in rows:
        assert TEXTS[row["index"]][row["char_start"] : row["char_end"]] == row["word"]


def test_brackets_mark_targets_only_when_asked():
    rows = lexsub.suggest("They  bought a [big] house.", marked=True, method="fast").to_pylist()
    assert {(row["word"], row["char_start"]) for row in rows} == {("big", 15)}
    assert "large" in [row["substitute"] for row in rows]


def test_no_texts_give_an_empty_table_with_its_columns():
    assert lexsub.suggest([], method="fast").column_names[:2] == ["index", "word"]
    assert lexsub.rewrite(pyarrow.array([], pyarrow.string()), method="fast").num_rows == 0


def test_labels_follow_their_text():
    text = "😀 The children quickly bought Ann Lee a big house."
    labels = [(30, 37, "PER"), {"start": 44, "end": 49}]
    table = lexsub.rewrite([text], spans=[labels], copies=3, share=1, method="fast")
    assert table["copy"].to_pylist() == [1, 2, 3]
    for row in table.to_pylist():
        assert row["text"] != text
        assert [row["text"][one["start"] : one["end"]] for one in row["spans"]] == [
            "Ann Lee",
            "house",
        ]
        for change in row["changes"]:
            assert text[change["char_start"] : change["char_end"]] == change["old"]
            assert row["text"][change["new_char_start"] : change["new_char_end"]] == change["new"]


def test_a_run_keeps_fields_and_warns(tmp_path):
    lines = [json.dumps({"id": 7, "text": text, "stars": 4}) for text in TEXTS]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    with pytest.warns(lexsub.LexsubWarning, match="have the id of another"):
        done = lexsub.run(
            tmp_path / "in.jsonl", tmp_path / "out", method="fast", keep_fields=["stars"]
        )
    assert done.table("records", ["record_text", "stars"]).to_pydict() == {
        "record_text": TEXTS,
        "stars": [4, 4, 4],
    }
    assert done.table("targets").num_rows == done.targets > 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lexsub.suggest("A dog.", method="fats"), "unknown method"),
        (lambda: lexsub.suggest(["A dog.", None], method="fast"), "text 1 is None"),
        (lambda: lexsub.suggest(["A [dog."], marked=True, method="fast"), "text 0: the square"),
        (lambda: lexsub.rewrite("A dog.", share=2, method="fast"), "not a share"),
        (lambda: lexsub.rewrite("A dog.", spans=[[(2, 9)]], method="fast"), "not within text 0"),
        (lambda: lexsub.run([], method="fast"), "names no file"),
        (lambda: lexsub.run("a.txt", metod="fast"), "unknown field `metod`"),
    ],
)
def test_a_mistake_is_an_exception(call, message):
    with pytest.raises(lexsub.UsageError, match=message):
        call()


def interrupt_when(is_ready):
    """Sends Ctrl-C from another thread, which can run only while the GIL is released."""

    def wait():
        while not is_ready():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=wait, daemon=True).start()


def test_ctrl_c_stops_a_run_and_frees_its_folder(tmp_path):
    (tmp_path / "long.txt").write_text("\n".join(LONG))
    interrupt_when(lambda: any(tmp_path.glob("out/_work/tasks/annotate-*")))
    with pytest.raises(KeyboardInterrupt):
        lexsub.run(tmp_path / "long.txt", tmp_path / "out", method="fast")
    assert not (tmp_path / "out/manifest.json").exists()
    while (tmp_path / "out/_work/scratch").exists():
        time.sleep(0.1)
    (tmp_path / "short.txt").write_text(LONG[0])
    assert lexsub.run(tmp_path / "short.txt", tmp_path / "out", method="fast").sentences == 1


def test_ctrl_c_stops_suggest():
    lexsub.suggest("A dog.", method="fast")
    start = time.monotonic()
    interrupt_when(lambda: time.monotonic() > start + 2)
    with pytest.raises(KeyboardInterrupt):
        lexsub.suggest(LONG, method="fast")


def test_the_wheel_has_the_command():
    command = [Path(sys.executable).with_name("lexsub"), "suggest", "--method=fast"]
    assert "large" in subprocess.check_output([*command, "A [big] house."], text=True)
    assert subprocess.run([*command, "--no-such-flag"], capture_output=True).returncode == 2
