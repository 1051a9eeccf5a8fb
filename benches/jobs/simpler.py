"""Measures `lexsub rewrite --simpler` on 1,000 paragraphs of the last shard, which no embedded
table has counted. Rare words are those in lowercase that the package wordfreq has under 10 times
in a million. `--dev` takes another shard, on which the rules were chosen.
"""

import json
import random
import re

import wordfreq

from support.evaluation import Bench, header, parser, row

from .labels import require_labels, share

PARAGRAPHS, LABELLED, CONTEXT = 1000, 150, 120


def rare_share(text: str) -> float:
    words = re.findall(r"(?<![\w-])[a-z]+(?![\w-])", text)
    return sum(wordfreq.zipf_frequency(word, "en") < 4 for word in words) / len(words)


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--dev", action="store_true")
    bench = Bench(arguments.parse_args())
    lines = bench.wikipedia(6 if bench.options.dev else 7, 10**9).split("\n")
    lines = random.Random(0).sample([line for line in lines if len(line) > 200], PARAGRAPHS)
    text, out = bench.work / "wikipedia.txt", bench.work / "simpler.txt"
    text.write_text("\n".join(lines))
    before, items = rare_share(text.read_text()), dict[str, list[str]]()
    header("least probability", "words replaced", "rare words before", "after", "fewer by")
    for name, flags in {"the default": [], "0": ["--min-probability=0"]}.items():
        bench.lexsub("rewrite", text, "--simpler", "--out", out, *flags)
        listed = out.with_name(out.name + ".changes.jsonl").read_text().splitlines()
        changes, after = [json.loads(line) for line in listed], rare_share(out.read_text())
        simpler = out.read_text().split("\n")
        words = [change for change in changes if change["kind"] == "word"]
        row(name, len(words), f"{before:.1%}", f"{after:.1%}", f"{1 - after / before:.1%}")
        items[name] = []
        for change in random.Random(0).sample(words, LABELLED):
            line, start, end = (
                simpler[change["line"] - 1],
                change["new_char_start"],
                change["new_char_end"],
            )
            marked = f"[{change['old']} → {change['new']}]"
            items[name].append(
                line[max(0, start - CONTEXT) : start] + marked + line[end : end + CONTEXT]
            )
    labels = require_labels(
        [item for own in items.values() for item in own], bench.work / "simpler.todo"
    )
    for name, own in items.items():
        row(name, "right", share([labels[item] for item in own]))


if __name__ == "__main__":
    main()
