from generation.runs.trials import start_trial
from tests.jobs.inline import run_job


def test_a_word_is_written_about_and_a_sentence_is_only_weighed(project, train):
    options = {"model": train("nominal", "method", max_steps=1).reference, "max_new_tokens": 4}

    def tried(text):
        job = start_trial(project=project, generator=None, options=options, text=text, columns={})
        return run_job(job).result

    assert len(tried("月亮")["outputs"]) == 12
    sentence = tried("月亮像小船。")
    assert (sentence["outputs"], len(sentence["input"]["weights"])) == ([], 6)
