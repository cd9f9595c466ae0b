"""The manual's examples run as they are printed, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_example_of_another_task_runs(cli, tmp_path):
    blocks = dict(
        re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/first-study.md").read_text(), re.S)
    )
    (tmp_path / "summaries.csv").write_text(blocks["csv"])
    (tmp_path / "round.toml").write_text(blocks["toml"])
    *_, report = [cli(*shlex.split(line)[1:]).stdout for line in blocks["sh"].splitlines()]
    assert "Simulated data" in report
    assert re.search(r"^\| short \|.*\d", report, re.M)


def test_every_link_has_its_page_and_heading():
    broken = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
