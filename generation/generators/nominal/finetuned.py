"""The GPT-2 and BART baselines: a pretrained model, fine-tuned on the labelled metaphors."""

import warnings
from typing import Any

from transformers import AutoModel, AutoModelForSeq2SeqLM, EncoderDecoderModel

from generation.generators.nominal.language import Layout, fine_tuning
from generation.generators.nominal.options import BartTraining, Gpt2Training
from generation.generators.nominal.sentences import read_metaphors
from generation.modelling.loading import (
    load_causal_model,
    load_config,
    load_model,
    load_tokenizer,
    lowest_layers,
)
from generation.training.finetuning import fine_tune
from generation.training.loop import train
from generation.training.run import Trained, TrainingRun
from metaphorum.errors import InputError
from metaphorum.wording import gettext


def train_gpt2(options: Gpt2Training, run: TrainingRun) -> Trained:
    metaphors = read_metaphors(options, run.log)
    model = load_causal_model(options.model, **lowest_layers(options.model, options.kept_layers))
    tokenizer = load_tokenizer(options.model)
    layout = Layout.for_training(tokenizer, model, options)
    cut = layout.report_cut(metaphors, run)
    train(model, [fine_tuning(model, layout, metaphors, options)], options, run)
    model.save_pretrained(run.output)
    tokenizer.save_pretrained(run.output)
    return Trained({"metaphors": len(metaphors), **cut})


def train_bart(options: BartTraining, run: TrainingRun) -> Trained:
    metaphors = read_metaphors(options, run.log)
    pairs = [(target, row.text) for row in metaphors if (target := row.target)]
    tokenizer = load_tokenizer(options.model)
    cut = fine_tune(_encoder_decoder(options, tokenizer), tokenizer, pairs, options, run)
    return Trained({"metaphors": len(pairs), **cut})


def _encoder_decoder(options: BartTraining, tokenizer: Any) -> Any:
    """A BERT serves as both halves, which new cross-attention joins."""
    if load_config(options.model).model_type != "bert":
        if options.kept_layers:
            raise InputError(
                gettext("kept_layers applies only where the model is a BERT. Leave it out.")
            )
        return load_model(AutoModelForSeq2SeqLM, options.model)
    warnings.filterwarnings("ignore", "Version v4.12.0", FutureWarning)  # About older checkpoints.
    layers = lowest_layers(options.model, options.kept_layers)
    model = EncoderDecoderModel(
        encoder=load_model(AutoModel, options.model, is_decoder=False, **layers),
        decoder=load_causal_model(options.model, add_cross_attention=True, **layers),
    )
    for config in (model.config, model.generation_config):
        config.decoder_start_token_id = tokenizer.sep_token_id
        config.pad_token_id = tokenizer.pad_token_id
    return model
