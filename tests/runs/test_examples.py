import tracemalloc

import pytest

from generation.modelling.batching import Batches, map_batches
from generation.modelling.examples import Example, ExampleFile, write_examples
from generation.modelling.prompts import fill_prompt
from metaphorum.errors import InputError


def test_examples_come_back_as_written(tmp_path):
    examples = [
        Example(' a\n"b"\u2028 ', "k1", "秋天", "1", {"domain": "War"}),
        Example("c", "k2"),
    ]
    write_examples(tmp_path / "data.jsonl", examples)
    file = ExampleFile(tmp_path / "data.jsonl")
    assert list(file) == examples
    assert file[-1] == examples[1]
    assert file[:1] == examples[:1]


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_corpus_reads_alike_whatever_ends_its_lines(tmp_path, end):
    (tmp_path / "corpus.txt").write_bytes(f"\ufeff秋天{end}{end}冬天{end}雨".encode())
    corpus = ExampleFile(tmp_path / "corpus.txt")
    assert [example.text for example in corpus] == ["秋天", "冬天", "雨"]
    assert [example.text for example in corpus[::-1]] == ["雨", "冬天", "秋天"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_a_corpus_in_another_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "corpus.txt").write_bytes("autumn 秋天\n".encode(encoding))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        ExampleFile(tmp_path / "corpus.txt")


def test_batches_of_a_corpus_hold_little_of_it_in_memory(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(("word " * 200 + "\n") * 20_000)
    tracemalloc.start()
    batches = Batches(ExampleFile(corpus), 8, seed=0, length=lambda row: len(row.text))
    assert len(batches[1234]) == 8
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < corpus.stat().st_size / 5


def test_each_epoch_holds_every_example_once_in_a_new_order():
    batches = Batches(range(333), 4, seed=1, length=int)
    epochs = [
        [batches[epoch * batches.per_epoch + step] for step in range(batches.per_epoch)]
        for epoch in range(2)
    ]
    for epoch in epochs:
        assert sorted(row for batch in epoch for row in batch) == list(range(333))
    assert epochs[0] != epochs[1]
    assert max(max(batch) - min(batch) for batch in epochs[0]) < 60
    assert Batches(range(333), 4, seed=1, length=int)[batches.per_epoch + 70] == epochs[1][70]


def test_sorted_batches_give_results_in_the_original_order():
    seen = []

    def upper(batch):
        seen.append(batch)
        return [text.upper() for text in batch]

    assert map_batches(upper, ["a", "cccc", "b", "ddd"], 2) == ["A", "CCCC", "B", "DDD"]
    assert seen == [["cccc", "ddd"], ["a", "b"]]


def test_a_prompt_takes_columns_and_leaves_their_braces_alone():
    item = Example("a {label}", "7", fields={"source domain": "War"})
    assert fill_prompt("{{{source domain}}}: {text}", item) == "{War}: a {label}"


@pytest.mark.parametrize("name", ["domain", "reference", "text.__class__"])
def test_a_prompt_says_which_column_is_missing(name):
    with pytest.raises(InputError, match="item 7 has only: item, text"):
        fill_prompt(f"{{{name}}}", Example("a", "7"))
