import pytest

from generation.runs.checkpoints import start_training
from tests.jobs.inline import run_job
from tests.nominal import toy


@pytest.fixture
def train(project, tmp_path):
    """Trains a tiny generator as a job, and gives its checkpoint."""

    def run(generator, name, **changes):
        options = toy.tiny_options(generator, tmp_path) | changes
        checkpoint = start_training(
            project=project, generator=generator, options=options, name=name, operator=True
        )
        run_job(checkpoint.job)
        checkpoint.refresh_from_db()
        return checkpoint

    return run
