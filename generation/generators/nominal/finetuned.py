"""The GPT-2 and BART baselines: a pretrained model, fine-tuned on the labelled metaphors."""

from transformers import AutoModelForSeq2SeqLM

from generation.generators.nominal.language import Layout, fine_tuning
from generation.generators.nominal.options import BartTraining, Gpt2Training
from generation.generators.nominal.sentences import read_metaphors
from generation.modelling.loading import (
    load_causal_model,
    load_model,
    load_tokenizer,
    lowest_layers,
)
from generation.training.finetuning import fine_tune
from generation.training.loop import train
from generation.training.run import Trained, TrainingRun


def train_gpt2(options: Gpt2Training, run: TrainingRun) -> Trained:
    metaphors = read_metaphors(options)
    model = load_causal_model(options.model, **lowest_layers(options.model, options.kept_layers))
    tokenizer = load_tokenizer(options.model)
    layout = Layout(tokenizer, options.max_length)
    train(model, [fine_tuning(model, layout, metaphors, options)], options, run)
    model.save_pretrained(run.output)
    tokenizer.save_pretrained(run.output)
    return Trained({"metaphors": len(metaphors)})


def train_bart(options: BartTraining, run: TrainingRun) -> Trained:
    pairs = [(target, row.text) for row in read_metaphors(options) if (target := row.target)]
    model = load_model(AutoModelForSeq2SeqLM, options.model)
    fine_tune(model, load_tokenizer(options.model), pairs, options, run)
    return Trained({"metaphors": len(pairs)})
