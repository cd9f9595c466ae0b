"""A real chat model's answers, beside imported code, from the worker to a report.

With SCREENSHOTS=FOLDER, this also saves a picture of each screen that is rated.
"""

import json
import os
from pathlib import Path

import pytest
import torch
from playwright.sync_api import expect
from transformers import AutoModelForCausalLM, AutoTokenizer

from metaphorum.corpora.models import Output
from metaphorum.jobs.models import Job

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IMPORTED = {
    "Write a Python function that adds two numbers. Give only the code.": (
        "```python\ndef add(first, second):\n    total = first + second\n    return total\n```"
    ),
    "Write a Python function is_even(n). Give only the code.": (
        "def is_even(n):\n    if n % 2:\n        return False\n    return True"
    ),
}
ROUND = """
project = "lab"
name = "pilot"
dataset = "code"
annotators_per_unit = 1

[[questions]]
name = "quality"
type = "scale"
min = 1
max = 4
prompt = "How good is the answer?"
"""
# How far right of the text's first character each line's first visible character is drawn.
INDENTS = """element => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const lefts = new Map(), range = document.createRange();
    while (walker.nextNode())
        for (const {index} of walker.currentNode.data.matchAll(/\\S/g)) {
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + 1);
            const {top, left} = range.getBoundingClientRect();
            if (!lefts.has(top)) lefts.set(top, left);
        }
    return [...lefts.values()].map((left, _, all) => left - all[0]);
}"""


def plain_transformers(questions):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    for question in questions:
        turns = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )
        written = model.generate(**prompt, max_new_tokens=1000)[0, prompt["input_ids"].shape[1] :]
        assert written[-1] == tokenizer.eos_token_id
        yield tokenizer.decode(written, skip_special_tokens=True)


@pytest.mark.long
def test_whole_chat_answers_are_rated_beside_code(cli, browser_page, tmp_path):
    rows = [
        {"item": key, "system": "person", "input": question, "output": answer}
        for key, (question, answer) in enumerate(IMPORTED.items())
    ]
    (tmp_path / "code.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    cli("import", "outputs", "lab/code", "code.jsonl")
    cli("generate", "lab/code", "--system", "smol", "--generator", "causal", "--model", MODEL)
    answers = list(Output.objects.filter(system__name="smol").values_list("text", flat=True))
    assert answers == list(plain_transformers(IMPORTED))
    assert all("\n    return" in answer for answer in answers)
    assert Job.objects.get().result["cut"] == 0

    (tmp_path / "round.toml").write_text(ROUND)
    cli("round", "create", "round.toml")
    cli("round", "launch", "lab/pilot")
    page = browser_page
    page.goto(cli("round", "invite", "lab/pilot", "--count", 1, "--simulated").stdout.strip())
    shown = []
    for done in range(4):
        expect(page.locator(".advance")).to_contain_text(f"{done} done")
        judged = page.locator(".judged")
        shown.append(text := judged.inner_text())
        indented = [line.startswith(" ") for line in text.splitlines() if line.strip()]
        assert sum(left > 8 for left in judged.evaluate(INDENTS)) == sum(indented) > 0
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"answer-{done}.png"), full_page=True)
        page.keyboard.press("4" if text in IMPORTED.values() else "2")
    expect(page.locator("h1")).to_contain_text("finished")
    assert sorted(shown) == sorted([*answers, *IMPORTED.values()])

    report = json.loads(cli("export", "report", "lab/pilot", "--format", "json").stdout)
    systems = report["criteria"]["quality"]["systems"]
    assert {name: row["mean"] for name, row in systems.items()} == {"person": 4, "smol": 2}
