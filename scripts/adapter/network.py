"""A frozen RoBERTa encoder, and the low-rank adapter through which a target queries it.

The sentence is encoded once. Each target then sends one more row through the adapted layers, which
attends to the sentence's keys and values and ends as a vector that scores lemmas.
"""

import json
from itertools import groupby
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForMaskedLM, AutoTokenizer

from examples import Example
from quantized import quantize
from vocabulary import Vocabulary

FORMAT_VERSION = 1
RANK = 8
UPDATE_SCALE = 0.5
DROPOUT = 0.1
# The text on which the means of the norms are measured.
SAMPLE = Path(__file__).resolve().parents[2] / "pipelines/sample.txt"


class Encoder:
    """The pretrained model, which training does not change."""

    def __init__(self, name: str, int8: bool = False) -> None:
        self.name = name
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForMaskedLM.from_pretrained(name).eval().requires_grad_(False)
        table = self.model.roberta.embeddings.word_embeddings.weight
        self.centred, self.token_bias = table - table.mean(0), self.model.lm_head.bias.clone()
        self.layers = self.model.roberta.encoder.layer
        self.norm_means = self.measure_norms()
        self.cache_type = torch.float16 if int8 else torch.float32
        if int8:
            quantize(self.layers, self.norm_means)

    def tokens_of(self, word: str) -> list[int]:
        return list(self.tokenizer.encode(f" {word}", add_special_tokens=False))

    def vector(self, tokens: list[int]) -> Tensor:
        return functional.normalize(self.centred[tokens].sum(0), dim=0)

    @torch.no_grad()
    def measure_norms(self) -> Tensor:
        """The mean output of each norm but the last. lexsub subtracts it, to round less in int8."""
        means = []
        norms = [one for one in self.model.roberta.modules() if isinstance(one, nn.LayerNorm)]
        hooks = [
            norm.register_forward_hook(lambda _, __, rows: means.append(rows[0, 1:-1].mean(0)))
            for norm in norms[:-1]
        ]
        text = " ".join(SAMPLE.read_text().split())
        self.model.roberta(
            **self.tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
        )
        for hook in hooks:
            hook.remove()
        return torch.stack(means)

    def keys_and_values(self, rows: Tensor, visible: Tensor) -> Tensor:
        """By sentence, token and layer. transformers' own forward pass does not return them."""
        found, heads = [], self.model.config.num_attention_heads
        for layer in self.layers:
            own = layer.attention.self
            keys, values = own.key(rows), own.value(rows)
            found.append(torch.stack([keys, values], 2).to(self.cache_type))
            if layer is not self.layers[-1]:
                parts = own.query(rows), keys, values
                by_head = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in parts)
                attended = functional.scaled_dot_product_attention(*by_head, visible[:, None, None])
                rows = layer.attention.output(attended.transpose(1, 2).flatten(2), rows)
                rows = layer.output(layer.intermediate(rows), rows)
        return torch.stack(found, 2)

    @torch.no_grad()
    def read(self, examples: list[Example]) -> list[tuple[Tensor, Tensor]]:
        """For each example, its target's input row, and its sentence's keys and values."""
        found = {}
        texts = sorted({one.text for one in examples}, key=len)
        for first in range(0, len(texts), 32):
            part = texts[first : first + 32]
            # Far more words are one token after a space than without one.
            inputs = self.tokenizer(
                [f" {text}" for text in part], padding=True, truncation=True, return_tensors="pt"
            )
            embedded = self.model.roberta.embeddings(inputs.input_ids)
            stacked = self.keys_and_values(embedded, inputs.attention_mask.bool())
            for at, (text, length) in enumerate(
                zip(part, inputs.attention_mask.sum(1), strict=True)
            ):
                found[text] = inputs[at], embedded[at], stacked[at, :length].clone()
        rows = []
        for one in examples:
            encoding, embedded, keys_values = found[one.text]
            rows.append((embedded[encoding.char_to_token(one.start + 1) or 0].clone(), keys_values))
        return rows


class Sentences:
    """The keys and values of a batch. Neighbouring targets of one sentence share a copy."""

    def __init__(self, caches: list[Tensor]) -> None:
        groups = [list(group) for _, group in groupby(caches, id)]
        places = [(at, slot) for at, group in enumerate(groups) for slot in range(len(group))]
        self.places = tuple(torch.tensor(places).T)
        self.shape = len(groups), max(map(len, groups))
        self.caches = nn.utils.rnn.pad_sequence([group[0] for group in groups], batch_first=True)
        lengths = torch.tensor([len(group[0]) for group in groups])
        self.hidden = (torch.arange(self.caches.shape[1]) >= lengths[:, None])[:, None, None]

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        """`queries` are by target and head."""
        cache = self.caches[:, :, layer].unflatten(3, queries.shape[1:]).permute(2, 0, 3, 1, 4)
        keys, values = cache.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        padded = queries.new_zeros(*self.shape, *queries.shape[1:]).index_put(self.places, queries)
        scores = padded.transpose(1, 2) @ keys.mT / queries.shape[-1] ** 0.5
        attended = scores.masked_fill(self.hidden, -torch.inf).softmax(-1) @ values
        return attended.transpose(1, 2)[self.places].flatten(1)


class LowRankUpdate(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        self.bias = nn.Parameter(torch.zeros(layer.out_features))

    def forward(self, rows: Tensor) -> Tensor:
        rows = functional.dropout(rows, DROPOUT, self.training)
        return (rows @ self.down.T @ self.up.T + self.bias) * UPDATE_SCALE


class Adapter(nn.Module):
    def __init__(
        self, encoder: Encoder, vocabularies: dict[str, Vocabulary], rank: int = RANK
    ) -> None:
        super().__init__()
        self.encoder, self.vocabularies, self.rank = encoder, vocabularies, rank
        parts = ["attention.self.query", "attention.output.dense", "intermediate.dense"]
        names = [
            f"roberta.encoder.layer.{index}.{part}"
            for index in range(len(encoder.layers))
            for part in [*parts, "output.dense"]
        ]
        self.layers = {
            name: encoder.model.get_submodule(name) for name in [*names, "lm_head.dense"]
        }
        self.updates = {name: LowRankUpdate(layer, rank) for name, layer in self.layers.items()}
        self.trained = nn.ModuleList(self.updates.values())
        self.update_of = {self.layers[name]: update for name, update in self.updates.items()}
        self.rows, self.vectors, self.bias_terms = {}, {}, {}
        for pos, vocabulary in vocabularies.items():
            self.rows[pos] = {lemma: row for row, lemma in enumerate(vocabulary.tokens)}
            vectors = [encoder.vector(tokens) for tokens in vocabulary.tokens.values()]
            self.vectors[pos] = torch.stack(vectors)
            terms = [self.describe(lemma, vocabulary) for lemma in vocabulary.tokens]
            self.bias_terms[pos] = torch.tensor(terms)
        self.biases = nn.ParameterDict({pos: torch.zeros(len(self.rows[pos])) for pos in self.rows})
        self.term_weights = nn.Parameter(torch.tensor([0.7, 0.0, 0.0, 0.0, -1.0]))
        # The weights of the sentence, and of a lemma's cosine with the target.
        self.log_weights = nn.Parameter(torch.tensor([1.5, 8.0]).log())

    def describe(self, lemma: str, vocabulary: Vocabulary) -> list[float]:
        """What predicts the bias of a lemma that training sees seldom or never."""
        tokens = vocabulary.tokens[lemma]
        if lemma in vocabulary.split:
            return [0.0, 0.0, 0.0, 0.0, 1.0]
        rarity = torch.tensor(min(tokens)).log().item() - 9
        norm = self.encoder.centred[tokens].mean(0).norm().item() - 2.5
        return [self.encoder.token_bias[tokens].max().item(), rarity, norm, len(tokens) - 1.0, 0.0]

    def bias(self, pos: str) -> Tensor:
        return self.biases[pos] + self.bias_terms[pos] @ self.term_weights

    def lemma_vector(self, lemma: str, pos: str) -> Tensor:
        tokens = self.vocabularies[pos].tokens.get(lemma)
        return self.encoder.vector(tokens or self.encoder.tokens_of(lemma))

    def linear(self, layer: nn.Linear, rows: Tensor) -> Tensor:
        return layer(rows) + self.update_of[layer](rows)

    def states(self, inputs: list[tuple[Tensor, Tensor]]) -> Tensor:
        rows = torch.stack([row for row, _ in inputs])
        sentences = Sentences([cache for _, cache in inputs])
        heads = self.encoder.model.config.num_attention_heads
        for index, layer in enumerate(self.encoder.layers):
            queries = self.linear(layer.attention.self.query, rows)
            attended = sentences.attend(index, queries.unflatten(1, (heads, -1)))
            output = layer.attention.output
            rows = output.LayerNorm(rows + self.linear(output.dense, attended))
            inner = functional.gelu(self.linear(layer.intermediate.dense, rows))
            rows = layer.output.LayerNorm(rows + self.linear(layer.output.dense, inner))
        head = self.encoder.model.lm_head
        return head.layer_norm(functional.gelu(self.linear(head.dense, rows)))

    def forward(
        self, examples: list[Example], inputs: list[tuple[Tensor, Tensor]]
    ) -> list[tuple[list[Example], Tensor]]:
        """By part of speech, the examples and the log-probabilities of the lemmas for each."""
        targets = torch.stack([self.lemma_vector(one.lemma, one.pos) for one in examples])
        context_weight, similarity_weight = self.log_weights.exp()
        queries = context_weight * self.states(inputs) + similarity_weight * targets
        results = []
        for pos in sorted({one.pos for one in examples}):
            chosen = [at for at, one in enumerate(examples) if one.pos == pos]
            logits = queries[chosen] @ self.vectors[pos].T + self.bias(pos)
            own = torch.tensor([self.rows[pos].get(examples[at].lemma, -1) for at in chosen])
            logits = logits.masked_fill(torch.arange(logits.shape[1]) == own[:, None], -1e4)
            results.append(([examples[at] for at in chosen], logits.log_softmax(1)))
        return results

    def save(self, path: Path, labelled_lemmas: set[str]) -> None:
        """Writes the format that docs/training.md describes."""
        tensors = {f"vocabulary.{pos}.bias": self.bias(pos) for pos in self.vocabularies}
        tensors["norm_means"] = self.encoder.norm_means
        for name, update in self.updates.items():
            tensors[f"{name}.down"] = update.down
            tensors[f"{name}.up"] = update.up * UPDATE_SCALE
            tensors[f"{name}.bias"] = update.bias * UPDATE_SCALE
        context_weight, similarity_weight = self.log_weights.exp().tolist()
        description = {
            "version": FORMAT_VERSION,
            "model": self.encoder.name,
            "layers": len(self.encoder.layers),
            "rank": self.rank,
            "context_weight": context_weight,
            "similarity_weight": similarity_weight,
            "labelled_lemmas": sorted(labelled_lemmas),
            "vocabulary": {pos: one.tokens for pos, one in self.vocabularies.items()},
        }
        halves = {name: tensor.detach().half() for name, tensor in tensors.items()}
        save_file(halves, path, {"lexsub": json.dumps(description, separators=(",", ":"))})
