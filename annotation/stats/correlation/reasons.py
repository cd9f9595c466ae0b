"""Why a correlation, its interval or a test may be undefined."""

from metaphorum.wording import gettext_noop

FEW_OUTPUTS = gettext_noop("Fewer than 3 outputs have both a score and a rating.")
FEW_SYSTEMS = gettext_noop("Fewer than 3 systems have both a score and a rating.")
ONE_SCORE = gettext_noop("The metric gives them all the same score.")
ONE_RATING = gettext_noop("They all have the same rating.")
CORPUS_LEVEL = gettext_noop("The metric scores whole systems, not outputs.")
NO_ITEM_INTERVAL = gettext_noop("An interval needs 5 items and a correlation short of perfect.")
NO_DOCUMENT_INTERVAL = gettext_noop(
    "An interval needs 5 documents and a correlation short of perfect."
)
FEW_DOCUMENTS = gettext_noop("Comparing or combining metrics needs 5 documents.")
NO_SYSTEM_INTERVAL = gettext_noop("An interval needs 5 systems and a correlation short of perfect.")
NO_TEST = gettext_noop("The test needs 5 items, and a difference that varies between them.")
NO_WILLIAMS = gettext_noop("Williams's test needs 4 outputs and metrics that differ.")
FEW_METRICS = gettext_noop("A combination needs 2 metrics whose scores vary between items.")
FEW_ITEMS = gettext_noop("A combination needs 20 items with scores and ratings.")
