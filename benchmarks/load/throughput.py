"""Submissions a second with 8 annotators who never pause, and the weight of their page.

    python -m benchmarks.load.throughput [--potato PATH/bin/potato] [--rendered]

With `--potato`, the two servers take turns, so that both meet the same machine. So do the rounds of
`--rendered`, whose tasks are 5 kB of Markdown with code, formulas and tables.
"""

import argparse
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from benchmarks.load.clients import Annotator, Browser, Rater, acknowledged_to, rate_without_pauses
from benchmarks.load.potato import PotatoAnnotator, serving_potato, stored_by_potato
from benchmarks.load.sites import Site

ANNOTATORS = 8
TURNS = 3
# A text that only one annotator gets is never found in the cache.
RENDERED = {"rendered": {"rendered": True}, "rendered-once": {"rendered": True, "quota": 1}}


def cold_bytes(port: int, link: str) -> int:
    """The page and every file that it loads, uncompressed."""
    browser = Browser(port)
    page = browser.get(link)
    files = re.findall(r'<(?:link|script|img)\b[^>]*(?:href|src)="(/[^"]+)"', page)
    return sum(len(text.encode()) for text in [page, *map(browser.get, files)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--potato", type=Path, help="Potato's command, from its own environment")
    parser.add_argument("--rendered", action="store_true", help="add rounds of long answers")
    parser.add_argument("--units", type=int, default=20_000)
    parser.add_argument("--seconds", type=float, default=6, help="of each turn")
    arguments = parser.parse_args()
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        site = Site(folder / "metaphorum")
        size = {"units": arguments.units, "annotators": ANNOTATORS}
        rendered = RENDERED if arguments.rendered else {}
        site.create(rating=size, **{name: size | more for name, more in rendered.items()})
        running.enter_context(site.serving())
        ours = [Annotator(site.port, link) for link in site.links("rating")]
        teams: dict[str, list[Rater]] = {"Metaphorum": [*ours]}
        for name in rendered:
            teams[name] = [Annotator(site.port, link) for link in site.links(name)]
        if arguments.potato:
            potato = serving_potato(arguments.potato, folder / "potato", arguments.units)
            port = running.enter_context(potato)
            theirs = [PotatoAnnotator(port, f"rater{n}") for n in range(ANNOTATORS)]
            teams["Potato"] = [*theirs]

        for team in teams.values():
            rate_without_pauses(team, 2)
        turns = [
            {name: rate_without_pauses(team, arguments.seconds) for name, team in teams.items()}
            for _ in range(TURNS)
        ]
        means = {name: fmean(turn[name] for turn in turns) for name in teams}
        for name, mean in means.items():
            print(f"{name}: {mean:.1f} a second", [round(turn[name], 1) for turn in turns])
        for name in rendered:
            weight = cold_bytes(site.port, site.links(name)[0]) / 1000
            print(f"{name}: {means[name] / means['Metaphorum']:.0%} of plain, {weight:.1f} kB cold")
        if arguments.potato:
            print(f"Ratio: {means['Metaphorum'] / means['Potato']:.1f}")
            sent = sum(annotator.answered for annotator in theirs)
            failed = sum(annotator.failed_pages for annotator in theirs)
            stored = stored_by_potato(folder / "potato")
            print(f"Potato stored {stored} of {sent}; {failed} pages had to be reloaded")
        print("Metaphorum:", site.call("audit", name="rating", acknowledged=acknowledged_to(ours)))
        print(f"Cold page: {cold_bytes(site.port, site.links('rating')[0]) / 1000:.1f} kB")


if __name__ == "__main__":
    main()
