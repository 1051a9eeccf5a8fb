#!/usr/bin/env python3
"""Reruns tables 2 to 5 and figure 2 of Qiang et al. (2023). Their figures are in brackets."""

from pathlib import Path

from support.evaluation import (
    SEMEVAL,
    SWORDS,
    Arguments,
    Bench,
    Json,
    differences_from,
    header,
    parser,
    row,
    values,
    values_of_other,
    with_published,
)

# The paper's figures by dataset and method: for generation alone, and then with ranking.
PUBLISHED: dict[tuple[str, str], list[list[float | None]]] = {
    ("LS07", "parals"): [[20.0, 34.4, 52.4, 68.9, 48.4], [23.5, 41.5, 59.0, 77.9, 56.9]],
    ("LS07", "parals-star"): [[22.3, 39.0, 57.3, 76.1, 54.3], [24.0, 42.2, 60.5, 79.3, 58.8]],
    ("CoInCo", "parals"): [[13.8, 29.5, 41.7, 65.6, 50.0], [18.1, 40.1, 50.7, 78.1, 62.4]],
    ("CoInCo", "parals-star"): [[16.8, 35.4, 48.3, 75.0, 57.8], [18.5, 41.0, 52.1, 79.5, 64.1]],
    # The paper's SWORDS figures are for the test split, and ours for dev.
    ("SWORDS", "parals"): [[None] * 4] * 2,
    ("SWORDS", "parals-star"): [[None] * 4] * 2,
}
# Each ablation's name, the feature group that it drops, the paper's GAP on LS07 and CoInCo, and the
# paper's table 5.
ABLATIONS = [
    ("all terms", None, [65.2, 60.0], [18.5, 41.0, 52.1, 79.5, 64.1]),
    ("without BLEURT", "bleurt", [64.1, 58.9], [17.4, 38.2, 50.2, 77.8, 60.6]),
    ("without BARTScore", "bartscore", [63.6, 59.1], [17.8, 39.0, 51.3, 78.1, 62.1]),
    ("without the paraphraser", "paraphraser", [64.5, 59.2], [17.8, 39.7, 51.4, 79.0, 61.2]),
]
PARTS = ["generation", "ablation", "lookahead", "baselines", "defaults", "terms", "paraphrasers"]
UNRANKED = ["--set=ranker.sum.bartscore=0", "--set=ranker.sum.bleurt=0"]
# The models of the paper's baselines cannot all be had, so the formula of `xlnet` runs on others.
ROBERTA = "--set=masked.model=FacebookAI/roberta-base"
BERT = "--set=masked.model=google-bert/bert-base-uncased"
BASELINES = {
    "RoBERTa's embeddings alone": [
        ROBERTA,
        "--set=ranker.sum.mlm_shown=0",
        "--set=ranker.sum.mlm_shown_start=0",
    ],
    "BERT alone": [BERT, "--set=ranker.sum.mlm_similarity=0"],
    "BERT with embeddings": [BERT],
    "RoBERTa alone": [ROBERTA, "--set=ranker.sum.mlm_similarity=0"],
    "RoBERTa with embeddings": [ROBERTA],
}
# Each term of the ranking, with the paper's GAP on LS07 for it alone.
TERMS = {"para_total": 61.9, "bartscore": 62.8, "bleurt": 59.5}
PARAPHRASERS = ["google/flan-t5-base", "google/flan-t5-small", "facebook/bart-base"]


class Qiang(Bench):
    def datasets(self) -> dict[str, list[str | Path]]:
        sample = f"--max-items={self.options.items}"
        pools = ["--candidates", str(self.data / "coinco/coinco.candidates")]
        return {
            "LS07": [*self.ls07("test"), sample],
            "CoInCo": [self.coinco, *pools, sample],
            "SWORDS": [self.swords],
        }

    def run(self, dataset: Arguments, method: str, *flags: str | Path) -> Json:
        settings = [f"--set={setting}" for setting in self.options.set]
        return self.evaluate(*dataset, "--method", method, *settings, *flags)

    def generation(self) -> None:
        for name, dataset in self.datasets().items():
            measures = SWORDS if name == "SWORDS" else SEMEVAL
            header(name, *measures)
            for ranked, (stage, flags) in enumerate([("generation", UNRANKED), ("ranked", [])]):
                saved = self.work / f"parals-{name}"
                plain = self.run(
                    dataset, "parals", "--task=generate", *flags, "--save-answers", saved
                )
                star = self.run(
                    dataset, "parals-star", "--task=generate", *flags, "--against", saved
                )
                for method, report in [("parals", plain), ("parals-star", star)]:
                    theirs = PUBLISHED[name, method][ranked]
                    row(f"`{method}`, {stage}", *with_published(values(report, measures), theirs))
                row("the star's lead", *differences_from(star, str(saved), measures))

    def ablation(self) -> None:
        def figures(report: Json, group: str | None, names: list[str]) -> list[float]:
            return (
                values_of_other(report, f"without {group}", names)
                if group
                else values(report, names)
            )

        ls07, coinco, _ = self.datasets().values()
        ranked = [self.run(one, "parals-star", "--task=rank", "--ablate") for one in (ls07, coinco)]
        generated = self.run(coinco, "parals-star", "--task=generate", "--ablate")
        header("`parals-star`", "GAP, LS07", "GAP, CoInCo", *SEMEVAL)
        for name, group, gaps, semeval in ABLATIONS:
            ours = [figures(report, group, ["gap"])[0] for report in ranked]
            row(name, *with_published(ours + figures(generated, group, SEMEVAL), gaps + semeval))

    def lookahead(self) -> None:
        header(
            "lookahead on SWORDS", "Fa, generation", "Fc, generation", "Fa, ranked", "Fc, ranked"
        )
        # The longest lookahead runs first, since it caches all that the shorter ones need.
        for words in range(5, -1, -1):
            setting = f"--set=paraphraser.lookahead={words}"
            reports = [self.run([self.swords], "parals-star", setting, *f) for f in (UNRANKED, [])]
            row(words, *(value for report in reports for value in values(report, SWORDS[:2])))

    def baselines(self) -> None:
        measures = ["best", "oot", "p_at_1", "gap"]
        header("all of LS07 test", *measures)
        for name, flags in BASELINES.items():
            row(
                name, *values(self.evaluate(*self.ls07("test"), "--method=xlnet", *flags), measures)
            )

    def defaults(self) -> None:
        """The choice of the ranking's models, on LS07 trial."""
        trial = [*self.ls07("trial"), "--task=generate", "--set=shortlist.size=20"]
        header("`parals-star` on LS07 trial", "P@1")
        for name, flags in {
            "the paraphraser alone": UNRANKED,
            "with BARTScore": UNRANKED[1:],
            "and the stand-in": [],
            "the same, with the stand-in's whole logit": ["--set=ranker.sum.bleurt=10"],
        }.items():
            row(name, *values(self.run(trial, "parals-star", *flags), ["p_at_1"]))

    def terms(self) -> None:
        ls07 = self.datasets()["LS07"]
        header("ranked, on LS07 test", *SEMEVAL)
        for method in ("parals", "parals-star"):
            report = self.run(ls07, method, "--task=generate")
            _, theirs = PUBLISHED["LS07", method]
            row(f"`{method}`", *with_published(values(report, SEMEVAL), theirs))
        header("ranking given candidates", "GAP")
        for kept, gap in {"all": 65.2, **TERMS}.items():
            others = [term for term in TERMS if kept not in (term, "all")]
            flags = [f"--set=given.ranker.sum.{term}=0" for term in others]
            report = self.run(ls07, "parals-star", "--task=rank", *flags)
            row(kept, *with_published(values(report, ["gap"]), [gap]))

    def paraphrasers(self) -> None:
        flags = [
            "--task=generate",
            "--set=features=['paraphraser']",
            "--set=ranker={order_by=['para_total']}",
        ]
        header("`parals-star`, generation on LS07 test", *SEMEVAL)
        for model in PARAPHRASERS:
            report = self.run(self.datasets()["LS07"], "parals-star", "--model", model, *flags)
            row(f"`{model}`", *values(report, SEMEVAL))


def main() -> None:
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--items", type=int, default=400, help="of LS07 test and of CoInCo")
    arguments.add_argument(
        "--set", action="append", default=[], help="a setting of both methods: bleurt.model=FOLDER"
    )
    bench = Qiang(arguments.parse_args())
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
