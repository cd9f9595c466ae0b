"""The API of rounds, for managers and researchers."""

from django.urls import include, path

from annotation.rounds.api import annotators, questionnaire, results, rounds, spans

_of_round = [
    path("launch/", rounds.Launch.as_view()),
    path("pause/", rounds.Pause.as_view()),
    path("close/", rounds.Close.as_view()),
    path("status/", rounds.Status.as_view()),
    path("size/", rounds.Size.as_view()),
    path("guidelines/", rounds.GuidelinesList.as_view()),
    path("amendments/", rounds.Amendments.as_view()),
    path("annotators/", annotators.Annotators.as_view()),
    path("annotators/<slug:pseudonym>/link/", annotators.PersonalLink.as_view()),
    path("annotators/<slug:pseudonym>/note/", annotators.Note.as_view()),
    path("annotators/<slug:pseudonym>/exclude/", annotators.Exclude.as_view()),
    path("annotators/<slug:pseudonym>/reinstate/", annotators.Reinstate.as_view()),
    path("judgments/", results.Judgments.as_view()),
    path("preferences/", results.Preferences.as_view()),
    path("best-worst/", results.BestWorst.as_view()),
    path("spans/", spans.SpanList.as_view()),
    path("spans/settle/", spans.Settling.as_view()),
    path("prefill/", spans.Prefills.as_view()),
    path("questionnaire/", questionnaire.Replies.as_view()),
    path("labels/", results.Labels.as_view()),
    path("overrides/", results.Overrides.as_view()),
    path("flags/", results.Flags.as_view()),
    path("flags/<int:flag>/resolve/", results.ResolveFlag.as_view()),
    path("training-sets/", results.TrainingSets.as_view()),
]

urlpatterns = [
    path("presets/", rounds.Presets.as_view()),
    path("projects/<slug:project>/rounds/", rounds.RoundList.as_view()),
    path("projects/<slug:project>/rounds/<slug:round>/", include(_of_round)),
]
