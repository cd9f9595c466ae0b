from django.urls import include, path

from annotation.rounds.views import (
    amending,
    annotators,
    drafts,
    exporting,
    overview,
    questionnaire,
    review,
    spans,
)

app_name = "rounds"

_of_round = [
    path("", overview.overview, name="overview"),
    path("edit/", drafts.edit, name="edit"),
    path("questionnaire/", questionnaire.edit, name="questionnaire"),
    path("export/questionnaire/", questionnaire.export, name="export-questionnaire"),
    path("status/", overview.change_status, name="status"),
    path("join/", overview.join, name="join"),
    path("stop-labelling/", overview.stop_labelling, name="stop-labelling"),
    path("annotators/", annotators.annotators, name="annotators"),
    path("annotators/<slug:pseudonym>/", annotators.annotator, name="annotator"),
    path("review/", review.review, name="review"),
    path("protocol/", amending.protocol, name="protocol"),
    path("export/", exporting.export, name="export"),
    *(
        path(f"export/{name}/", exporting.answers, {"subject": name}, name=f"export-{name}")
        for name in exporting.TABLES
    ),
    path("export/labels/", exporting.labels, name="export-labels"),
    path("export/spans/", spans.export, name="export-spans"),
    path("spans/", spans.overlaid, name="spans"),
    path("spans/settle/", spans.settle, name="settle"),
    path("prefill/", spans.prefill, name="prefill"),
]

urlpatterns = [
    path("p/<slug:project>/rounds/", overview.round_list, name="list"),
    path("p/<slug:project>/new-round/", drafts.new_round, name="new"),
    path("p/<slug:project>/rounds/<slug:round>/", include(_of_round)),
]
