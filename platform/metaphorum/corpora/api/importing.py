"""One route for each kind of import, with the options of its command."""

import json
from collections.abc import Callable
from typing import Any

from django.core.files.base import ContentFile
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.corpora.api.corrections import CorrectionSerializer
from metaphorum.corpora.corrections import Corrected
from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.importing.kinds import IMPORT_KINDS
from metaphorum.corpora.importing.options import Option, options_of
from metaphorum.corpora.importing.previews import preview_of, rehearse
from metaphorum.corpora.importing.uploads import (
    delete_upload,
    import_upload,
    open_upload,
    store_upload,
)
from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.jobs.api import JobSerializer
from metaphorum.jobs.models import Job
from metaphorum.projects.api_base import ProjectAPIView


class _SourceSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(required=False, help_text="The table, in a multipart request.")
    rows = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Or its rows, in a JSON request."
    )
    preview = serializers.BooleanField(default=False, help_text="Check it, and store nothing.")

    def validate(self, attrs: Any) -> Any:
        """A misspelt option would have the table read in another way than was asked for."""
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            raise InputError(
                _("There is no option “%(name)s”. The options are: %(options)s.")
                % {"name": unknown[0], "options": ", ".join(self.fields)}
            )
        return attrs


class ImportResultSerializer(CorrectionSerializer):
    summary = serializers.CharField()
    added = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    reading = serializers.DictField(help_text="The encoding, how each column was read, and notes.")
    records = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="The first few, in a preview."
    )


def _field(option: Option) -> Any:
    common: dict[str, Any] = {"required": False, "label": option.label}
    # Plain text, because the reader's own refusal names the choices.
    common["help_text"] = ", ".join(option.choices) or option.help or None
    if option.type == "list":
        return serializers.ListField(child=serializers.CharField(), **common)
    if option.type == "text":
        return serializers.CharField(trim_whitespace=False, allow_blank=True, **common)
    return (serializers.BooleanField if option.type == "flag" else serializers.IntegerField)(
        **common
    )


def _reading(choice: Choice) -> dict[str, Any]:
    options = {"rows_are" if n == "rows" else n: value for n, value in choice.options.items()}
    return {"description": choice.description, "options": options}


def import_view(kind_name: str, parameter: str) -> Callable[..., HttpResponseBase]:
    """`parameter` is the part of the route that names the dataset or round."""
    kind = IMPORT_KINDS[kind_name]
    fields = {name: _field(option) for name, option in options_of(kind).items()}
    if "rows" in fields:  # Here that is the table itself.
        fields["rows_are"] = fields.pop("rows")
    serializer = type(f"Import{kind_name.title()}Serializer", (_SourceSerializer,), fields)

    class ImportView(ProjectAPIView):
        write_roles = kind.importers

        @extend_schema(
            operation_id=f"import_{kind_name}",
            description="All or nothing. Answers 200 if nothing was added, and 202 with a job "
            "if the table is large.",
            request=serializer,
            responses={
                200: ImportResultSerializer,
                201: ImportResultSerializer,
                202: JobSerializer,
            },
        )
        def post(self, request: Request, **names: str) -> Response:
            arguments = dict(self.validated(serializer))
            file, rows = arguments.pop("file", None), arguments.pop("rows", None)
            if "rows_are" in arguments:
                arguments["rows"] = arguments.pop("rows_are")
            if (file is None) == (not rows):
                raise InputError(_("Send either a file or rows."))
            file = file or ContentFile(json.dumps(rows).encode(), name="rows.json")
            upload = store_upload(project=self.project, user=self.user, file=file)
            result = None
            try:
                if arguments.pop("preview"):
                    table = open_upload(upload, arguments, whole=bool(arguments.get("replace")))
                    return _preview(
                        Import(self.project, names[parameter], table, self.user, arguments)
                    )
                result = import_upload(
                    upload=upload,
                    kind=kind,
                    name=names[parameter],
                    arguments=arguments,
                    user=self.user,
                )
            except AmbiguousError as error:
                readings = list(map(_reading, error.choices))
                refusal = {"detail": str(error), "readings": readings}
                return Response(refusal, status.HTTP_400_BAD_REQUEST)
            finally:
                if result is None:
                    delete_upload(upload=upload)
            if isinstance(result, Job):
                return Response(JobSerializer(result).data, status.HTTP_202_ACCEPTED)
            return Response(result.to_json(), status.HTTP_201_CREATED if result.added else None)

    def _preview(request: Import) -> Response:
        preview = preview_of(kind, request)
        planned = rehearse(kind, request, preview)
        return Response(
            {
                "summary": preview.reading.lines()[0],
                "added": 0,
                "unchanged": 0,
                **(planned.correction if planned else Corrected()).to_json(),
                "reading": (planned or preview).reading.to_json(),
                "records": [dict(zip(preview.header, row, strict=True)) for row in preview.rows],
            }
        )

    return ImportView.as_view()
