"""Train the metaphor classifier and the novelty regressor on VUA, and test them on its test split.

python benchmarks/word_models.py --data DIR --output DIR
"""

import argparse
import json
import sys
import time
from pathlib import Path

from generation.generators import get_generator
from generation.generators.base import train_generator
from generation.training.run import Progress, TrainingRun

# One epoch with the lower layers fixed is what a processor can do in a quarter of an hour.
SETTINGS = {"epochs": 1, "learning_rate": 1e-4, "warmup": 0.1, "dropout": 0.0, "seed": 1}
FROZEN = {"metaphor-words": 0.5, "word-novelty": 0.67}


def show(progress: Progress) -> None:
    if progress.step % 50 == 0:
        print(f"{progress.phase}: step {progress.step} of {progress.total}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds vua/")
    parser.add_argument("--output", type=Path, required=True, help="where the models are saved")
    parser.add_argument("--models", nargs="+", choices=FROZEN, default=list(FROZEN))
    arguments = parser.parse_args()
    data = [str(arguments.data / "vua" / "vua_tokens_novelty.jsonl.gz")]
    for name in arguments.models:
        generator = get_generator(name)
        options = generator.train_options(data=data, frozen=FROZEN[name], **SETTINGS)
        state = arguments.output / f"{name}.state"
        state.mkdir(parents=True, exist_ok=True)
        started = time.process_time()
        run = TrainingRun(arguments.output / name, state, show)
        results = train_generator(generator, options, run).results
        minutes = round((time.process_time() - started) / 60, 1)
        print(json.dumps({"model": name, "cpu_minutes": minutes, **results}, indent=2), flush=True)


if __name__ == "__main__":
    main()
