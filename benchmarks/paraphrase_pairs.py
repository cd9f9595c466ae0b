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
from generation.pairs.builders import BUILDERS, SENTENCES_PER_STEP
from generation.pairs.embedding import load_embedder
from generation.pairs.framenet import read_framenet
from generation.pairs.grammar import Slot
from generation.pairs.options import PoetryOptions
from generation.pairs.records import DOMAIN_FIELDS, summarise
from generation.pairs.tagger import FrameTagger

MASKED_MODEL = "distilbert/distilbert-base-uncased"
SETTINGS: dict[str, dict[str, Any]] = {
    "metanet": {"max_sentences": 21_000, "max_words": 18, "max_pieces": 1, "pairs_per_sentence": 4},
    "poetry": {"max_sentences": 12_000, "max_words": 12},
}


def prepare(data: Path, work: Path) -> None:
    """Write the published data as files of examples."""
    test = []
    for file in sorted((data / "conll2021_test").glob("eval_pairs_*.tsv")):
        with file.open(encoding="utf-8", newline="") as lines:
            for row in csv.DictReader(lines, delimiter="\t"):
                key = f"{file.stem.split('_')[2].lower()}-{row['id']}"
                domains = {name: row[name] for name in DOMAIN_FIELDS}
                test.append(
                    Example(row["in_sent"].strip(), key, row["out_sent"].strip(), "", domains)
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
    for book in (data / "poetry_gutenberg").glob("*.txt.gz"):
        (work / book.stem).write_bytes(gzip.decompress(book.read_bytes()))


def _options(name: str, data: Path, work: Path, **more: Any) -> Any:
    shared = {
        "framenet": str(data / "framenet17"),
        "exclude": [str(work / "test.jsonl")],
        "model": MASKED_MODEL,
    }
    if name == "metanet":
        shared["metanet"] = str(data / "metanet")
    else:
        shared["data"] = sorted(map(str, work.glob("*.txt")))
    return parse_options(BUILDERS.get(name).options, shared | SETTINGS[name] | more)


def build(name: str, data: Path, work: Path, **more: Any) -> dict[str, Any]:
    builder = BUILDERS.get(name).load(_options(name, data, work, **more))
    steps = work / f"{name}.steps"
    steps.mkdir(exist_ok=True)
    files = []
    for start in range(0, len(builder.sentences), SENTENCES_PER_STEP):
        files.append(steps / f"{start}.jsonl")
        if not files[-1].exists():
            pairs = builder.build(builder.sentences[start : start + SENTENCES_PER_STEP])
            write_examples(steps / "unfinished", (pair.as_example() for pair in pairs))
            (steps / "unfinished").rename(files[-1])
            print(f"{name}: {len(pairs)} pairs from sentence {start} on", file=sys.stderr)
    write_examples(work / f"{name}.jsonl", read_examples(files))
    shutil.rmtree(steps)
    return describe(work / f"{name}.jsonl")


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
