"""Batched neural metrics against plain computations on one text at a time, with tiny models."""

import math

import numpy as np
import pytest
import torch
import transformers
from scipy.optimize import linprog
from sentence_transformers import SentenceTransformer

from generation.metrics.base import EMPTY_OUTPUT, Undefined
from generation.metrics.catalogue import get_metric
from generation.metrics.identity import model_identity
from generation.metrics.moverscore import mover_score
from metaphorum.errors import InputError
from tests.metrics.helpers import CHINESE, PAIRS, rows_for, score_rows, scores
from tests.tiny_models import tiny_bert, tiny_gpt2

BOTH = [*PAIRS, CHINESE]
TEXTS = [text for pair in BOTH for text in pair]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"), " ".join(TEXTS).replace("。", "。 "))


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    return tiny_gpt2(tmp_path_factory.mktemp("gpt2"), "".join(TEXTS))


def library_loss(model, ids):
    return model(torch.tensor([ids]), labels=torch.tensor([ids])).loss.item()


def test_perplexity_equals_the_models_own_loss(gpt2):
    model = transformers.AutoModelForCausalLM.from_pretrained(gpt2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(gpt2)
    expected = [math.exp(library_loss(model, [1, *tokenizer(t).input_ids])) for t in TEXTS]
    found = scores("perplexity", [*TEXTS, ""], model=gpt2)
    assert found[:-1] == pytest.approx(expected, rel=1e-5)
    assert found[-1] == EMPTY_OUTPUT

    long = "Some words. " * 25 + "!"  # 301 tokens, and a window holds 256
    ids = [1, *tokenizer(long).input_ids]
    total = 255 * library_loss(model, ids[:256]) + 46 * library_loss(model, ids[255:])
    assert scores("perplexity", [long], model=gpt2) == [
        pytest.approx(math.exp(total / 301), rel=1e-5)
    ]


def test_perplexity_reads_indentation(gpt2):
    indented, flush = scores("perplexity", ["    return x", "return x"], model=gpt2)
    assert indented != flush


def test_chinese_perplexity_starts_from_cls(bert, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2)
    model = transformers.GPT2LMHeadModel(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    expected = math.exp(library_loss(model, tokenizer(CHINESE[0]).input_ids[:-1]))
    assert scores("perplexity", [CHINESE[0]], model=str(tmp_path)) == [
        pytest.approx(expected, rel=1e-5)
    ]


def test_a_masked_model_has_no_perplexity(bert):
    with pytest.raises(InputError, match="left to right"):
        scores("perplexity", TEXTS, model=bert)


def test_sbert_equals_sentence_transformers(bert):
    library = SentenceTransformer(bert)
    expected = [library.similarity(library.encode(a), library.encode(b)).item() for a, b in BOTH]
    assert scores("sbert", [*BOTH, ("", "x")], model=bert) == pytest.approx(
        [*expected, 0], abs=1e-5
    )


def test_sbert_gives_every_copy_exactly_one(bert):
    assert scores("sbert", [(text, text) for text in TEXTS], model=bert) == [1] * len(TEXTS)


def test_mover_score_by_hand():
    # Half of the mass stays; the other half moves between unit vectors at right angles.
    east, north = [1.0, 0.0], [0.0, 1.0]
    assert mover_score(np.array([east, north]), np.array([east])) == pytest.approx(1 - 2**0.5 / 2)


def test_moverscore_equals_a_linear_programme(bert):
    model = transformers.AutoModel.from_pretrained(bert)
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)

    def vectors(text):
        inputs = tokenizer(text, return_tensors="pt")
        keep = ["##" not in token and token not in set(".,?'。") for token in inputs.tokens()]
        states = model(**inputs).last_hidden_state[0, keep].detach().double()
        return states / states.norm(dim=-1, keepdim=True)

    def expected(a, b):
        n, m = len(a), len(b)
        sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
        cost = torch.cdist(a, b).flatten().numpy()
        return 1 - linprog(cost, A_eq=sums, b_eq=[1 / n] * n + [1 / m] * m).fun

    found = scores("moverscore", [*BOTH, ("Same text", "Same text")], model=bert)
    assert found == pytest.approx([*(expected(*map(vectors, pair)) for pair in BOTH), 1], abs=1e-5)


@pytest.mark.parametrize("metric", ["sbert", "moverscore"])
def test_a_text_longer_than_the_window_is_read_to_its_end(bert, metric):
    start = "The news hit him hard. " * 60  # 360 tokens, and a window holds 256
    pairs = [(start + "She read the book", start + "Prices climbed"), (start, start)]
    differing, same = scores(metric, pairs, model=bert)
    assert differing < same == pytest.approx(1)


def test_sbert_averages_a_long_texts_parts(bert):
    library, parts = (
        SentenceTransformer(bert),
        ["The news hit him. " * 30, "She hit the book. " * 30],
    )
    mean = library.encode(parts, normalize_embeddings=True).mean(0)
    expected = library.similarity(mean, library.encode("Prices")).item()
    assert scores("sbert", [("".join(parts), "Prices")], model=bert) == [
        pytest.approx(expected, abs=1e-5)
    ]


def test_a_text_too_long_to_move_is_blank_and_not_cut(bert):
    found = scores("moverscore", [("news " * 5000, "news")], model=bert)
    assert found == [Undefined("a text has more than 4,096 tokens")]


@pytest.mark.parametrize("metric", ["perplexity", "sbert", "moverscore"])
def test_the_english_default_leaves_a_stray_chinese_output_blank(bert, gpt2, monkeypatch, metric):
    model = gpt2 if metric == "perplexity" else bert
    monkeypatch.setitem(get_metric(metric).scorer.defaults, "en", model)
    *english, chinese = scores(metric, [*PAIRS * 7, CHINESE])
    assert all(isinstance(value, float) for value in english)
    assert chinese == Undefined("the text is in Chinese, which the model was not trained on")


def test_the_signature_follows_the_weights_not_the_folder(gpt2, tmp_path):
    same, other = tiny_gpt2(tmp_path / "a", "".join(TEXTS)), tiny_gpt2(tmp_path / "b")
    assert model_identity(gpt2) == model_identity(same) != model_identity(other)
    table = score_rows(rows_for(PAIRS), ["perplexity"], {"perplexity": {"model": gpt2}})
    assert f"model:{model_identity(gpt2)}|precision:float32" in table.signatures["perplexity"]
