"""Sets `lexsub rewrite` beside nlpaug's augmenters on 1,000 sentences of film reviews.

Each replaces a tenth of the words, and at least one. No time includes loading a model. It needs
nlpaug, PyTorch, transformers and NLTK 3.8, and NLTK_DATA with wordnet, omw-1.4,
averaged_perceptron_tagger and sentence_polarity.
"""

import json
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

import nlpaug.augmenter.word as augmenters
import nltk
import numpy
import torch
import transformers

from support.evaluation import Bench, header, parser, row
from support.measure import measure

from .labels import require_labels, share

SENTENCES, LABELLED = 1000, 150
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MODELS = ["google-bert/bert-base-uncased", "distilbert/distilbert-base-uncased"]
BATCH_SIZES = [1, 8, 32]
# The rewritten sentences, and the seconds that they took.
Result = tuple[list[str], float]


def timed(augment: Callable[[list[str]], list[str]], sentences: list[str]) -> Result:
    random.seed(0)
    numpy.random.seed(0)
    torch.manual_seed(0)
    start = time.monotonic()
    return augment(sentences), time.monotonic() - start


def wordnet(sentences: list[str]) -> Result:
    augmenter = augmenters.SynonymAug(aug_src="wordnet", aug_p=0.1)
    augmenter.augment(sentences[0])
    return timed(augmenter.augment, sentences)


def contextual(model: str, sentences: list[str]) -> Result:
    """With the batch size that is quickest on a few of the sentences."""
    # nlpaug calls two private methods that transformers has since dropped.
    tokenizer = transformers.BertTokenizer
    tokenizer._convert_token_to_id = tokenizer.convert_tokens_to_ids
    tokenizer._convert_id_to_token = tokenizer.convert_ids_to_tokens
    augmenter = augmenters.ContextualWordEmbsAug(model_path=model, aug_p=0.1, model_type="bert")

    def seconds_with(size: int) -> float:
        augmenter.model.batch_size = size
        return timed(augmenter.augment, sentences[:32])[1]

    augmenter.model.batch_size = min(BATCH_SIZES, key=seconds_with)
    return timed(augmenter.augment, sentences)


def ours(bench: Bench, method: str, sentences: list[str]) -> Result:
    seconds, out = [], bench.work / "rewritten.txt"
    for count in [1, len(sentences)]:
        (bench.work / "reviews.txt").write_text("\n".join(sentences[:count]) + "\n")
        flags = ["--layout=sentences", f"--method={method}", "--quiet", f"--out={out}"]
        run = measure(bench.options.lexsub, "rewrite", bench.work / "reviews.txt", *flags)
        seconds.append(run.seconds)
    return out.read_text().splitlines(), seconds[1] - seconds[0]


def words(sentence: str) -> list[str]:
    return list(nltk.wordpunct_tokenize(sentence))


def main() -> None:
    bench = Bench(parser(__doc__, []).parse_args())
    folder = Path(os.environ["NLTK_DATA"]) / "corpora/sentence_polarity"
    files = sorted(folder.glob("rt-polarity.*"))
    lines = [" ".join(line.split()) for file in files for line in file.read_text().split("\n")]
    sentences = random.Random(0).sample(
        [line for line in lines if line.isascii() and line], SENTENCES
    )
    saved = bench.work / "augmented.json"
    if not saved.exists():
        results = {f"lexsub, `{one}`": ours(bench, one, sentences) for one in ["one-pass", "fast"]}
        results["nlpaug, WordNet"] = wordnet(sentences)
        results |= {f"nlpaug, {model}": contextual(model, sentences) for model in MODELS}
        classify = transformers.pipeline("text-classification", CLASSIFIER)
        texts = {name: result[0] for name, result in results.items()} | {"original": sentences}
        classes = {name: [one["label"] for one in classify(own)] for name, own in texts.items()}
        saved.write_text(json.dumps([results, classes]))
    results, classes = json.loads(saved.read_text())

    changed = {
        name: [at for at in range(SENTENCES) if words(texts[at]) != words(sentences[at])]
        for name, (texts, _) in results.items()
    }
    items = {
        name: [f"{sentences[at]} ==> {results[name][0][at]}" for at in own[:LABELLED]]
        for name, own in changed.items()
    }
    header("", "sentences a second", "changed", "new words in each", "label flips")
    for name, (texts, seconds) in results.items():
        own = changed[name]
        new = sum(len(set(words(texts[at])) - set(words(sentences[at]))) for at in own) / len(own)
        flips = [classes[name][at] != classes["original"][at] for at in own]
        row(name, SENTENCES / seconds, len(own), new, share(flips))
    labels = require_labels(
        [item for own in items.values() for item in own], bench.work / "augment.todo"
    )
    header("", "grammatical, and mean the same")
    for name, shown in items.items():
        row(name, share([labels[item] for item in shown]))


if __name__ == "__main__":
    main()
