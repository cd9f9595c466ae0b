"""Submissions a second with 8 annotators who never pause, and the weight of their page.

    python -m benchmarks.load.throughput [--potato COMMAND] [--against CHECKOUT] [--rendered]

The servers take turns, so that all meet the same machine. So do the rounds of
`--rendered`, whose tasks are 5 kB of Markdown with code, formulas and tables.
"""

import argparse
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from benchmarks.load.clients import (
    Annotator,
    Browser,
    Rater,
    acknowledged_to,
    answer_without_pauses,
    rate_without_pauses,
)
from benchmarks.load.potato import PotatoAnnotator, serving_potato, stored_by_potato
from benchmarks.load.sites import Site

ANNOTATORS = 8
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
    parser.add_argument("--against", type=Path, help="another checkout, run in this environment")
    parser.add_argument("--turns", type=int, default=3)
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
        servers = {"Metaphorum": running.enter_context(site.serving())}
        ours = [Annotator(site.port, link) for link in site.links("rating")]
        teams: dict[str, list[Rater]] = {"Metaphorum": [*ours]}
        for name in rendered:
            teams[name] = [Annotator(site.port, link) for link in site.links(name)]
        if arguments.against:
            other = Site(folder / "other", arguments.against)
            other.create(rating=size)
            servers["Other"] = running.enter_context(other.serving())
            teams["Other"] = [Annotator(other.port, link) for link in other.links("rating")]
        if arguments.potato:
            potato = serving_potato(arguments.potato, folder / "potato", arguments.units)
            port = running.enter_context(potato)
            theirs = [PotatoAnnotator(port, f"rater{n}") for n in range(ANNOTATORS)]
            teams["Potato"] = [*theirs]

        for team in teams.values():
            rate_without_pauses(team, 2)
        rates: dict[str, list[float]] = {name: [] for name in teams}
        costs: dict[str, list[float]] = {name: [] for name in servers}
        for turn in range(arguments.turns):
            for name in reversed(teams) if turn % 2 else teams:
                before = servers[name].processor_seconds() if name in servers else 0
                answers, seconds = answer_without_pauses(teams[name], arguments.seconds)
                rates[name].append(answers / seconds)
                if name in servers:
                    costs[name].append(
                        1000 * (servers[name].processor_seconds() - before) / answers
                    )
        means = {name: fmean(turns) for name, turns in rates.items()}
        for name, mean in means.items():
            print(f"{name}: {mean:.1f} a second", [round(rate, 1) for rate in rates[name]])
        for name, turns in costs.items():
            print(f"{name}: {fmean(turns):.2f} ms of processor an answer")
        if arguments.against:
            print(f"Against the other checkout: {means['Metaphorum'] / means['Other']:.2f}")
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
