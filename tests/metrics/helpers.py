from generation.metrics.catalogue import make_plan
from generation.metrics.engine import run_plan
from generation.metrics.results import Row

PAIRS = [
    ("The news hit him hard.", "The news struck him like a hammer."),
    ("She devoured the book, didn't she?", "She read the book quickly."),
    ("Prices climbed", "prices rose sharply last year ."),
]
CHINESE = ("月亮像一个玉盘。", "月亮像一面镜子。")


def score_rows(rows, metrics, options=None, *, language="auto", detokenise=False):
    """Options are by family, and name models and files by path or hub name."""
    return run_plan(make_plan(metrics, options, language, detokenise), rows)


def rows_for(pairs):
    """Each pair is an output and its reference."""
    return [Row(str(n), "a", 1, output, "", other) for n, (output, other) in enumerate(pairs)]


def scores(metric, pairs, **options):
    family = {"rouge": "rouge", "abstractness": "abstractness"}.get(metric.split("_")[0], metric)
    pairs = [(pair, "") if isinstance(pair, str) else pair for pair in pairs]
    return score_rows(rows_for(pairs), [metric], {family: options}).columns[metric]
