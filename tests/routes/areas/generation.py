"""Models, scores, pairs and corpora."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from generation.runs.models import Checkpoint
from generation.runs.resources import add_resource
from generation.runs.trials import start_trial
from generation.training.provenance import Manifest
from metaphorum.jobs.models import Job
from tests.routes.table import ACCOUNTS, MANAGERS, STAFF, route

PAGE, API = "/p/{project}", "/api/v1/projects/{project}"
DATASET, CHECKPOINT = "/datasets/{dataset}", "/checkpoints/{checkpoint}"

ROUTES = [
    route(PAGE + "/models/", get=STAFF),
    route(PAGE + "/models/train/", get=MANAGERS, post=MANAGERS, query="generator=seq2seq"),
    route(PAGE + "/models/try/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/models/try/{job}/", get=STAFF, post=MANAGERS, job="trial"),
    route(PAGE + "/models/files/", get=STAFF, post=MANAGERS),
    route(PAGE + "/models/files/{resource}/delete/", post=MANAGERS),
    route(PAGE + "/models" + CHECKPOINT + "/", get=STAFF),
    route(PAGE + "/models" + CHECKPOINT + "/loss.svg", get=STAFF),
    route(PAGE + "/models" + CHECKPOINT + "/download/", get=STAFF),
    route(PAGE + "/models" + CHECKPOINT + "/delete/", post=MANAGERS),
    route(PAGE + DATASET + "/generate/", get=MANAGERS, post=MANAGERS),
    route(PAGE + DATASET + "/scores/", get=STAFF),
    route(PAGE + DATASET + "/scores/new/", get=MANAGERS, post=MANAGERS),
    route(PAGE + DATASET + "/scores/by-{by}.{format}", get=STAFF, by="output", format="csv"),
    route(PAGE + "/models/build-pairs/{builder}/", get=MANAGERS, post=MANAGERS, builder="metanet"),
    route(PAGE + DATASET + "/pairs/", get=STAFF),
    route(PAGE + "/models/new-corpus/", get=MANAGERS, post=MANAGERS),
    route(PAGE + DATASET + "/corpus/", get=STAFF, dataset="sentences"),
    route(PAGE + DATASET + "/corpus/mine/", get=MANAGERS, post=MANAGERS),
    route(PAGE + DATASET + "/corpus/targets/", get=MANAGERS, post=MANAGERS),
    route(PAGE + DATASET + "/corpus/label/", post=MANAGERS, dataset="sentences"),
    route("/api/v1/generators/", get=ACCOUNTS),
    route("/api/v1/metrics/", get=ACCOUNTS),
    route("/api/v1/pair-builders/", get=ACCOUNTS),
    route(API + "/trials/", post=MANAGERS),
    route(API + "/checkpoints/", get=STAFF, post=MANAGERS),
    route(API + CHECKPOINT + "/", get=STAFF, delete=MANAGERS),
    route(API + CHECKPOINT + "/losses/", get=STAFF),
    route(API + CHECKPOINT + "/download/", get=STAFF),
    route(API + "/files/", get=STAFF, post=MANAGERS),
    route(API + "/files/{resource}/", delete=MANAGERS),
    route(API + "/pair-builds/", post=MANAGERS),
    route(API + "/corpora/", post=MANAGERS),
    route(API + DATASET + "/generate/", post=MANAGERS),
    route(API + DATASET + "/metrics/", get=STAFF, post=MANAGERS),
    route(API + DATASET + "/scores/", get=STAFF),
    route(API + DATASET + "/pair-summary/", get=STAFF),
    route(API + DATASET + "/corpus/", get=STAFF),
    route(API + DATASET + "/corpus/mine/", post=MANAGERS),
    route(API + DATASET + "/corpus/targets/", post=MANAGERS),
    route(API + DATASET + "/corpus/label/", post=MANAGERS, dataset="sentences"),
]


def populate(site):
    """Rows as finished jobs leave them, so that no model is loaded."""
    norms = ContentFile(b"word,concreteness\nriver,4.9\n", "norms.csv")
    checkpoint = _checkpoint(site)
    trial = start_trial(
        project=site.project,
        generator="seq2seq",
        options={"model": checkpoint.reference},
        text=f"The prices rose.{site.mark}",
        columns={},
    )
    texts = [f"The prices {verb}.{site.mark}" for verb in ("rose", "soared")]
    given, written = ({"text": text, "tokens": [], "weights": []} for text in texts)
    Job.objects.filter(pk=trial.pk).update(
        status="succeeded", result={"input": given, "outputs": [written]}
    )
    site.values |= {
        "resource": add_resource(project=site.project, file=norms).pk,
        "checkpoint": checkpoint.name,
        "trial": trial.pk,
    }


def _checkpoint(site):
    manifest = Manifest(
        generator="seq2seq",
        base_model="google/flan-t5-small",
        data_hash="0" * 64,
        seed=1,
        options={"epochs": 3, "prompt": "Rewrite: {text}" + site.mark},
        versions={},
        results={"examples": 6},
        defaults={},
    )
    default_storage.save("checkpoints/tuned/config.json", ContentFile(b"{}"))
    checkpoint = Checkpoint.objects.create(
        project=site.project,
        name="tuned",
        generator="seq2seq",
        folder="checkpoints/tuned",
        files={"config.json": 2},
        manifest=manifest.model_dump(),
    )
    for step in range(1, 7):
        checkpoint.loss_points.create(step=step, phase="Training", losses={"loss": 3 / step})
    return checkpoint
