from functools import cached_property

from django.shortcuts import get_object_or_404

from annotation.rounds.models import Round, rounds_of
from metaphorum.projects.api_base import ProjectAPIView


class RoundAPIView(ProjectAPIView):
    @cached_property
    def round(self) -> Round:
        return get_object_or_404(rounds_of(self.project), name=self.kwargs["round"])
