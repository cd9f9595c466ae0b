"""Table 4 of Li, Lin and Guerin (2022), with small stand-in models on the real CMC and literature.

    python benchmarks/nominal.py --data DIR --work DIR [SYSTEM ...]

DIR for --data holds cmc/, chinese_literature/ and pairs_flute/. Everything that is finished is kept
under --work, so the same command goes on where it stopped.
"""

import argparse
import csv
import json
from pathlib import Path

from nominal_standins import SEED, read_targets, stand_in
from nominal_training import trained

from generation.generators import get_generator
from generation.generators.base import load_generator
from generation.generators.nominal.targets import draw_targets, extract_target
from generation.metrics.results import Row
from generation.modelling.examples import Example
from generation.training.provenance import read_manifest
from tests.metrics.helpers import score_rows

SYSTEMS = ["method", "no-self-training", "no-weighting", "gpt2", "bart", "lstm", "seqgan", "scope"]
RELEASED = {"MetaGen.tsv": "src", "GPT2.tsv": "src", "SCOPE.tsv": "dst"}
SHOWN = ["秋天", "山", "爱情", "时间"]
"""The target words of the paper's own examples, and below, the same for SCOPE."""
ENGLISH = ["autumn", "a mountain", "love", "time"]


def kept(path: Path, make):
    if not path.exists():
        path.write_text(json.dumps(make(), ensure_ascii=False, indent=1), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def generate(
    system: str, words: list[str], data: Path, work: Path, **decoding: object
) -> dict[str, list[str]]:
    folder = trained(system, data, work)
    generator = get_generator(read_manifest(folder).generator)
    values = {"model": folder, "max_new_tokens": 32, "no_repeat_ngram_size": 2, "batch_size": 8}
    if system == "scope":
        values["property_model"] = "google/flan-t5-small"
    writer = load_generator(generator, generator.options(**values | decoding, trim=True))
    return dict(zip(words, writer.generate([Example(w, key=w) for w in words]), strict=True))


def _score(outputs: dict[str, list[str]], data: Path, work: Path) -> dict[str, float]:
    rows = [
        Row(word, "system", rank, text)
        for word, texts in outputs.items()
        for rank, text in enumerate(texts, 1)
    ]
    # Everything that any system or stand-in saw; the last file is the stand-in GPT-2's.
    seen = [str(work / f"{name}.jsonl") for name in ("train", "literature", "annotated")]
    options = {
        "perplexity": {"model": stand_in("judge", data, work), "precision": "auto"},
        "meta": {"model": trained("classifier", data, work), "precision": "auto"},
        "copied": {"data": seen},
    }
    table = score_rows(rows, ["perplexity", "dist_1", "dist_2", "meta", "copied"], options)
    return {"outputs": len(rows), **table.by_system()["system"]}


def _print_row(name: str, scores: dict[str, float]) -> None:
    print(
        "| {name} | {outputs} | {perplexity:.1f} | {dist_1:.4f} | {dist_2:.4f} | {meta:.3f} "
        "| {copied:.3f} |".format(name=name, **scores),
        flush=True,
    )


def _measure(system: str, words: list[str], data: Path, work: Path) -> dict[str, list[str]]:
    """Print the system's row, and return its samples. SCOPE has no translators, and so no row."""
    shown = ENGLISH if system == "scope" else SHOWN
    samples = kept(work / f"{system}-samples.json", lambda: generate(system, shown, data, work))
    if system != "scope":
        stem = f"{system}-{len(words)}"
        outputs = kept(work / f"{stem}-outputs.json", lambda: generate(system, words, data, work))
        _print_row(system, kept(work / f"{stem}-scores.json", lambda: _score(outputs, data, work)))
    return samples


def _measure_released(file: str, data: Path, work: Path) -> None:
    with (data / "cmc" / file).open(encoding="utf-8", newline="") as stream:
        outputs = {
            "released": [row[RELEASED[file]] for row in csv.DictReader(stream, delimiter="\t")]
        }
    scores = kept(work / f"{file}-scores.json", lambda: _score(outputs, data, work))
    _print_row(f"the authors' {file}", scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--targets", type=int, default=25, help="target words; the paper has 200")
    parser.add_argument("systems", nargs="*", default=SYSTEMS, help=", ".join(SYSTEMS))
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work

    print("Classifier:", read_manifest(trained("classifier", data, work)).results)
    annotated = read_targets(data)
    agreed = sum(extract_target(text) == word for text, word in annotated.items())
    print(f"Target words found by rule that equal the annotated ones: {agreed} of {len(annotated)}")
    words = draw_targets(annotated.values(), arguments.targets, SEED)
    print("\n| System | Outputs | PPL | Dist-1 | Dist-2 | Meta | Copied |\n" + "|---" * 7 + "|")
    samples = {system: _measure(system, words, data, work) for system in arguments.systems}
    for file in RELEASED:
        _measure_released(file, data, work)
    for system, outputs in samples.items():
        print(f"\n{system}:", *(texts[0] for texts in outputs.values()), sep="\n  ")


if __name__ == "__main__":
    main()
