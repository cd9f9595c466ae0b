"""The first step of several pages: choosing a checkpoint or a generator."""

from dataclasses import dataclass
from typing import Any

from generation.generators import all_generators, get_generator
from generation.generators.base import Generator
from generation.runs.models import Checkpoint
from generation.runs.option_forms import OptionsForm
from metaphorum.chat.endpoints import describe_endpoints
from metaphorum.projects.access import ProjectRequest
from metaphorum.projects.models import Project


@dataclass(frozen=True)
class Selection:
    generator: Generator
    checkpoint: Checkpoint | None

    def options_form(self, request: ProjectRequest, initial: Any = None) -> OptionsForm:
        assert self.generator.options is not None
        checkpoint = self.checkpoint
        form = OptionsForm(
            self.generator.options,
            request.project,
            request.POST if request.method == "POST" else None,
            defaults=checkpoint.manifest["defaults"] if checkpoint else None,
            initial=initial or ({"model": checkpoint.reference} if checkpoint else None),
        )
        if self.generator.is_hosted:
            model = form.fields["model"]
            model.help_text = f"{model.help_text} {describe_endpoints(request.project.name)}"
        return form


def offered(project: Project, *, must_write: bool) -> dict[str, Any]:
    """The context of `runs/_choose.html`."""
    generators = {
        name: generator
        for name, generator in all_generators().items()
        if (generator.generates if must_write else generator.runs)
    }
    return {
        "generators": generators.values(),
        "checkpoints": Checkpoint.objects.ready(project).filter(generator__in=generators),
    }


def selection(request: ProjectRequest) -> Selection | None:
    """What `?checkpoint=` or `?generator=` names, if it can be run."""
    name = request.GET.get("checkpoint", "").replace("\0", "")
    checkpoint = Checkpoint.objects.ready(request.project).filter(name=name).first()
    name = checkpoint.generator if checkpoint else request.GET.get("generator", "")
    if name not in all_generators() or not get_generator(name).runs:
        return None
    return Selection(get_generator(name), checkpoint)
