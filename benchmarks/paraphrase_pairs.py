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
METANET = {"max_words": 35, "pairs_per_sentence": 4}
SETTINGS: dict[str, dict[str, Any]] = {
    "filtered": METANET,
    "unfiltered": METANET | {"check_meaning": False, "min_probability": 1e-4, "max_pieces": 1},
    "poetry": {"max_sentences": 12_000, "max_words": 12},
}
# Target words, drawn at random. Nearly every one gives an unfiltered pair.
TRIED = {"filtered": 9000, "unfiltered": 700}
# The builder's rules and thresholds were chosen on this share of the sentences, which is left out.
TUNING_SHARE = 0.25
LABELLED = 50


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
        fresh = [each for each in sentences if split_of(each.slot.text, TUNING_SHARE) == "train"]
        sentences = random.Random(1).sample(fresh, TRIED[name])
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
    counts = {"available": len(builder.sentences), "tried": len(sentences), "built": len(built)}
    if name == "unfiltered":
        # The systems that are compared train on equally many pairs.
        built = built[: len(read_examples([work / "filtered.jsonl"]))]
    write_examples(work / f"{name}.jsonl", built)
    shutil.rmtree(steps)
    swaps = {(pair.fields["literal_word"], pair.fields["metaphor_word"]) for pair in built}
    return counts | {"swaps": len(swaps)} | describe(work / f"{name}.jsonl")


def draw_blind(work: Path) -> dict[str, Any]:
    """Pairs of both kinds to label, in blind.jsonl. key.json says which is which.

    A pair keeps its meaning if a reader would take the new sentence to say the same thing, and it
    is grammatical. It changes domain if the new word's most concrete sense is of another domain
    than the sentence speaks of, and the old word's is not of that domain too.
    """
    chance = random.Random(1)
    drawn = [
        (name, pair)
        for name in TRIED
        for pair in chance.sample(read_examples([work / f"{name}.jsonl"]), LABELLED)
    ]
    chance.shuffle(drawn)
    rows = (
        {"id": number, "literal": pair.text, "metaphor": pair.reference}
        | {side: pair.fields[side] for side in ("literal_word", "metaphor_word")}
        for number, (_, pair) in enumerate(drawn)
    )
    (work / "blind.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (work / "key.json").write_text(json.dumps(dict(enumerate(name for name, _ in drawn))))
    return {"pairs": len(drawn)}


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
