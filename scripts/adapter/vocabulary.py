"""The lemmas that an adapter can propose, and the model's tokens that stand for each."""

from collections import defaultdict
from dataclasses import dataclass

from transformers import PreTrainedTokenizerBase

from examples import Example
from wordnet import POS_NAMES, WordNet


@dataclass
class Vocabulary:
    """The lemmas of one part of speech. A lemma's vector is the mean of its tokens' embeddings."""

    tokens: dict[str, list[int]]
    # The lemmas that have no form of one token, and so are stood for by their pieces.
    split: set[str]


def build(
    tokenizer: PreTrainedTokenizerBase, wordnet: WordNet, examples: list[Example]
) -> dict[str, Vocabulary]:
    """Takes WordNet's lemmas that have a form of one token or are the target of an example."""
    texts = {token: tokenizer.decode([token]) for token in range(len(tokenizer))}
    words = {token: text[1:] for token, text in texts.items() if text.startswith(" ")}
    vocabularies = {}
    for pos in POS_NAMES:
        forms = defaultdict(list)
        for token, word in words.items():
            for lemma in wordnet.bases(word, pos) if word.isalpha() and len(word) > 1 else []:
                forms[lemma].append(token)
        targets = {one.lemma for one in examples if one.pos == pos and one.lemma.isalpha()}
        split = (targets & wordnet.lemmas[pos]) - forms.keys()
        pieces = {lemma: tokenizer.encode(f" {lemma}", add_special_tokens=False) for lemma in split}
        vocabularies[pos] = Vocabulary(dict(sorted((forms | pieces).items())), split)
    return vocabularies
