import subprocess
import sys

import pytest

from generation.metrics.base import Sample, Undefined
from generation.metrics.catalogue import higher_is_better, make_plan
from generation.metrics.neural import EmbeddingCache
from generation.metrics.overlap import SentenceChrf
from generation.metrics.results import Row
from generation.modelling.batching import map_by_length
from metaphorum.errors import InputError
from tests.metrics.helpers import score_rows

ROWS = [
    Row("1", "a", 1, "Time flies.", "Time passes .", "Time flies."),
    Row("1", "b", 1, "Time flies.", "Time passes .", "Time flies."),
    Row("2", "a", 1, " ", "It rains .", "It pours."),
    Row("3", "a", 1, "He left.", "He left ."),
]


def test_each_distinct_text_is_scored_once(monkeypatch):
    seen = []
    monkeypatch.setattr(
        SentenceChrf, "score", lambda _, samples: [seen.append(s) or 7 for s in samples]
    )
    assert score_rows(ROWS, ["chrf"]).columns["chrf"] == [
        7,
        7,
        0,
        Undefined("the item has no reference"),
    ]
    assert seen == [Sample("Time flies.", "Time flies.")]


def test_a_blank_is_counted_and_left_out_of_the_mean():
    table = score_rows(ROWS, ["chrf"])
    assert table.tabulate("system") == (
        ["system", "outputs", "chrf"],
        [["a", 3, 50], ["b", 1, 100]],
    )
    assert table.tabulate("output")[1][-1] == ["3", "a", 1, None]
    assert table.notes() == ["chrf: 1 left blank, as the item has no reference."]


def test_detokenising_is_a_choice_that_the_signature_records():
    raw, alike = (score_rows(ROWS, ["ter_input"], detokenise=choice) for choice in (False, True))
    assert raw.columns["ter_input"][-1] > alike.columns["ter_input"][-1] == 0
    assert alike.signatures["ter_input"].endswith("detokenised:yes")
    assert raw.signatures["ter_input"].endswith("detokenised:no")


def test_without_references_the_input_is_suggested():
    with pytest.raises(InputError, match="using bleu_input"):
        score_rows(ROWS[3:], ["bleu"])


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ([], {}, "at least one"),
        (["blue"], {}, "no metric 'blue'. Choose from: .*bleu"),
        (["bleu"], {"sbert": {}}, "under: bleu"),
        (["sbert"], {"sbert": {"batch_size": 0}}, "sbert: .*batch_size"),
        (["novelty"], {}, "Train word-novelty"),
        (["metaphor_share"], {}, "Train metaphor-words"),
    ],
)
def test_a_faulty_choice_is_explained(names, options, message):
    with pytest.raises(InputError, match=message):
        make_plan(names, options)


def test_directions():
    names = ["bleu", "TER", "perplexity", "abstractness_mean", "theirs"]
    assert [higher_is_better(name) for name in names] == [True, False, False, None, None]


def test_the_catalogue_needs_no_generation_library():
    code = (
        "import sys; from generation.metrics.catalogue import *;"
        "[describe_metric(m) for m in all_metrics().values()];"
        "assert not {'torch', 'transformers', 'sacrebleu', 'nltk', 'django'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_cache_embeds_a_text_once_and_forgets_the_least_used():
    embedded = []
    cache = EmbeddingCache(lambda texts: [embedded.append(t) or t.upper() for t in texts], limit=2)
    assert cache.pairs([Sample("a", "b"), Sample("b", "a")]) == [("A", "B"), ("B", "A")]
    assert cache.pairs([Sample("a", "c")]) == [("A", "C")]
    assert cache.pairs([Sample("a", "b")]) == [("A", "B")]
    assert embedded == ["a", "b", "c", "b"]


def test_a_runaway_output_shares_no_batch_with_short_ones():
    texts, batches = ["ab", "x" * 400, "abc", "a", "b"], []

    def shout(batch):
        batches.append(batch)
        return [text.upper() for text in batch]

    assert map_by_length(shout, texts, [*map(len, texts)], 3) == [t.upper() for t in texts]
    assert batches == [["x" * 400], ["abc", "ab", "b"], ["a"]]
