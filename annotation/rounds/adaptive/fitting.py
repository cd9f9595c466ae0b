"""Estimating annotators' confusion matrices from the votes bought so far."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from annotation.protocol.adaptive import Weights
from annotation.stats.label_models import CautiousDawidSkene, Votes


def is_refit_due(answers: int, at_last_fit: int) -> bool:
    """At every tenth more, so all of a round's fits cost about eleven times its last."""
    return answers >= max(50, 1.1 * at_last_fit)


def fit_weights(votes: Sequence[tuple[Hashable, Hashable, int]], labels: int) -> Weights:
    """Dawid and Skene's model, from votes of a unit, an annotator and a label."""
    units, annotators, given = (np.array(column) for column in zip(*votes, strict=True))
    (unit, unit_names), (annotator, people) = pd.factorize(units), pd.factorize(annotators)
    model = CautiousDawidSkene(Votes(unit, annotator, given, len(unit_names), len(people), labels))
    confusions = dict(zip(people.tolist(), model.confusions.tolist(), strict=True))
    return Weights(model.prevalence.tolist(), confusions)
