"""Nominal metaphors (Li, Lin and Guerin 2022): the method, its baselines and its classifier."""

from generation.generators.base import Generator
from generation.generators.nominal import options
from generation.generators.nominal.targets import check_target
from generation.modelling.options import LoopOptions, Options


def _from_target(
    name: str,
    summary: str,
    train_options: type[LoopOptions],
    train: str,
    load: str,
    generate_options: type[Options] = options.TargetOptions,
    *,
    weighs: bool = False,
) -> Generator:
    return Generator(
        name=name,
        summary=summary,
        options=generate_options,
        load=f"{__name__}.{load}",
        explains_any_text=weighs,
        check_item=check_target,
        train_options=train_options,
        train=f"{__name__}.{train}",
        input_label="Target word, or a sentence to weigh" if weighs else "Target word",
    )


GENERATORS = [
    _from_target(
        "nominal",
        "Nominal metaphors from a target word, with self-training and metaphor weighting.",
        options.MethodTraining,
        "method:train_method",
        "writers:MethodWriter",
        weighs=True,
    ),
    _from_target(
        "nominal-lstm",
        "Baseline for nominal metaphors: a three-layer LSTM over characters.",
        options.LstmTraining,
        "lstm:train_lstm",
        "lstm:load_lstm",
    ),
    _from_target(
        "nominal-seqgan",
        "Baseline for nominal metaphors: an LSTM trained against a CNN discriminator.",
        options.SeqGanTraining,
        "seqgan:train_seqgan",
        "lstm:load_lstm",
    ),
    _from_target(
        "nominal-gpt2",
        "Baseline for nominal metaphors: a fine-tuned GPT-2.",
        options.Gpt2Training,
        "finetuned:train_gpt2",
        "writers:LanguageWriter",
    ),
    _from_target(
        "nominal-bart",
        "Baseline for nominal metaphors: BART from target word to metaphor.",
        options.BartTraining,
        "finetuned:train_bart",
        "writers:BartWriter",
    ),
    _from_target(
        "nominal-scope",
        "Baseline for nominal metaphors: an English simile writer between two translations.",
        options.ScopeTraining,
        "scope:train_scope",
        "scope:ScopeWriter",
        options.ScopeOptions,
    ),
    Generator(
        name="cmc-classifier",
        summary="Tells metaphors from literal sentences, for the Meta metric and for mining.",
        options=options.ClassifierOptions,
        load=f"{__name__}.classifier:Classifier",
        writes=False,
        train_options=options.ClassifierTraining,
        train=f"{__name__}.classifier:train_classifier",
        input_label="Sentence",
    ),
]
