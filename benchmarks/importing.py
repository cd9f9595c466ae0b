"""Time and peak memory of `metaphorum import`, each run into a new SQLite site.

    python benchmarks/importing.py [--rows N] [--kinds items,judgments] [--format csv]

The times are of the whole command, with Python's start and the site's set-up.
Exits with 1 if a target is missed.
"""

import argparse
import gzip
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from metaphorum.tables import WRITE_FORMATS, write_table

MOST_SECONDS, MOST_MEGABYTES = 60, 500
SMALL_ITEMS, MOST_SECONDS_FOR_SMALL = 20_000, 2
MOST_SECONDS_TO_REFUSE = 2
# Ten times the rows may take this many times as long.
MOST_GROWTH = 12
SYSTEMS, RATINGS_PER_UNIT, ANNOTATORS = 4, 5, 200

HEADERS = {
    "items": ("item", "text", "label"),
    "outputs": ("item", "system", "output", "input"),
    "judgments": ("item", "system", "criterion", "annotator", "value"),
}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    said: str


def rows_of(kind: str, count: int) -> Iterator[tuple[Any, ...]]:
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlué月船", k=6)) for _ in range(5000)]

    def sentence() -> str:
        return f"{' '.join(chance.choices(words, k=12))}, she said."

    text = ""
    for row in range(count):
        if kind == "items":
            yield row, sentence(), row % 2
        elif kind == "outputs":
            text = text if row % SYSTEMS else sentence()
            yield row // SYSTEMS, f"system-{row % SYSTEMS}", sentence(), text
        else:
            unit, turn = divmod(row, RATINGS_PER_UNIT)
            item, system = divmod(unit, SYSTEMS)
            annotator = f"W{(7 * unit + turn) % ANNOTATORS}"
            yield item, f"system-{system}", "fluency", annotator, chance.randint(1, 4)


def run(home: Path, *arguments: object) -> Run:
    environment = {**os.environ, "METAPHORUM_HOME": str(home), "DATABASE_URL": ""}
    command = [sys.executable, "-m", "metaphorum", *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout
        said = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes, said)


def table_file(files: Path, kind: str, count: int, format: str) -> Path:
    path = files / f"{kind}-{count}.{format}"
    if not path.exists():
        with path.open("wb") as stream:
            write_table(stream, HEADERS[kind], rows_of(kind, count), format)
    return path


def measure(folder: Path, files: Path, kind: str, count: int, format: str) -> Run:
    path, home = table_file(files, kind, count, format), folder / "site"
    result = run(home, "import", kind, "study/data", path)
    shutil.rmtree(home)
    assert f"added to “data”: {count:,}" in result.said, result.said
    figures = f"{result.seconds:.1f} | {result.cpu_seconds:.1f} | {result.megabytes:.0f}"
    print(f"| {kind} | {count:,} | {figures} |", flush=True)
    return result


def write_bombs(folder: Path) -> list[Path]:
    """Files of a few megabytes that unpack to 2 GB."""
    bombs = [folder / "bomb.csv.gz", folder / "bomb.xlsx"]
    if all(bomb.exists() for bomb in bombs):
        return bombs
    block = b"1,text\n" * 1_500_000
    bombs[0].write_bytes(gzip.compress(block) * 200)
    with (
        zipfile.ZipFile(bombs[1], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        packed.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
    ):
        for _ in range(200):
            sheet.write(block)
    return bombs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--kinds", default=",".join(HEADERS), help="Empty for no large import.")
    parser.add_argument("--format", choices=WRITE_FORMATS, default="csv")
    parser.add_argument("--files", type=Path, help="Keep the generated files here, and reuse them.")
    parser.add_argument("--no-bombs", action="store_true")
    options = parser.parse_args()
    held = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = options.files or folder
        print("| Table | Rows | Seconds | CPU seconds | Peak MB |\n|---|---:|---:|---:|---:|")
        run(folder / "site", "project", "list")  # Python compiles its modules on first use.
        shutil.rmtree(folder / "site")
        small = measure(folder, files, "items", SMALL_ITEMS, options.format)
        held.append(small.seconds < MOST_SECONDS_FOR_SMALL)
        for kind in filter(None, options.kinds.split(",")):
            tenth = measure(folder, files, kind, options.rows // 10, options.format)
            whole = measure(folder, files, kind, options.rows, options.format)
            held += [whole.seconds < MOST_SECONDS, whole.megabytes < MOST_MEGABYTES]
            held.append(whole.seconds < MOST_GROWTH * tenth.seconds)
        for bomb in [] if options.no_bombs else write_bombs(files):
            result = run(folder / "site", "import", "items", "study/data", bomb)
            assert "unpacks to more than" in result.said, result.said
            size = bomb.stat().st_size / 1e6
            print(f"{bomb.name}, {size:.0f} MB: refused in {result.seconds:.1f} s")
            held.append(result.seconds < MOST_SECONDS_TO_REFUSE)
    return not all(held)


if __name__ == "__main__":
    raise SystemExit(main())
