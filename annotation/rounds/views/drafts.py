"""From a dataset to a draft that is ready to launch."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.rounds import drafting
from annotation.rounds.display_advice import use_fitting_display
from annotation.rounds.forms.adaptive import AdaptiveForm
from annotation.rounds.forms.display import DisplayForm
from annotation.rounds.forms.draft_edits import DraftEdit
from annotation.rounds.forms.drafts import NewRoundForm, PrimaryForm, ProtocolForm, RoundFileForm
from annotation.rounds.forms.labels import draft_labels
from annotation.rounds.forms.lineup import LineupForm
from annotation.rounds.forms.questions import QuestionFormSet, initial_of, questions_of
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into
from metaphorum.wording import on_page


@project_view(read=MANAGERS)
def new_round(request: ProjectRequest) -> HttpResponse:
    wanted, own = request.GET.get("dataset"), Dataset.objects.filter(project=request.project)
    datasets = [each for each in own.order_by("-id") if not each.archived_at or each.name == wanted]
    named = (dataset for dataset in datasets if dataset.name == wanted)
    dataset = next(named, datasets[0] if datasets else None)
    context = {"datasets": datasets, "dataset": dataset}
    if dataset is None:
        return render(request, "rounds/new.html", context)
    posted, from_file = request.method == "POST", "from-file" in request.POST
    initial = {"preset": request.GET.get("preset")}
    form = NewRoundForm(
        request.POST if posted and not from_file else None, initial=initial, dataset=dataset
    )
    file_form = RoundFileForm(*((request.POST, request.FILES) if from_file else ()))
    if form.is_valid():
        with errors_into(form):
            round = _create(request, form.round_name(), dataset.name, form.settings())
            use_fitting_display(round=round, user=request.user)
            return redirect(round)
    if file_form.is_valid():
        with errors_into(file_form):
            content = file_form.cleaned_data["file"].read(drafting.LARGEST_ROUND_FILE + 1)
            settings = {"dataset": dataset.name} | drafting.read_round_file(content)
            settings.pop("project", None)
            name, source = (drafting.take_name(settings, key) for key in ("name", "dataset"))
            return redirect(_create(request, name, source, settings))
    return render(request, "rounds/new.html", context | {"form": form, "file_form": file_form})


@round_view(read=MANAGERS)
def edit(request: ProjectRequest, round: Round) -> HttpResponse:
    if not round.is_draft and request.method != "POST":
        return redirect("rounds:protocol", request.project.name, round.name)
    data = request.POST if request.method == "POST" else None
    edit = DraftEdit(request, round)
    protocol = edit.protocol
    form = ProtocolForm(data, initial=dict(edit.seen), dataset=round.dataset)
    questions = QuestionFormSet(
        data, initial=list(map(initial_of, protocol.questions)), prefix=edit.prefix("questions")
    )
    full_count = form.cleaned_data["annotators_per_unit"] if form.is_valid() else None
    adaptive = AdaptiveForm(data, protocol.adaptive, full_count)
    rated, known = form.rated_systems(), drafting.system_names(round.dataset)
    systems = list(dict.fromkeys([*protocol.rated_systems, *known, *rated]))
    lineup = LineupForm(data, protocol.lineup, systems)
    primary = PrimaryForm(data, protocol.planned_pairs, systems, rated)
    display = DisplayForm(data, protocol)
    if all(each.is_valid() for each in (form, questions, adaptive, lineup, primary, display)):
        labels = draft_labels(questions, form, adaptive, lineup, display)
        with errors_into(form), on_page(labels):
            changes: dict[str, object] = {
                "questions": questions_of(questions),
                "adaptive": adaptive.settings(),
                "lineup": lineup.settings(),
                "planned_pairs": primary.pairs(),
            }
            changes |= display.settings(form.cleaned_data["show_fields"])
            edit.save(form.cleaned_data | changes)
            return redirect(request.path if "another" in request.POST else round)
    context = {"round": round, "edit": edit, "form": form, "questions": questions}
    context |= {"adaptive": adaptive, "lineup": lineup, "primary": primary, "display": display}
    return render(request, "rounds/edit.html", context)


def _create(request: ProjectRequest, name: str, dataset: str, settings: dict[str, object]) -> Round:
    return drafting.create_round(
        project=request.project, name=name, dataset=dataset, settings=settings, user=request.user
    )
