"""Train the metaphor classifier and the novelty regressor on VUA, and test them on its test split.

python benchmarks/word_models.py --data DIR --output DIR
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path

from generation.generators import get_generator
from generation.generators.base import train_generator
from generation.training.run import Progress, TrainingRun

# The top two layers of a distilled encoder, for one epoch at most: ten minutes of one core.
SETTINGS = {
    "epochs": 1,
    "frozen_layers": 4,
    "learning_rate": 2e-4,
    "warmup": 0.1,
    "dropout": 0.0,
    "seed": 1,
}
MODELS = {
    "metaphor-words": {"model": "distilbert/distilroberta-base"},
    "word-novelty": {"model": "distilbert/distilbert-base-uncased", "max_steps": 150},
}


def show(progress: Progress) -> None:
    if progress.step % 50 == 0:
        step = f"step {progress.step} of {progress.total}"
        print(f"{progress.phase}: {step}, {time.process_time():.0f} s", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds vua/")
    parser.add_argument("--output", type=Path, required=True, help="where the models are saved")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    data = [str(arguments.data / "vua" / "vua_tokens_novelty.jsonl.gz")]
    for name in arguments.models:
        generator = get_generator(name)
        options = generator.train_options(data=data, **SETTINGS, **MODELS[name])
        state = arguments.output / f"{name}.state"
        state.mkdir(parents=True, exist_ok=True)
        started = time.process_time()
        run = TrainingRun(arguments.output / name, state, show, save_seconds=600)
        results = train_generator(generator, options, run).results
        shutil.rmtree(state)
        minutes = round((time.process_time() - started) / 60, 1)
        print(json.dumps({"model": name, "cpu_minutes": minutes, **results}, indent=2), flush=True)


if __name__ == "__main__":
    main()
