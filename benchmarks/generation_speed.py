"""Time Metaphorum's engine against Transformers' `generate` and bare CTranslate2.

pip install ctranslate2==4.9.5
python benchmarks/generation_speed.py --data DIR [CASE ...]

Times are processor time on one thread, in float32 and batches of 16, without loading, converting
or packing. The first two columns run the whole generator; `engine=transformers` is how 0.1.0
decoded. CTranslate2 is given ready tokens. `equal` counts the items whose output is the one that
Transformers wrote. The sentences are the inputs of conll2021_test.

CTranslate2 ends a beam search once as many texts have ended as there are beams. So does the case
`early`; `beam` searches on, as Transformers does by default.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import pandas as pd
import torch

from generation.generators import get_generator
from generation.generators.base import load_generator
from generation.modelling.decoding import encode_conversation, tokens_to_text
from generation.modelling.examples import Example

QUESTIONS = [
    "Explain how a rainbow forms.",
    "Write a short story about a lighthouse keeper.",
    "How do I bake bread at home?",
    "Write a Python function that merges two sorted lists, and explain it.",
    "What caused the First World War?",
    "Compare cats and dogs as pets.",
    "Plan a three-day trip to Lisbon.",
    "What is a metaphor? Give some examples.",
    "Write an email that asks a colleague for feedback on a paper.",
    "How does a vaccine work?",
    "Give me advice for my first job interview.",
    "Describe the water cycle to a child.",
    "What are the pros and cons of working from home?",
    "Write a poem about autumn.",
    "Explain what a database index is.",
    "Why do we have seasons?",
]
FLAN = {"model": "google/flan-t5-small", "prompt": "Rewrite with a metaphor: {text}"}
BEAM = FLAN | {"num_beams": 4, "max_new_tokens": 128}
# The generator, how many sentences it gets (none: the questions), and its options.
CASES = {
    "beam": ("seq2seq", 63, BEAM),
    "early": ("seq2seq", 63, BEAM | {"early_stopping": True}),
    "chat": ("causal", 0, {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "max_new_tokens": 512}),
    "t5": ("seq2seq", 100, FLAN | {"max_new_tokens": 48}),
    "gpt2": ("causal", 100, {"model": "distilbert/distilgpt2", "max_new_tokens": 24}),
    "bart": ("seq2seq", 16, {"model": "facebook/bart-large-cnn", "max_new_tokens": 24}),
}
WITH_TARGETS = ("beam", "early", "chat")


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def bare_ctranslate2(writer: Any, items: list[Example]) -> tuple[float, list[list[str]]]:
    options, tokenizer = writer.options, writer.tokenizer
    settings = {"beam_size": options.num_beams, "max_batch_size": options.batch_size}
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(options.model)
        converter.convert(folder, quantization="float32", force=True)
        if writer.model.config.is_encoder_decoder:
            prompts = [tokenizer.encode(options.prompt.format(text=item.text)) for item in items]
            run = ctranslate2.Translator(folder, intra_threads=1).translate_batch
            settings |= {"max_decoding_length": options.max_new_tokens}
        else:
            prompts = [encode_conversation(tokenizer, options.conversation(item)) for item in items]
            run = ctranslate2.Generator(folder, intra_threads=1).generate_batch
            settings |= {"max_length": options.max_new_tokens, "include_prompt_in_result": False}
    tokens = list(map(tokenizer.convert_ids_to_tokens, prompts))
    seconds, results = timed(partial(run, tokens, **settings))
    best = [(getattr(each, "hypotheses", None) or each.sequences)[0] for each in results]
    ids = map(tokenizer.convert_tokens_to_ids, best)
    return seconds, [[tokens_to_text(tokenizer, row)] for row in ids]


def measure(case: str, sentences: list[str]) -> dict[str, Any]:
    name, count, values = CASES[case]
    items = [Example(text, str(n)) for n, text in enumerate(sentences[:count] or QUESTIONS)]
    generator = get_generator(name)
    options = generator.options(**values, precision="float32")
    writer = load_generator(generator, options)
    found = {}
    for engine in ("auto", "transformers"):
        writer.options = options.model_copy(update={"engine": engine, "max_new_tokens": 2})
        writer.generate(items[:1])
        writer.options = options.model_copy(update={"engine": engine})
        found[engine] = timed(partial(writer.generate, items))
    (ours, outputs), (before, expected) = found.values()

    def equal(others: list[list[str]]) -> int:
        return sum(a == b for a, b in zip(others, expected, strict=True))

    lengths = [len(writer.tokenizer.encode(text)) for (text,) in outputs]
    row = {"case": case, "items": len(items), "mean tokens": sum(lengths) / len(items)}
    row |= {"transformers s": before, "ours s": ours, "rate": before / ours}
    row["equal"] = equal(outputs)
    if case in WITH_TARGETS:
        bare, theirs = bare_ctranslate2(writer, items)
        row |= {"ct2 s": bare, "ours / ct2": ours / bare, "ct2 equal": equal(theirs)}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    files = sorted((arguments.data / "conll2021_test").glob("eval_pairs_*.tsv"))
    rows = pd.concat(pd.read_csv(file, sep="\t") for file in files).sample(frac=1, random_state=0)
    table = pd.DataFrame(measure(case, list(rows["in_sent"])) for case in arguments.cases or CASES)
    print(table.round(2).to_string(index=False, na_rep=""))
    targets = table[table["case"].isin(WITH_TARGETS)].to_dict("records")
    slow = any(row["rate"] < 3 or row["ours / ct2"] > 1.2 for row in targets)
    if slow or (table["equal"] < 0.99 * table["items"]).any():
        sys.exit("A target is missed: 3 times the rate, 1.2 times CTranslate2's time, 99% equal.")


if __name__ == "__main__":
    main()
