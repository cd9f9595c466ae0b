"""Sentences from books, labels from rows, and target words from sentences."""

import gzip

import pytest

from generation.generators.nominal.options import METAPHOR_LABELS, TargetedOptions
from generation.generators.nominal.sentences import (
    Sentence,
    label_sentences,
    read_metaphors,
    with_targets,
)
from generation.generators.nominal.targets import check_target, draw_targets, extract_target
from generation.mining.books import Sieve, count_tokens, split_sentences
from generation.modelling.examples import Example
from metaphorum.errors import InputError
from tests.nominal import toy


@pytest.mark.parametrize(
    ("book", "sentences"),
    [
        ("第1章 失眠之夜？\n　　雨\n　　天黑了。你来吗？！", ["天黑了。", "你来吗？！"]),
        ("他说：“走吧。天黑了。”我没动。", ["他说：走吧。", "天黑了。", "我没动。"]),
        ("“是买的吗？”他问。", ["“是买的吗？”", "他问。"]),
        ("我……我不知道⑴。后来[2]呢……", ["我……我不知道。", "后来呢……"]),
        ("　　" + "很" * 30 + "\r\n远。\r\n1921年11月3日", ["很" * 30 + "远。"]),
        (
            "Mr. Lee paid 3.50 to J. Doe for a lamp that\nshone like day. It broke!",
            ["Mr. Lee paid 3.50 to J. Doe for a lamp that shone like day.", "It broke!"],
        ),
        ("“你的帽子掉了……”", ["“你的帽子掉了……”"]),
        ("他选了 B。3个人都走了。”", ["他选了B。", "3个人都走了。"]),
        ("“I don’t know. It’s the boys’ fault.”", ["I don't know.", "It's the boys' fault."]),
        (
            "CHAPTER IV. Rain.\nAt night she wrote to Mr.\nLee about the little red\nbook I lost.",
            ["At night she wrote to Mr. Lee about the little red book I lost."],
        ),
        ("Part 2 of the plan failed.", ["Part 2 of the plan failed."]),
    ],
)
def test_a_book_is_split_into_sentences(book, sentences):
    assert list(split_sentences(book.splitlines(keepends=True))) == sentences


def test_the_sieve_counts_what_it_drops():
    sieve = Sieve(min_tokens=4, max_tokens=12)
    book = ["好。月亮像小船。月亮，像小船！", "请访问www.x.cn下载。" + "长" * 12 + "。"]
    assert list(sieve.sentences(book)) == [("月亮像小船。", 6)]
    assert sieve.dropped == {"short": 1, "repeated": 1, "garbled": 1, "long": 1}


def test_characters_words_and_marks_are_tokens():
    assert count_tokens("他用Word写了25页。") == 8
    assert count_tokens("a nai\u0308ve man") == 3


def test_a_hard_wrapped_book_keeps_its_sentences_whole(shared_data):
    book = shared_data / "metaphor" / "chinese_literature" / "luxun_fiction_prose.txt.gz"
    with gzip.open(book, "rt", encoding="utf-8") as lines:
        sentences = [sentence for sentence, _ in Sieve().sentences(lines)]
    assert sentences[1].startswith("所谓回忆者")
    assert sentences[1].endswith("《呐喊》的来由。")
    # The book has 9,264 stops, and some end only a word or two.
    assert 8000 < len(sentences) < 9264
    assert not any("⑴" in sentence for sentence in sentences)


@pytest.mark.parametrize(
    ("sentence", "target"),
    [
        ("弯弯的月亮就像一只小船。", "月亮"),
        ("妈妈对我的爱像小溪。", "爱"),
        ("宽容就像一股清泉。", "宽容"),
        ("抬头看那白云，仿佛一群绵羊。", "白云"),
        ("母亲是避风的港湾。", "母亲"),
        ("如果下雨，街道好像河流。", "街道"),
        ("火车开走了。", "火车"),
        ("快跑！", ""),
        ("The moon is a silver boat.", "moon"),
    ],
)
def test_the_target_is_the_noun_before_the_comparator(sentence, target):
    assert extract_target(sentence) == target


def test_repeats_vote_and_rows_without_a_label_are_left_out():
    rows = [("雨像丝。", "1"), ("雨像丝", "Metaphor"), ("雨 像丝!", "0"), ("天黑了。", "literal")]
    rows += [("风在唱。", "1"), ("风在唱。", "0"), ("云走了。", "")]
    found = label_sentences([Example(text, label=label) for text, label in rows], METAPHOR_LABELS)
    assert found == [Sentence("雨像丝。", True), Sentence("天黑了。", False)]


def test_an_annotated_target_is_used_only_if_the_sentence_holds_it():
    texts = {"海上的月亮像船。": "海", "街道像河。": "_", "白云像羊。": "他们"}
    annotated = [Example(text, fields={"tenor": word}) for text, word in texts.items()]
    found = with_targets(map(Sentence, texts), annotated)
    assert [sentence.target for sentence in found] == ["海", "街道", "白云"]


def test_labels_that_name_no_metaphor_are_explained(tmp_path):
    with pytest.raises(InputError, match=r"labels are: 0, 1\..*set metaphor_labels"):
        toy.train_tiny("nominal", tmp_path, metaphor_labels=["simile"])


def test_the_log_says_how_labels_and_targets_were_read(tmp_path):
    rows = [Example("雨像丝。", label="1", fields={"tenor": "雨"}), Example("云走了。")]
    rows += [Example("风像刀。", label="Y"), Example("天黑了。", label="0")]
    log = []
    read_metaphors(TargetedOptions(data=[toy.examples_file(tmp_path, "rows", rows)]), log.append)
    assert log == [
        "Distinct metaphors: 1. Distinct literal sentences: 2.",
        "Rows left out because they have no label: 1.",
        "Rows are read as literal if labelled 0, Y.",
        "Metaphors with an annotated target word: 1. Other targets are found by rule.",
    ]


def test_targets_that_name_no_target_word_are_refused(tmp_path):
    (tmp_path / "tenors.txt").write_text('{"sent": "雨像流水。", "tenor": "雨"}', encoding="utf-8")
    with pytest.raises(InputError, match="import it as a dataset first"):
        toy.train_tiny("nominal-lstm", tmp_path, targets=[str(tmp_path / "tenors.txt")])


def test_the_draw_is_seeded_distinct_and_of_nouns():
    words = [*toy.TARGETS, *toy.TARGETS, "它", "", '"书', "这就"]
    assert sorted(draw_targets(words, 6, seed=1)) == sorted(toy.TARGETS)
    assert draw_targets(words, 4, seed=1) == draw_targets(words[::-1], 4, seed=1)
    assert draw_targets(words, 4, seed=1) != draw_targets(words, 4, seed=2)
    with pytest.raises(InputError, match="have 6 distinct target words"):
        draw_targets(words, 7, seed=1)


@pytest.mark.parametrize("text", ["长" * 33, "这声音就像闪电。", "Time is a thief."])
def test_a_sentence_is_no_target_word(text):
    check_target(None, Example("St. Louis"))
    with pytest.raises(InputError, match="Draw a dataset of target words"):
        check_target(None, Example(text, key="7"))
