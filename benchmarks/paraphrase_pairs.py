"""The data of benchmarks/paraphrase.py: the test set, the authors' pairs and both builders' own."""

import csv
import gzip
import json
import random
import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from generation.modelling.examples import Example, read_examples, write_examples
from generation.modelling.options import parse_options
from generation.pairs.builders import BUILDERS, SENTENCES_PER_STEP, Builder
from generation.pairs.embedding import load_embedder
from generation.pairs.framenet import read_framenet
from generation.pairs.grammar import Slot
from generation.pairs.options import PoetryOptions
from generation.pairs.records import DOMAIN_FIELDS, split_of, summarise
from generation.pairs.tagger import FrameTagger

RELEASED = {"authors-free": "out_pred_free", "authors-controlled": "out_pred_controlled"}
HELD_OUT_SHARE = 0.05
MASKED_MODEL = "distilbert/distilbert-base-uncased"
METANET = {"max_sentences": 41_000, "max_words": 35, "max_pieces": 1, "pairs_per_sentence": 4}
SETTINGS: dict[str, dict[str, Any]] = {
    "filtered": METANET,
    "unfiltered": METANET | {"check_meaning": False, "min_probability": 1e-4},
    "poetry": {"max_sentences": 12_000, "max_words": 12},
}
# Without the filter, a tenth of the same target words gives more pairs than are needed.
UNFILTERED_STRIDE = 10
# The filter's thresholds were chosen on the first so many target words, which are left out, and on
# sentences of up to so many words, which the sample to be labelled leaves out.
TUNED_ON, TUNED_UP_TO = 24_000, 18


def prepare(data: Path, work: Path) -> None:
    """Write the published data as files of examples."""
    test = []
    for file in sorted((data / "conll2021_test").glob("eval_pairs_*.tsv")):
        with file.open(encoding="utf-8", newline="") as lines:
            for row in csv.DictReader(lines, delimiter="\t"):
                key = f"{file.stem.split('_')[2].lower()}-{row['id']}"
                domains = {name: row[name] for name in DOMAIN_FIELDS}
                fields = domains | {name: row[column] for name, column in RELEASED.items()}
                test.append(
                    Example(row["in_sent"].strip(), key, row["out_sent"].strip(), "", fields)
                )
    write_examples(work / "test.jsonl", test)
    authors = []
    with gzip.open(data / "pairs_stowe2021/valid.jsonl.gz") as rows:
        for row in map(json.loads, rows):
            if not row["in_conll2021_test"]:
                domains = {
                    "target_domain": row["target_frame"],
                    "source_domain": row["source_frame"],
                }
                authors.append(Example(row["literal"], reference=row["metaphoric"], fields=domains))
    write_examples(work / "stowe.jsonl", authors)
    for name, split in (("stowe-held-out", "valid"), ("stowe-rest", "train")):
        part = (pair for pair in authors if split_of(pair.text, HELD_OUT_SHARE) == split)
        write_examples(work / f"{name}.jsonl", part)
    for book in (data / "poetry_gutenberg").glob("*.txt.gz"):
        (work / book.stem).write_bytes(gzip.decompress(book.read_bytes()))


def _builder(name: str, data: Path, work: Path, **more: Any) -> Builder:
    options: dict[str, Any] = {
        "framenet": str(data / "framenet17"),
        "exclude": [str(work / "test.jsonl")],
        "model": MASKED_MODEL,
    }
    if name == "poetry":
        kind = BUILDERS.get("poetry")
        options["data"] = sorted(map(str, work.glob("*.txt")))
    else:
        kind = BUILDERS.get("metanet")
        options["metanet"] = str(data / "metanet")
    return kind.load(parse_options(kind.options, options | SETTINGS[name] | more))


def build(name: str, data: Path, work: Path, **more: Any) -> dict[str, Any]:
    builder = _builder(name, data, work, **more)
    sentences = builder.sentences
    if name != "poetry":
        sentences = sentences[TUNED_ON :: UNFILTERED_STRIDE if name == "unfiltered" else 1]
    steps = work / f"{name}.steps"
    steps.mkdir(exist_ok=True)
    files = []
    for start in range(0, len(sentences), SENTENCES_PER_STEP):
        files.append(steps / f"{start}.jsonl")
        if not files[-1].exists():
            pairs = builder.build(sentences[start : start + SENTENCES_PER_STEP])
            write_examples(steps / "unfinished", (pair.as_example() for pair in pairs))
            (steps / "unfinished").rename(files[-1])
            print(f"{name}: {len(pairs)} pairs from sentence {start} on", file=sys.stderr)
    built = read_examples(files)
    write_examples(work / f"{name}.jsonl", built)
    shutil.rmtree(steps)
    if name != "poetry":
        fresh = [pair for pair in built if len(pair.text.split()) > TUNED_UP_TO]
        write_examples(work / f"{name}.sample.jsonl", random.Random(1).sample(fresh, 50))
    swaps = {(pair.fields["literal_word"], pair.fields["metaphor_word"]) for pair in built}
    return {"tried": len(sentences), "swaps": len(swaps)} | describe(work / f"{name}.jsonl")


def describe(file: Path) -> dict[str, Any]:
    pairs = read_examples([file])
    counts = {name: Counter(pair.fields.get(name) for pair in pairs) for name in ("pos", "split")}
    return summarise(pairs) | counts


def tagger_accuracy(data: Path, count: int = 500) -> dict[str, Any]:
    """On examples, kept from the tagger, of verbs that have several frames."""
    framenet = read_framenet(data / "framenet17")
    embed = load_embedder(PoetryOptions.model_construct())
    frames = FrameTagger(framenet, embed).frames
    unclear = [example for example in framenet.examples if len(frames.get(example.word, ())) > 1]
    test = random.Random(1).sample(unclear, count)
    texts = {example.text for example in test}
    rest = [example for example in framenet.examples if example.text not in texts]
    tagger = FrameTagger(replace(framenet, examples=rest), embed)
    tagged = tagger.tag([(Slot(e.text, e.start, e.end), e.word) for e in test])
    seen = Counter((example.word, example.frame) for example in rest)
    commonest = [max(frames[e.word], key=lambda frame: seen[e.word, frame]) for e in test]

    def accuracy(guesses: list[str]) -> float:
        return sum(guess == e.frame for guess, e in zip(guesses, test, strict=True)) / count

    return {"examples": count, "tagger": accuracy(tagged), "commonest_frame": accuracy(commonest)}
