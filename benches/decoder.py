#!/usr/bin/env python3
"""Measures the models on the CPU, beside CTranslate2 and PyTorch on the same threads."""

import html
import json
import os
import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch

from peers.ctranslate2_peer import ALTERNATIVES, Peer
from support.evaluation import Bench, Json, header, parser, row

T = TypeVar("T")
MODEL = "google/flan-t5-base"
PRECISIONS = ["f32", "int8"]
# The rows of a typical pass, and the inputs and outputs of each of the model's layers.
SHAPES = [(768, 768, 768), (768, 768, 1536), (768, 768, 4096), (768, 2048, 768), (144, 768, 32128)]
# These settings limit lexsub to what CTranslate2 can do too.
SETTINGS = [f"first_tokens={ALTERNATIVES}", "hide_suffix=false", "hyphens=false"]
# The peer gets the shortest alternatives that lose no more than this share of our words.
TOLERATED_LOSS = 0.03


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def pytorch_rate(rows: int, inputs: int, outputs: int) -> float:
    product = partial(
        torch.nn.functional.linear, torch.rand(rows, inputs), torch.rand(outputs, inputs)
    )
    rounds = [timed(lambda: [product().shape for _ in range(4)])[0] for _ in range(8)]
    return 4 * 2 * rows * inputs * outputs / min(rounds)


def agreement(slots: list[Json], theirs: list[list[str]]) -> float:
    """The share of our words that the peer has too."""
    pairs = zip(slots, theirs, strict=True)
    found = [word in words for slot, words in pairs for word in slot["candidates"]]
    return sum(found) / len(found)


class Decoder(Bench):
    def probe(self, precision: str, *arguments: str | Path) -> str:
        flags = ["--device=cpu", f"--precision={precision}", f"--threads={self.options.threads}"]
        return self.lexsub("probe", *arguments, *flags)

    def write(self, name: str, lines: list[str]) -> Path:
        (self.work / name).write_text("\n".join(lines))
        return self.work / name

    def single_targets(self) -> Path:
        xml = (self.data / "ls07/lst_all.xml").read_text("latin1")
        found = re.findall(r"<context>([^][\n]*?)<head>(\w+)</head>([^][\n]*?)</context>", xml)
        lines = [html.unescape(f"{before}[{word}]{after}") for before, word, after in found]
        lines = [re.sub(r" ([.,;:?!]|'s|n't)", r"\1", line) for line in lines]
        return self.write(
            "single.txt", lines[:: len(lines) // self.options.items][: self.options.items]
        )

    def running_text(self, count: int) -> Path:
        sentences = re.findall(r"(?<=\. )[A-Z][^][\n.]{60,220}\.(?= )", self.wikipedia(0, 3000))
        return self.write("running.txt", sentences[:: len(sentences) // count][:count])

    def ours(self, precision: str, text: Path, method: str, rounds: int = 3) -> Json:
        """Runs `probe speed` several times, and returns the run with the median time."""
        flags = ["--first", *(f"--set=paraphraser.{setting}" for setting in SETTINGS)]
        if method == "fused-1":
            flags = ["--resources", str(self.resources(8))]
        command = ["speed", str(text), f"--method={method}", *flags]
        runs: list[Json] = [json.loads(self.probe(precision, *command)) for _ in range(rounds)]
        return sorted(runs, key=lambda run: run["seconds"])[rounds // 2]

    def products(self) -> dict[str, float]:
        """Prints the rates of matrix products, and returns the peak rate in each precision."""
        torch.set_num_threads(self.options.threads)
        header(
            "rows × inputs × outputs", "PyTorch, GFLOP/s", "ours in f32", "ratio", "ours in int8"
        )
        ceilings = dict.fromkeys(PRECISIONS, 0.0)
        for shape in SHAPES:
            probe = ["product", *map(str, shape)]
            rounds = [
                [pytorch_rate(*shape), *(float(self.probe(one, *probe)) for one in PRECISIONS)]
                for _ in range(3)
            ]
            theirs, f32, int8 = map(statistics.median, zip(*rounds, strict=True))
            ceilings = {
                "f32": max(ceilings["f32"], theirs, f32),
                "int8": max(ceilings["int8"], int8),
            }
            row(
                " × ".join(map(str, shape)),
                round(theirs / 1e9),
                round(f32 / 1e9),
                f"{f32 / theirs:.2f}",
                round(int8 / 1e9),
            )
        return ceilings

    def best_peer(self, precision: str, slots: list[Json]) -> Peer:
        threads = self.options.threads
        peers = [
            Peer(MODEL, self.work, precision, *split) for split in {(1, threads), (threads, 1)}
        ]
        for peer in peers:
            peer.propose(slots[:threads], 1)
        return min(peers, key=lambda peer: timed(partial(peer.propose, slots[: 2 * threads], 2))[0])

    def against_peer(self, precision: str, ceiling: float) -> None:
        def report(name: str, ours: Json, theirs: float, same: str) -> None:
            count, seconds = len(ours["slots"]), ours["seconds"]
            work = (
                f"{ours[key] / count / unit:.0f}"
                for key, unit in [("operations", 1e9), ("bytes", 1e6)]
            )
            times = (round(1000 * total / count) for total in (seconds, theirs))
            row(
                f"{name}, {precision}",
                count,
                *times,
                theirs / seconds,
                same,
                *work,
                f"{ours['operations'] / seconds / ceiling:.0%}",
            )

        single = self.ours(precision, self.single_targets(), "parals")
        peer = self.best_peer(precision, single["slots"])
        trials = {
            length: timed(partial(peer.propose, single["slots"], length)) for length in (2, 3, 4)
        }
        shares = {length: agreement(single["slots"], trial[1]) for length, trial in trials.items()}
        length = min(length for length in trials if shares[length] >= shares[4] - TOLERATED_LOSS)
        seconds, words = trials[length]
        same = f"{agreement(single['slots'], words):.0%} of the words, from {length} tokens"
        report("`parals`, single targets", single, seconds, same)

        text = self.running_text(self.options.sentences)
        star = self.ours(precision, text, "parals-star")
        proposing, _ = timed(partial(peer.propose, star["slots"], length))
        ranking, rankings = timed(partial(peer.rank, star["slots"]))
        firsts = [
            slot["candidates"][:1] == words[:1]
            for slot, words in zip(star["slots"], rankings, strict=True)
        ]
        report(
            "`parals-star`, all words",
            star,
            proposing + ranking,
            f"{statistics.mean(firsts):.0%} of the first words",
        )

        fused = self.ours(
            precision, self.running_text(3 * self.options.sentences), "fused-1", rounds=1
        )
        report(
            "all of `fused-1`, all words",
            fused,
            timed(partial(peer.propose, fused["slots"], 4))[0],
            "only 50 alternatives of 4 tokens",
        )


def main() -> None:
    arguments = parser(__doc__, PRECISIONS)
    arguments.add_argument("--threads", type=int, default=os.cpu_count())
    arguments.add_argument("--items", type=int, default=36, help="LS07 sentences")
    arguments.add_argument("--sentences", type=int, default=4, help="of Wikipedia")
    bench = Decoder(arguments.parse_args())
    ceilings = bench.products()
    header(
        "job",
        "targets",
        "ms each",
        "CTranslate2",
        "ratio",
        "its result",
        "GFLOP each",
        "MB each",
        "of the ceiling",
    )
    for precision in bench.options.only:
        bench.against_peer(precision, ceilings[precision])


if __name__ == "__main__":
    main()
