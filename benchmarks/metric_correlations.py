"""Correlate every metric with the ratings that Stowe, Beck and Gurevych (2021) released.

python benchmarks/metric_correlations.py --data DIR --word-models DIR

The word-level models are those that benchmarks/word_models.py saves.
"""

import argparse
from pathlib import Path

import pandas as pd

from annotation.reports.cells import decimal, estimate
from annotation.stats.correlation.report import correlation_report
from annotation.stats.study import OUTPUT_KEY, Study
from generation.metrics.catalogue import get_metric
from generation.metrics.results import Row
from metaphorum.text import detokenise
from tests.metrics.helpers import score_rows

CRITERIA = {"Fluency": "fluency", "Similarity": "ss", "Metaphoricity": "metaphoricity"}
PAIRED = ["bleu", "chrf", "ter", "meteor", "rouge_1", "rouge_2", "rouge_l", "sbert", "moverscore"]
ALONE = ["perplexity", "abstractness_mean", "abstractness_sd", "novelty", "metaphor_share"]
METRICS = [*PAIRED, *(f"{name}_input" for name in PAIRED), *ALONE]
ARROWS = {"higher": " ↑", "lower": " ↓", "neither": ""}


def rated_outputs(data: Path) -> pd.DataFrame:
    files = sorted((data / "conll2021_test").glob("eval_pairs_*_50.tsv"))
    wide = pd.concat(pd.read_csv(file, sep="\t", dtype={"id": str}) for file in files)
    outputs = pd.concat(
        pd.DataFrame(
            {"item": wide["id"], "system": system, "rank": 1, "output": wide[f"out_pred_{system}"]}
            | {"input": wide["in_sent"], "reference": wide["out_sent"]}
            | {name: wide[f"{column}_{system}"] for name, column in CRITERIA.items()}
        )
        for system in ("free", "controlled")
    ).dropna(ignore_index=True)
    outputs["unit"] = outputs["item"] + " " + outputs["output"].map(detokenise)
    return outputs


def with_interval(found: dict) -> str:
    return estimate(found["pearson"], found["pearson_ci"]).text


def print_tables(reports: dict[str, dict]) -> None:
    print("| Metric |", " | ".join(f"{name}: r [95%] | ρ | τ" for name in reports), "|")
    print("|---" + "|--:" * 3 * len(reports) + "|")
    for metric in METRICS:
        found = [report["correlations"][metric] for report in reports.values()]
        cells = [
            cell
            for each in found
            for cell in (with_interval(each), decimal(each["spearman"]), decimal(each["kendall"]))
        ]
        print(f"| `{metric}`{ARROWS[get_metric(metric).direction]} |", " | ".join(cells), "|")
    print("\n| Criterion | All metrics combined | Best single metric | Gain | p |")
    print("|---|--:|--:|--:|--:|")
    for name, report in reports.items():
        found = report["metric_combination"]
        single, gain = with_interval(found["best_single"]), found["gain"]
        print(
            f"| {name} | {with_interval(found)} | {single} "
            f"| {gain['difference']:.2f} | {gain['p']:.3f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds conll2021_test/ and more")
    parser.add_argument("--word-models", type=Path, required=True)
    arguments = parser.parse_args()
    [norms] = (arguments.data / "concreteness_brysbaert").glob("*.txt.gz")
    options = {
        "abstractness": {"norms": str(norms)},
        "novelty": {"model": str(arguments.word_models / "word-novelty")},
        "metaphor_share": {"model": str(arguments.word_models / "metaphor-words")},
    }
    outputs = rated_outputs(arguments.data)
    columns = outputs[[*OUTPUT_KEY, "output", "input", "reference"]]
    rows = [Row(*values) for values in columns.itertuples(index=False)]
    table = score_rows(rows, METRICS, options, detokenise=True)
    header, cells = table.tabulate("output")
    study = Study(pd.DataFrame(), (), scores=pd.DataFrame(cells, columns=header))
    reports = {}
    for name in CRITERIA:
        means = outputs.assign(mean=outputs.groupby("unit")[name].transform("mean"))
        reports[name] = correlation_report(study, means, seed=0)
    counts = outputs[["unit", "item"]].nunique()
    print(f"{len(outputs)} outputs, {counts['unit']} distinct, of {counts['item']} items\n")
    print_tables(reports)
    print("", *table.notes(), *table.signatures.values(), sep="\n")


if __name__ == "__main__":
    main()
