"""Reads WordNet's database files, for the lemmas of a word and the words of a sense."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

POS_NAMES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# WordNet's rules of detachment: an inflected ending, and the lemma's ending.
ENDINGS = {
    "n": ["s:", "ses:s", "xes:x", "zes:z", "ches:ch", "shes:sh", "men:man", "ies:y"],
    "v": ["s:", "ies:y", "es:e", "es:", "ed:e", "ed:", "ing:e", "ing:"],
    "a": ["er:", "est:", "er:e", "est:e"],
    "r": [],
}
SENSE_KEY_POS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
# The pointers to hypernyms, similar adjectives, "also see" and verb groups.
NEAR_POINTERS = {"@", "&", "^", "$"}


@dataclass
class Synset:
    offset: str
    words: list[str]
    near: list[tuple[str, str]]


def records(path: Path) -> Iterator[list[str]]:
    """The fields of each line, without the licence at the top."""
    return (line.split() for line in path.read_text().splitlines() if not line.startswith(" "))


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.lemmas: dict[str, set[str]] = {}
        self.exceptions: dict[str, dict[str, list[str]]] = {}
        self.synsets: dict[tuple[str, str], Synset] = {}
        self.senses: dict[str, Synset] = {}
        for pos, name in POS_NAMES.items():
            self.lemmas[pos] = {fields[0] for fields in records(folder / f"index.{name}")}
            self.exceptions[pos] = {form: rest for form, *rest in records(folder / f"{name}.exc")}
            for fields in records(folder / f"data.{name}"):
                self.add_synset(pos, fields)

    def add_synset(self, pos: str, fields: list[str]) -> None:
        end = 4 + 2 * int(fields[3], 16)
        words = [word.split("(")[0].lower() for word in fields[4:end:2]]
        pointers = [fields[at : at + 3] for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4)]
        near = [(to.replace("s", "a"), at) for kind, at, to in pointers if kind in NEAR_POINTERS]
        synset = self.synsets[pos, fields[0]] = Synset(fields[0], words, near)
        # The key of a satellite adjective also names its head synset.
        head = next((at for kind, at, _ in pointers if kind == "&"), "") if fields[2] == "s" else ""
        for word, lex_id in zip(words, fields[5:end:2], strict=True):
            self.senses[f"{word}%{fields[1]}:{int(lex_id, 16):02}:{head}"] = synset

    def bases(self, form: str, pos: str) -> list[str]:
        """The lemmas that `form` may be a form of, with the form itself first if it is one."""
        rules = (rule.split(":") for rule in ENDINGS[pos])
        regular = [form.removesuffix(old) + new for old, new in rules if form.endswith(old)]
        found = [form, *self.exceptions[pos].get(form, regular)]
        return [lemma for lemma in dict.fromkeys(found) if lemma in self.lemmas[pos]]

    def sense(self, key: str) -> tuple[str, str, Synset] | None:
        """The lemma, part of speech and synset of a sense key, such as `say%2:32:00::`."""
        lemma, rest = key.split("%")
        kind, lexicographer_file, lex_id, head_word, head_id = rest.split(":")
        head = ""
        if head_word:
            head_synset = self.senses.get(f"{head_word}%{lexicographer_file}:{head_id}:")
            head = head_synset.offset if head_synset else "?"
        synset = self.senses.get(f"{lemma}%{lexicographer_file}:{lex_id}:{head}")
        return (lemma, SENSE_KEY_POS[kind], synset) if synset else None
