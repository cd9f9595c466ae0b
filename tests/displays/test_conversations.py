"""Lists of `role` and `content` import as conversations."""

import csv
import io
import json

import pytest

from metaphorum.conversations import turns_of
from metaphorum.corpora.models import Item

FIRST = [
    {"role": "user", "content": "What's 2 + 2?\nBe brief."},
    {"role": "assistant", "content": "**四**"},
    {"role": "user", "content": "Sure?"},
]
SECOND = [{"role": "user", "content": 'Say "hi".'}]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(write):
    csv.writer(stream := io.StringIO()).writerows(
        [("id", "conversation"), (1, write(FIRST)), (2, write(SECOND))]
    )
    return stream.getvalue()


FILES = {
    "named.jsonl": (lines({"id": 1, "messages": FIRST}, {"id": 2, "messages": SECOND}), 2),
    "prompt.jsonl": (lines({"prompt": FIRST}, {"prompt": SECOND}), 2),
    "bare.jsonl": (lines(FIRST, SECOND), 2),
    "one.jsonl": (lines({"messages": FIRST}), 1),
    "one.json": (json.dumps({"id": "a", "messages": FIRST}, indent=1), 1),
    "bare.json": (json.dumps([FIRST, SECOND]), 2),
    "json.csv": (table(json.dumps), 2),
    "pandas.csv": (table(repr), 2),
}


@pytest.mark.parametrize("name", FILES)
def test_each_conversation_becomes_one_item(name, project, cli, tmp_path):
    content, count = FILES[name]
    (tmp_path / name).write_text(content)
    cli("import", "items", "study/chats", name)
    assert [turns_of(item.text) for item in Item.objects.all()] == [FIRST, SECOND][:count]


def test_the_datasets_page_shows_the_words(make_dataset, client_of, manager):
    page = client_of(manager).get(make_dataset([json.dumps(FIRST)]).get_absolute_url())
    assert "assistant: **四**\nuser: Sure?" in page.text
