"""What this app adds to other apps' pages."""

from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from generation.pairs.records import domains_of
from metaphorum.corpora.models import Dataset, Item
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.projects.models import Project


def build_button(request: ProjectRequest, project: Project) -> str:
    if request.role not in MANAGERS:
        return ""
    url = reverse("pairing:build", args=[project.name, "metanet"])
    return format_html('<a class="button" href="{}">{}</a>', url, _("Build pairs"))


def has_pairs(dataset: Dataset) -> bool:
    first = Item.objects.filter(dataset=dataset).first()
    return bool(first and first.reference and all(domains_of(first.fields)))
