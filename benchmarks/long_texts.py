"""Processor time of the draft page and of the launch, with long texts, in a new SQLite site.

    python benchmarks/long_texts.py [--items 100] [--kilobytes 50]

Each case runs again with texts twice as long. Exits with 1 if a target is missed.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable

from metaphorum.cli.store import open_store

MOST_SECONDS_FOR_PAGE, MOST_SECONDS_FOR_LAUNCH = 1, 5
# Twice the text may take this many times as long.
MOST_GROWTH = 2.6
WORDS = {
    "English": "The model’s answer , (as usual) was long. It cost 1.5 dollars — “cheap”!",
    "Chinese": "月亮 像 一只 船， 在 2024 年的 天空里 慢慢地 走。 他说：“好！”",
}
CASES = [("English", False), ("Chinese", False), ("English", True)]


def text_of(language: str, size: int, rng: random.Random) -> str:
    gap = " " if language == "English" else ""
    paragraphs = (gap.join(rng.choices(WORDS[language].split(), k=80)) for _ in range(size // 300))
    return "\n\n".join(paragraphs).encode()[:size].decode(errors="ignore")


def outputs_for(text: str, language: str, rng: random.Random) -> dict[str, str]:
    """A near copy is the hardest to tell from its input."""
    middle = len(text) // 2
    return {
        "new": text_of(language, len(text.encode()), rng),
        "edited": f"{text[:middle]} not {text[middle:]}",
        "extended": f"{text} More.",
        "repunctuated": text.replace("!", ".").replace("！", "。"),
    }


def seconds_of(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(language: str, detokenise: bool, items: int, size: int) -> tuple[float, float]:
    from django.test import Client

    from annotation.rounds.drafting import create_round
    from annotation.rounds.lifecycle import launch_round
    from metaphorum.corpora.models import Item
    from metaphorum.corpora.writing import writing_to
    from metaphorum.projects.models import Project, User
    from metaphorum.tables import ItemRecord

    name, rng = f"{language}-{detokenise}-{size}".lower(), random.Random(1)
    project = Project.objects.create(name=name)
    with writing_to(project, name) as writer:
        writer.add_items(ItemRecord(str(n), text_of(language, size, rng)) for n in range(items))
        for item in writer.visible(Item).filter(dataset=writer.dataset):
            writer.add_outputs(
                (writer.system(system).pk, item.pk, 1, text)
                for system, text in outputs_for(item.text, language, rng).items()
            )
    settings = {"preset": "quality-1-5", "detokenise": detokenise}
    round = create_round(project=project, name=name, dataset=name, settings=settings)
    client = Client(headers={"host": "localhost"})
    user = User.objects.create(username=name, email=f"{name}@example.org")
    project.memberships.create(user=user, role="manager")
    client.force_login(user)
    # The first load imports the planner and compiles the templates.
    if client.get(round.get_absolute_url()).status_code != 200:
        sys.exit("The draft page failed.")
    page = seconds_of(lambda: client.get(round.get_absolute_url()))
    return page, seconds_of(lambda: launch_round(round=round))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--kilobytes", type=int, default=50)
    arguments = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as home:
        os.environ["METAPHORUM_HOME"] = home
        open_store()
        print("| Texts | `detokenise` | Page | Launch | Page, twice the text | Launch, twice |")
        for language, detokenise in CASES:
            (page, launch), twice = (
                measure(language, detokenise, arguments.items, arguments.kilobytes * 1000 * times)
                for times in (1, 2)
            )
            figures = " | ".join(f"{seconds:.2f} s" for seconds in (page, launch, *twice))
            print(f"| {language} | {str(detokenise).lower()} | {figures} |", flush=True)
            missed |= page > MOST_SECONDS_FOR_PAGE or launch > MOST_SECONDS_FOR_LAUNCH
            missed |= sum(twice) > MOST_GROWTH * (page + launch)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
