"""The last step of benchmarks/paraphrase.py: one `paraphrase-1-4` round, and its Table 3.

The annotators are simulated and answer by chance. Only the share not paraphrased is a finding.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from generation.metrics.results import Row
from metaphorum.cli.store import open_round
from metaphorum.tables import write_table

ROUND = """
project = "stowe"
name = "rating"
dataset = "test"
preset = "paraphrase-1-4"
reference_system = "gold"
sample_items = {items}
planned_pairs = [["free-stowe", "controlled-stowe"]]
"""


def _metaphorum(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "metaphorum", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def rate(work: Path, rows: list[Row], items: int) -> dict[str, Any]:
    shutil.rmtree(work / "home", ignore_errors=True)
    os.environ["METAPHORUM_HOME"] = str(work / "home")
    with (work / "outputs.csv").open("wb") as stream:
        cells = [(row.item, row.system, row.output) for row in rows]
        write_table(stream, ["item", "system", "output"], cells, "csv")
    (work / "round.toml").write_text(ROUND.format(items=items))
    _metaphorum("import", "items", "stowe/test", work / "test.jsonl")
    _metaphorum("import", "outputs", "stowe/test", work / "outputs.csv")
    _metaphorum("round", "create", work / "round.toml")
    _metaphorum("round", "launch", "stowe/rating")
    round = open_round("stowe/rating")
    from annotation.rounds.simulation import simulate_annotators

    simulate_annotators(round=round, count=10)
    table = _metaphorum("export", "report", "stowe/rating", "--only", "stowe-3", "--format", "md")
    return {"status": _metaphorum("round", "status", "stowe/rating"), "table": table}
