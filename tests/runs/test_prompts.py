"""A template that would give every item the same prompt never reaches a model."""

import pytest

from generation.generators import all_generators
from generation.modelling.examples import Example
from generation.modelling.options import parse_options
from generation.modelling.prompts import fill_prompt
from generation.runs.generator_choice import choose_generator
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.studies.starting import start_study

FAULTS = [
    ("Rewrite: {text", "belongs to no column"),
    ("Rewrite: text}", "belongs to no column"),
    ("Rewrite {text}: {}", "belongs to no column"),
    ("Rewrite: {{text}}", "names no column"),
    ("Rewrite the text", "names no column"),
]
TEMPLATES = [
    pytest.param(model, option, id=f"{generator.name}-{model.__name__}-{option}")
    for generator in all_generators().values()
    for model in filter(None, [generator.options, generator.train_options])
    for option in ("prompt", "target", "property_prompt", "literal")
    if option in model.model_fields
]


@pytest.mark.parametrize(("model", "option"), TEMPLATES)
def test_every_template_is_checked(model, option):
    given = {"model": "m", **({"data": ["d"]} if "data" in model.model_fields else {})}
    parse_options(model, given | {option: "{{{text}}}"})
    for template, message in FAULTS:
        with pytest.raises(InputError, match=f"{option}: .*{message}"):
            parse_options(model, given | {option: template})


def test_an_empty_prompt_is_only_for_drawing_free_text():
    options = all_generators()["causal"].options
    assert parse_options(options, {"model": "m", "prompt": "", "sample": True}).prompt == ""
    with pytest.raises(InputError, match="gives every item the same output"):
        parse_options(options, {"model": "m", "prompt": ""})


@pytest.mark.parametrize(("prompt", "message"), [FAULTS[0], FAULTS[-1]])
def test_the_form_api_command_and_study_file_refuse_it(
    client_of, api_of, cli, manager, project, pairs, prompt, message
):
    typed = {"system": "s", "option-model": "t5", "option-prompt": prompt}
    page = client_of(manager).post("/p/study/datasets/pairs/generate/?generator=seq2seq", typed)
    assert message in page.text
    asked = {"system": "s", "generator": "seq2seq", "options": {"model": "t5", "prompt": prompt}}
    answer = api_of(manager).post("/api/v1/projects/study/datasets/pairs/generate/", asked)
    assert (answer.status_code, message in answer.text) == (400, True)
    flags = ["--system", "s", "--generator", "seq2seq", "--model", "t5", "--prompt", prompt]
    assert message in cli("generate", "study/pairs", *flags, ok=False).stderr
    step = {"do": "generate", "dataset": "pairs", "system": "s", "generator": "seq2seq"}
    lines = (f'{key} = "{value}"' for key, value in (step | asked["options"]).items())
    with pytest.raises(InputError, match=message):
        start_study(project=project, text="\n".join(['name = "s"', "[[steps]]", *lines]))
    assert not Job.objects.exists()


def test_training_on_a_column_that_the_data_lacks_makes_no_job(begin_training):
    with pytest.raises(InputError, match=r"needs \{txet\}"):
        begin_training(prompt="Say: {txet}")
    assert not Job.objects.exists()


def test_a_checkpoint_trained_with_a_lone_brace_keeps_its_prompt(checkpoint, project):
    checkpoint.manifest["defaults"]["prompt"] = "{{ {text} :-}"
    checkpoint.save()
    _, options = choose_generator(None, {"model": "tuned"}, project=project)
    assert fill_prompt(options.prompt, Example("a")) == "{ a :-}"
