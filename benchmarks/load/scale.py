"""The rate and the live page at a million units, beside the rate at 20,000.

    python -m benchmarks.load.scale [--postgres | --folder FOLDER]

Building its sites takes minutes and gigabytes. Those on SQLite are kept in FOLDER for later runs.
"""

import argparse
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median

from benchmarks.load.clients import Annotator, rate_without_pauses
from benchmarks.load.sites import Site
from benchmarks.load.texts import QUOTA
from tests.servers import Postgres

TEAM = list(range(8))
LONER = 8
# Many short turns, so that a change in the machine's speed reaches every round alike.
TURNS = 12


def build(folder: Path, units: int, postgres: Postgres | None) -> list[Site]:
    """A small round, a large one with one annotator far ahead, and a large one near its end."""
    small, large, ending = (
        Site(folder / name, **({"DATABASE_URL": postgres.url(name)} if postgres else {}))
        for name in ("small", "large", "ending")
    )
    if not ending.exists:
        if postgres:
            postgres.run("CREATE DATABASE small", "CREATE DATABASE large")
        small.create(rating={"units": units // 50, "annotators": LONER + 1})
        large.create(rating={"units": units, "annotators": LONER + 1})
        shutil.copytree(large.home, ending.home, dirs_exist_ok=True)
        if postgres:
            postgres.run("CREATE DATABASE ending TEMPLATE large STRATEGY FILE_COPY")
        large.call("fast_forward", name="rating", units=units // 25, seats=[LONER], each=1)
        ending.call("fast_forward", name="rating", units=units * 99 // 100, seats=TEAM, each=QUOTA)
    return [small, large, ending]


def seated(site: Site, seats: list[int]) -> list[Annotator]:
    return [Annotator(site.port, site.links("rating")[seat]) for seat in seats]


def time_page(site: Site, path: str) -> str:
    manager, times = site.manager(), []
    for _ in range(20):
        start = time.perf_counter()
        manager.get(path)
        times.append(1000 * (time.perf_counter() - start))
    return f"median {median(times):.0f} ms, slowest {max(times):.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    database = parser.add_mutually_exclusive_group()
    database.add_argument("--postgres", action="store_true")
    database.add_argument("--folder", type=Path)
    parser.add_argument("--units", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=1, help="of each turn")
    arguments = parser.parse_args()
    with ExitStack() as running:
        folder = arguments.folder or Path(running.enter_context(tempfile.TemporaryDirectory()))
        postgres = running.enter_context(Postgres(durable=True)) if arguments.postgres else None
        small, large, ending = sites = build(folder, arguments.units, postgres)
        print("The sites are built.", flush=True)
        for site in sites:
            running.enter_context(site.serving())
        comparisons = [
            {
                "8 annotators, small round": seated(small, TEAM),
                "8 annotators, large round": seated(large, TEAM),
                "8 annotators, large round 99% done": seated(ending, TEAM),
            },
            {
                "1 annotator, small round": seated(small, [LONER]),
                "1 annotator, far ahead in the large round": seated(large, [LONER]),
            },
        ]
        for teams in comparisons:
            for team in teams.values():
                rate_without_pauses(team, arguments.seconds)
            turns = [
                [rate_without_pauses(team, arguments.seconds) for team in teams.values()]
                for _ in range(TURNS)
            ]
            baseline = fmean(turn[0] for turn in turns)
            for name, rates in zip(teams, zip(*turns, strict=True), strict=True):
                mean = fmean(rates)
                spread = f"turns {min(rates):.0f} to {max(rates):.0f}"
                print(f"{name}: {mean:.0f} a second, {mean / baseline:.0%}; {spread}")
        for page in ("", "annotators/"):
            path = f"/p/load/rounds/rating/{page}"
            print(f"{path}, large round 99% done: {time_page(ending, path)}")


if __name__ == "__main__":
    main()
