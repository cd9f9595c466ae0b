"""A sample study, whose sentences were written for it by a language model."""

from metaphorum.corpora.models import Dataset
from metaphorum.projects.models import Project

PROJECT = "demo"
# The provenance of its datasets, which tells it from a user's project of the same name.
MARK = {"demo": True}


def is_demo(project: Project) -> bool:
    return Dataset.objects.filter(project=project, provenance=MARK).exists()
