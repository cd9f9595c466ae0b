import json
import random

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from generation.generators import get_generator
from generation.generators.base import load_generator, train_generator
from generation.metrics.base import Undefined
from generation.runs.checkpoints import start_training
from generation.scoring.starting import start_scoring
from generation.scoring.stored import stored_table
from generation.training.run import TrainingRun
from generation.wordlevel import evaluation
from generation.wordlevel.corpus import read_tagged
from generation.wordlevel.model import WordModel
from generation.wordlevel.options import WordTraining
from generation.wordlevel.training import split_sentences
from metaphorum.errors import InputError
from tests.jobs.inline import run_job
from tests.metrics.helpers import scores
from tests.tiny_models import tiny_bert

NOVELTY = {"devoured": 0.8, "drowned": 0.3, "grasped": -0.6}
WORDS = [*NOVELTY, "she", "the", "book", "read", "idea", ","]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path, chance = tmp_path_factory.mktemp("corpus") / "tagged.jsonl", random.Random(0)
    with path.open("w") as lines:
        for number in range(120):
            tokens = chance.choices(WORDS, k=chance.randint(3, 9))
            row = {
                "tokens": tokens,
                "metaphor": [int(token in NOVELTY) for token in tokens],
                "novelty": [NOVELTY.get(token) for token in tokens],
                "split": "test" if number % 6 == 0 else "train",
            }
            print(json.dumps(row), file=lines)
    return str(path)


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    root, found = tmp_path_factory.mktemp("models"), {}
    encoder = tiny_bert(root / "encoder", " ".join(WORDS))
    for name in ("metaphor-words", "word-novelty"):
        generator = get_generator(name)
        options = generator.train_options(
            model=encoder, data=[corpus], epochs=6, learning_rate=5e-3, max_length=16
        )
        manifest = train_generator(generator, options, TrainingRun(root / name, root))
        found[name] = str(root / name), manifest.results
    return found


def test_both_models_learn(trained):
    assert trained["metaphor-words"][1]["test_f1"] > 0.95
    assert trained["word-novelty"][1]["test_spearman"] > 0.85


def test_the_share_is_of_words_not_punctuation(trained):
    texts = ["she devoured the book,", "she read", ",", ""]
    assert scores("metaphor_share", texts, model=trained["metaphor-words"][0]) == [0.25, 0, 0, 0]


def test_novelty_is_the_mean_over_all_words(trained):
    folder = trained["word-novelty"][0]
    [values] = WordModel.load(folder).predict([["she", "devoured", ","]], precision="float32")
    assert scores("novelty", ["she devoured,"], model=folder) == [
        pytest.approx(np.mean(values[:2]))
    ]


def test_padding_changes_nothing_and_no_word_is_dropped(trained):
    model = WordModel.load(trained["word-novelty"][0])
    sentences = [WORDS[:2], [], WORDS * 5, ["x" * 90, "\u200b", "idea"], WORDS]
    together = model.predict(sentences, precision="float32")
    assert [len(values) for values in together] == [len(words) for words in sentences]
    for words, values in zip(sentences, together, strict=True):
        assert model.predict([words], precision="float32")[0] == pytest.approx(values, abs=1e-5)


def test_trying_a_checkpoint_names_the_metaphoric_words(trained):
    generator = get_generator("metaphor-words")
    explainer = load_generator(generator, generator.options(model=trained["metaphor-words"][0]))
    assert explainer.explain("she drowned the idea").summary == "Metaphoric words: drowned"


def test_an_english_model_does_not_score_chinese(trained):
    texts = ["月亮像一个玉盘。", "she read the book 月亮"]
    for metric, name in (("metaphor_share", "metaphor-words"), ("novelty", "word-novelty")):
        chinese, quoting = scores(metric, texts, model=trained[name][0])
        assert chinese == Undefined("the text is in Chinese, which the model was not trained on")
        assert isinstance(quoting, float)
    generator = get_generator("word-novelty")
    explainer = load_generator(generator, generator.options(model=trained["word-novelty"][0]))
    with pytest.raises(InputError, match="in Chinese"):
        explainer.explain(texts[0])


def test_a_model_trained_on_chinese_scores_chinese_alone(tmp_path):
    row = json.dumps({"tokens": list("月亮像玉盘"), "metaphor": [0, 0, 0, 1, 1]})
    (data := tmp_path / "chinese.jsonl").write_text(f"{row}\n" * 4)
    generator, folder = get_generator("metaphor-words"), tmp_path / "model"
    encoder = tiny_bert(tmp_path / "encoder", "月 亮 像 玉 盘")
    options = generator.train_options(model=encoder, data=[str(data)], epochs=1)
    train_generator(generator, options, TrainingRun(folder, tmp_path))
    chinese, english = scores("metaphor_share", ["月亮像玉盘", "she read"], model=str(folder))
    assert 0 <= chinese <= 1
    assert english == Undefined("the text is in English, which the model was not trained on")


def test_the_wrong_model_is_refused(trained, tmp_path):
    with pytest.raises(InputError, match="checkpoint of word-novelty"):
        scores("novelty", ["she"], model=trained["metaphor-words"][0])
    with pytest.raises(InputError, match="not a word-level model"):
        scores("novelty", ["she"], model=str(tmp_path))


def test_the_dev_split_comes_out_of_the_training_rows(corpus):
    splits = split_sentences("metaphor", WordTraining(data=[corpus]))
    assert {name: len(rows) for name, rows in splits.items()} == {"train": 95, "dev": 5, "test": 20}
    assert {row.split for row in splits["train"] + splits["dev"]} == {"train"}


def test_detection_figures_equal_scikit_learn():
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(0, 2, 200).astype(float), rng.random(200)
    found = evaluation.detection_figures(evaluation.Predictions([], predicted, true), 0.3)
    expected = precision_recall_fscore_support(true, predicted >= 0.3, average="binary")[:3]
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"tokens,metaphor", "Line 1 of bad.jsonl: Invalid JSON"),
        (b'\n{"tokens": ["a"], "metaphor": [0, 1]}', "Line 2 .* 1 tokens and 2 values"),
        (b'{"tokens": ["a"], "metaphor": [2]}', r"metaphor\.1"),
        (b'{"tokens": ["a"], "metaphor": [1], "split": "x"}', "train, dev or test"),
        (b"\xff\xfe", "UTF-8"),
    ],
)
def test_a_faulty_corpus_is_explained(tmp_path, content, message):
    (tmp_path / "bad.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_tagged(tmp_path / "bad.jsonl", "metaphor"))


def test_a_model_trained_as_a_job_scores_a_dataset(corpus, project, make_dataset, tmp_path):
    encoder = tiny_bert(tmp_path / "encoder", " ".join(WORDS))
    options = {"model": encoder, "data": [corpus], "epochs": 6, "learning_rate": 5e-3}
    checkpoint = start_training(
        project=project, generator="metaphor-words", options=options, name="vua", operator=True
    )
    run_job(checkpoint.job)
    dataset = make_dataset(1, {"free": ["she devoured the book"]})
    named = {"metaphor_share": {"model": "vua"}}
    run_job(start_scoring(dataset=dataset, metrics=["metaphor_share"], options=named))
    assert stored_table(dataset).columns == {"metaphor_share": [0.25]}
