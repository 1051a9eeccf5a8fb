"""The GPU check's comparisons: the CUDA backend against the CPU backend, PyTorch and itself."""

import json
import subprocess

import torch
from pyarrow import parquet

from gpu_bundle import Bundle, Outcome
from probe import Json, compare, greatest, probe
from reference_operations import in_pytorch
from reference_paraphraser import SLOTS, Reference
from reference_scores import EncoderReference, greatest_difference

OPERATION_TOLERANCE = 2e-4
MODEL_TOLERANCE = 1e-3
BF16_TOLERANCE = 1e-2
BF16_MODEL_TOLERANCE = 0.15


def output_of(result: Json) -> torch.Tensor:
    # JSON writes NaN as null.
    return torch.tensor([torch.inf if value is None else value for value in result["output"]])


def describe(worst: dict[str, float]) -> str:
    return ", ".join(f"{name} {difference:.0e}" for name, difference in worst.items())


def operations(bundle: Bundle, *flags: str) -> Outcome:
    ours, on_cpu = (
        json.loads(
            subprocess.check_output(bundle.command("probe", "operations", *flags, device=device))
        )
        for device in (bundle.device, "cpu")
    )
    worst: dict[str, float] = {}
    for result, cpu_result in zip(ours, on_cpu, strict=True):
        others = (output_of(cpu_result), in_pytorch(result["case"]).flatten())
        name = result["case"]["operation"]
        differences = [float((output_of(result) - other).abs().max()) for other in others]
        worst[name] = greatest([worst.get(name, 0), *differences])
    return max(worst.values()) <= OPERATION_TOLERANCE, describe(worst)


def bf16_operations(bundle: Bundle, *flags: str) -> Outcome:
    if not bundle.on_gpu:
        return None, "bf16 needs a GPU"
    command = bundle.command("probe", "operations", "--precision=bf16", *flags)
    worst: dict[str, float] = {}
    for result in json.loads(subprocess.check_output(command)):
        exact, name = in_pytorch(result["case"]).flatten(), result["case"]["operation"]
        error = float((output_of(result) - exact).abs().max() / exact.abs().max())
        worst[name] = greatest([worst.get(name, 0), error])
    return max(worst.values()) <= BF16_TOLERANCE, f"{describe(worst)} of the greatest value"


def decoder(bundle: Bundle, name: str) -> Outcome:
    folder = bundle.model_folder(name)
    reference = Reference(bundle.model(name), folder / "tokenizer.json")
    settings = {"model": str(folder), "first_tokens": 6, "hide_suffix": True}
    ours, on_cpu = (
        probe(bundle.command(device=device), "decode", settings, SLOTS)["slots"]
        for device in (bundle.device, "cpu")
    )
    results = {
        "the CPU backend": compare(ours, on_cpu),
        "PyTorch": compare(ours, reference.answer(settings, SLOTS)),
    }
    found = "; ".join(
        f"{gap:.0e} from {other}, {same:.0%} same proposals"
        for other, (gap, same) in results.items()
    )
    # Seeded weights make near ties, which rounding may break either way.
    return all(gap <= MODEL_TOLERANCE and same >= 0.9 for gap, same in results.values()), found


def encoder(bundle: Bundle, name: str) -> Outcome:
    folder = bundle.model_folder(name)
    reference = EncoderReference(bundle.model(name), folder / "tokenizer.json")
    whole = {"model": str(folder), "context_words": 255}
    settings = {"masked": whole | {"tokens": 1}, "similarity": whole}
    ours = probe(bundle.command(), "score", settings, SLOTS)
    theirs = {"masked": reference.masked(SLOTS, 1), "similarity": reference.similarity(SLOTS)}
    gap = greatest_difference(ours, theirs)
    return gap <= MODEL_TOLERANCE, f"{gap:.0e} from PyTorch"


def bf16_model(bundle: Bundle, name: str, kind: str) -> Outcome:
    """Compares bf16 with f32 on the GPU."""
    if not bundle.on_gpu:
        return None, "bf16 needs a GPU"
    settings: Json = {"model": str(bundle.model_folder(name))}
    if kind == "score":
        settings = {"masked": settings | {"tokens": 1}, "similarity": settings}
    answers = [
        probe(bundle.command(f"--precision={one}"), kind, settings, SLOTS)
        for one in ("bf16", "f32")
    ]
    if kind == "decode":
        gap = compare(*(answer["slots"] for answer in answers))[0]
    else:
        # Rounding may change which token is the likeliest.
        for view in (view for answer in answers for views in answer["masked"] for view in views):
            del view["top"]
        gap = greatest_difference(*answers)
    return gap <= BF16_MODEL_TOLERANCE, f"{gap:.0e} from f32"


def same_tables(bundle: Bundle, method: str, precision: str) -> Outcome:
    """Ranks all targets of a text, and then a sample on other threads, so in other batches."""
    if not bundle.on_gpu and precision == "bf16":
        return None, "bf16 needs a GPU"
    job = [f"--input={bundle.text(60 if bundle.on_gpu else 1)}", *bundle.method_flags(method)]
    runs = []
    for at, flags in enumerate([[], ["--threads=3", "--max-targets=300"]]):
        out = bundle.scratch / f"{method}-{precision}-{at}"
        command = bundle.command("run", *job, f"--out={out}", f"--precision={precision}", *flags)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        tables = (parquet.read_table(out / name) for name in ("substitutes", "features"))
        runs.append({repr(row) for table in tables for row in table.to_pylist()})
    whole, sample = runs
    return bool(sample) and sample <= whole, f"{len(sample - whole)} of {len(sample)} rows differ"
