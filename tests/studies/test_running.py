import gzip
import re

import pytest

from annotation.rounds.drafting import create_round
from annotation.rounds.models import Round
from generation.runs.checkpoints import delete_checkpoint, start_training
from generation.runs.models import Checkpoint
from generation.training import finetuning
from metaphorum.corpora.models import Item, Metric, System
from metaphorum.errors import InputError
from metaphorum.jobs.execution import runnable_for
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import cancel_job, retry_job
from metaphorum.studies.models import Study
from tests.jobs.inline import attempt_or_raise, run_job
from tests.studies.conftest import STUDY

GOLD_HEADER = "input,output,fluency,similarity,metaphoricity\n"
OURS_AGAIN = 'do = "generate"\ndataset = "test"\nsystem = "ours"\nmodel = "tuned"'


def jobs_of(study):
    return list(study.steps.values_list("job", flat=True))


def advance_to(study, kind):
    """Run jobs until the next one to run is of this kind."""
    while (job := runnable_for(study.job).first()).kind != kind:
        attempt_or_raise(job.pk)
    return job


def test_a_study_ends_in_a_draft_round(begin):
    job = run_job(begin().job)
    round = Round.objects.get()
    assert job.result["rounds"] == ["ratings"]
    assert round.is_draft
    assert round.protocol.rated_systems == ["ours", "gold"]
    assert System.objects.get().provenance["options"]["prompt"] == "Say: {text}"
    assert {metric.name for metric in Metric.objects.all()} == {"dist_1", "copied"}


def test_a_waiting_study_holds_no_worker(begin):
    study = begin()
    training = advance_to(study, "runs.train")
    study.job.refresh_from_db()
    assert (study.job.status, study.job.worker, training.queue) == ("waiting", "", "gpu")
    assert not Job.objects.filter(status="running").exists()


def test_finished_steps_are_skipped_even_after_the_data_has_moved(begin, folder):
    first = begin()
    run_job(first.job)
    done = jobs_of(first)
    again = begin(data=folder.rename(folder.with_name("moved")))
    assert run_job(again.job).status == "succeeded"
    assert jobs_of(again) == done
    assert Job.objects.exclude(kind="studies.run").count() == 6


def test_a_changed_step_runs_again_alone(begin):
    first = begin()
    run_job(first.job)
    done = jobs_of(first)
    again = begin('"dist_1"', '"dist_2"')
    run_job(again.job)
    assert [old == new for old, new in zip(done, jobs_of(again), strict=True)] == [
        *[True] * 4,
        False,
        True,
    ]
    assert Metric.objects.filter(name="dist_2").exists()


def test_a_stale_checkpoint_or_round_is_never_passed_off_as_finished(begin, folder):
    run_job(begin().job)
    with pytest.raises(InputError, match=r"Step 3: .*checkpoint:tuned already"):
        begin("max_steps = 3", "max_steps = 4")
    with (folder / "test.csv").open("a") as file:
        file.write("the rat,a beast\n")
    with pytest.raises(InputError, match=r"Step 6: .*round:ratings already"):
        begin()
    run_job(begin('"ratings"', '"more"').job)
    assert Item.objects.filter(dataset__name="test").count() == 3
    assert Checkpoint.objects.count() == 1
    with (folder / "pairs.tsv").open("a") as file:
        file.write("rat\tbeast\n")
    with pytest.raises(InputError, match=r"Step 3: .*checkpoint:tuned already"):
        begin('"ratings"', '"more"')


def test_a_deleted_draft_is_made_again(begin):
    run_job(begin().job)
    Round.objects.get().delete()
    run_job(begin().job)
    assert Round.objects.get().name == "ratings"


def test_a_step_that_is_taken_out_and_put_back_is_still_finished(begin):
    run_job(begin().job)
    made = Checkpoint.objects.get().job, Round.objects.get()
    run_job(begin(STUDY[STUDY.index('[[steps]]\ndo = "train"') :], "").job)
    assert run_job(begin().job).status == "succeeded"
    assert run_job(begin('name = "whole"', 'name = "renamed"').job).status == "succeeded"
    assert (Checkpoint.objects.get().job, Round.objects.get()) == made
    assert Job.objects.filter(kind="runs.train").count() == 1


def test_a_namesake_made_elsewhere_does_not_finish_a_step(begin, project, folder):
    run_job(begin().job)
    Round.objects.get().delete()
    create_round(
        project=project, name="ratings", dataset="test", settings={"preset": "quality-1-5"}
    )
    with pytest.raises(InputError, match=r"Step 6: .*round:ratings already"):
        begin()
    delete_checkpoint(checkpoint=Checkpoint.objects.get())
    options = {"model": str(folder / "t5"), "data": ["pairs"], "max_steps": 1}
    other = start_training(
        project=project, generator="seq2seq", options=options, name="tuned", operator=True
    )
    run_job(other.job)
    with pytest.raises(InputError, match=r"Step 3: .*checkpoint:tuned already"):
        begin()


def test_a_system_that_would_be_made_another_way_is_refused_before_any_training(begin):
    run_job(begin().job)
    Round.objects.get().delete()
    with pytest.raises(InputError, match=r"Step 4: .*system:ours already"):
        begin("max_new_tokens = 3", "max_new_tokens = 4")
    delete_checkpoint(checkpoint=Checkpoint.objects.get())
    with pytest.raises(InputError, match=r"Step 4: .*system:ours already"):
        begin("max_steps = 3", "max_steps = 4")


def test_a_round_s_gold_file_is_checked_and_followed_like_any_other(begin, folder):
    screened = ('system = "gold"', 'system = "gold"\nscreening.gold = "gold.csv"')
    with pytest.raises(InputError, match=r"Step 6: .* has no “gold\.csv”"):
        begin(*screened)
    (folder / "gold.csv").write_text(f"{GOLD_HEADER}the cow,a bull,9,,\n")
    with pytest.raises(InputError, match="fluency"):
        run_job(begin(*screened).job)
    moved = folder.rename(folder.with_name("moved"))
    (moved / "gold.csv").write_text(f"{GOLD_HEADER}the cow,a bull,4,,\n")
    run_job(begin(*screened, data=moved).job)
    assert Round.objects.get().gold_items.get().output == "a bull"


def test_a_file_may_be_gzipped_under_its_published_name(begin, folder):
    plain = folder / "test.csv"
    (folder / "test.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    advance_to(begin(), "runs.train")
    assert Item.objects.filter(dataset__name="test").count() == 2


def test_failed_training_resumes_when_the_study_is_run_again(begin, settings, monkeypatch):
    settings.TRAINING_SAVE_SECONDS = 0
    study, pair_loss, steps = begin(), finetuning.pair_loss, iter([1, 1, 0])
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(finetuning, "pair_loss", lambda *batch: 1 / next(steps) * pair_loss(*batch))
        run_job(study.job)
    study.job.refresh_from_db()
    assert study.job.status == "failed"
    assert "Train tuned" in study.job.error
    assert run_job(begin().job).status == "succeeded"
    assert Checkpoint.objects.get().job.log_lines.filter(text="Resumed at step 2 of 3.").exists()
    retry_job(job=study.job)
    with pytest.raises(InputError, match="later run"):
        run_job(study.job)


@pytest.mark.parametrize("deleted", [False, True])
def test_cancelling_stops_the_current_step(begin, deleted):
    study = begin()
    training = advance_to(study, "runs.train")
    cancel_job(job=study.job)
    training.refresh_from_db()
    assert training.status == "cancelled"
    if deleted:
        delete_checkpoint(checkpoint=Checkpoint.objects.get())
    assert run_job(begin().job).status == "succeeded"
    assert (Checkpoint.objects.get().job == training) != deleted


def test_a_running_study_is_joined_and_cannot_be_changed(begin):
    assert begin().job == begin().job
    with pytest.raises(InputError, match="running with other settings"):
        begin("max_steps = 3", "max_steps = 4")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[[steps]]", "[[steps]", "not valid TOML"),
        ('name = "whole"', 'name =\u00a0"whole"', "U+00A0 NO-BREAK SPACE"),
        ('name = "whole"', "name = \u201cwhole\u201d", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ('name = "whole"', 'nmae = "whole"', "nmae: no such setting"),
        ("max_steps = 3", "max_steps = 2020-01-01", "holds a date"),
        ('"ours"', '"a\\u0000"', "NUL"),
        ("columns", "colums", "Step 1: Bad options. colums"),
        ('"test.csv"', '"tset.csv"', "has no “tset.csv”"),
        ('do = "train"', 'do = "trian"', "Step 3: "),
        ("max_steps = 3", "max_steps = 0", "Step 3: Bad options. max_steps"),
        ('data = ["pairs"]', 'data = ["pears"]', "Step 3: “pears” is not a dataset"),
        ('system = "ours"\n', "", "Step 4: system: Field required"),
        ('model = "tuned"', 'model = "tuend"', "Step 4: Name a generator"),
        ('"dist_1"', '"dist_9"', "Step 5: "),
        ('copied.data = ["pairs"]', "copied = 3", "Step 5: "),
        ("reference_system", "referense", "Step 6: The round's settings are not valid"),
        ('"paraphrase-1-4"', '"nothing"', "Step 6: "),
        ('system = "gold"', 'system = "gold"\nsystems = ["our"]', "Step 6: No earlier step makes"),
        ('system = "gold"', 'system = "gold"\nplanned_pairs = [["our", "gold"]]', "planned pair"),
        ('do = "score"', f'{OURS_AGAIN}\n[[steps]]\ndo = "score"', "makes system:ours too"),
    ],
)
def test_a_mistake_in_any_step_is_found_before_the_first_runs(begin, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        begin(old, new)
    assert not Study.objects.exists()
    assert not Job.objects.exists()
