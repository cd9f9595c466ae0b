"""Statements on model judges, whose verdicts are in no other statement's figures."""

from annotation.bundles.writeup.account import Account, counted, joined, listed, sentence
from annotation.reports.cells import decimal
from annotation.reports.sections.judge_findings import checked
from annotation.stats.estimate import Json


def _judges(account: Account) -> dict[str, Json]:
    return dict(account.report.get("judges", {}))


def judges(account: Account) -> str:
    said = [
        sentence(
            f"The model judge {name}",
            not own["imported"] and own["recipe"].get("model") and f" ({own['recipe']['model']})",
            ", which was run elsewhere," if own["imported"] else "",
            f" gave verdicts on {counted(own['items'], 'item')}",
            own["faults"] and f"; {counted(sum(own['faults'].values()), 'answer')} of its own",
            own["faults"] and " could not be used",
        )
        for name, own in _judges(account).items()
    ]
    return joined(*said, said and "No verdict enters a human figure.")


def agreement(account: Account) -> str:
    said = []
    for criterion in checked(account.report):
        for name, entry in criterion.judges.items():
            judge, people = (entry["agreement"][s]["alpha"]["value"] for s in ("judge", "people"))
            if judge is not None:
                said.append(
                    sentence(
                        f"On {criterion.name}, α between {name} and an annotator was ",
                        decimal(judge),
                        people is not None and f", against {decimal(people)} among annotators",
                    )
                )
    return joined(*said)


def alt_test(account: Account) -> str:
    return joined(
        *(
            f"The judge {name} {'passed' if test['passes'] else 'failed'} the alternative "
            f"annotator test (Calderon et al. 2025; ε = {test['epsilon']:g}, all criteria "
            f"together, {counted(test['annotators'], 'annotator')}), with a winning rate of "
            f"{decimal(test['winning_rate'])} and an advantage probability of "
            f"{decimal(test['advantage_probability'])}."
            for name, own in _judges(account).items()
            if (test := own["alt_test"]) and test["winning_rate"] is not None
        )
    )


def corrections(account: Account) -> str:
    names = [
        criterion.name
        for criterion in checked(account.report)
        if any("saved" in entry for entry in criterion.judges.values())
    ]
    if not names:
        return ""
    is_random = all(own["random_sample"] for own in _judges(account).values())
    return sentence(
        f"For {listed(names)} we also give estimates that add the verdicts on unrated items by ",
        "prediction-powered inference (PPI++); they need the rated items to be a random sample, ",
        "which they were" if is_random else "which is not known",
    )
