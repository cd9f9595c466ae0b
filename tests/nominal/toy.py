"""A toy corpus, and tiny models trained on it."""

from dataclasses import replace
from itertools import product

from generation.generators import get_generator
from generation.generators.base import load_generator, train_generator
from generation.modelling.examples import Example, write_examples
from generation.modelling.options import parse_options
from generation.training.run import TrainingRun
from tests.tiny_models import tiny_bert, tiny_t5

TARGETS = ["月亮", "时间", "雨", "老师", "春天", "大海"]
METAPHORS = [f"{t}像{v}。" for t, v in product(TARGETS, ["小船", "流水", "一盏灯"])]
LITERAL = [f"{t}{rest}。" for t, rest in product(TARGETS, ["来了", "不见了", "还在那里"])]
UNLABELLED = ["雪花像羽毛。", "他走了。", "星星像一盏灯。", "门还在那里。"]
CHARACTERS = "".join(METAPHORS + LITERAL + UNLABELLED)
LABELLED = [Example(text, label=str(int(text in METAPHORS))) for text in METAPHORS + LITERAL]
SIMILES = [
    Example(f"{word} is cold", reference=f"{word} is like ice", label="Entailment")
    for word in ["rain", "time", "moon", "sea"]
]


def examples_file(folder, name, examples):
    keyed = (replace(example, key=str(key)) for key, example in enumerate(examples))
    write_examples(folder / f"{name}.jsonl", keyed)
    return str(folder / f"{name}.jsonl")


def tiny_options(generator, folder):
    """Training options with which a generator learns the toy corpus in a second or so."""
    options = {
        "data": [examples_file(folder, "labelled", LABELLED)],
        "epochs": 12,
        "batch_size": 12,
        "learning_rate": 0.01,
        "max_length": 16,
        "precision": "float32",
    }
    corpus = {"unlabelled": examples_file(folder, "corpus", map(Example, UNLABELLED))}
    lstm = corpus | {"hidden_size": 24, "pretraining_steps": 6}
    bert = {"model": tiny_bert(folder / "bert", CHARACTERS)}
    t5 = {"model": tiny_t5(folder / "t5", CHARACTERS)}
    game = {"discriminator_steps": 12, "adversarial_steps": 3, "rollouts": 2, "filters": 4}
    return (
        options
        | {
            "nominal": bert | corpus | {"identification_epochs": 10},
            "nominal-gpt2": bert,
            "nominal-bart": t5,
            "nominal-lstm": lstm,
            "nominal-seqgan": lstm | game,
            "nominal-scope": t5 | {"data": [examples_file(folder, "pairs", SIMILES)], "epochs": 20},
            "cmc-classifier": bert,
        }[generator]
    )


def train_tiny(name, folder, **changes):
    """The checkpoint's folder, its manifest, and the progress after each step."""
    generator, steps = get_generator(name), []
    folder.mkdir(exist_ok=True)
    options = parse_options(generator.train_options, tiny_options(name, folder) | changes)
    run = TrainingRun(folder / "out", folder, on_progress=steps.append)
    return str(run.output), train_generator(generator, options, run), steps


def load(name, model, **options):
    generator = get_generator(name)
    values = {"model": model, "precision": "float32", **options}
    return load_generator(generator, parse_options(generator.options, values))
