"""What differs between two versions of a model."""

from fairness.workflows.changes import Differences, differences
from service.models.catalog import live_version, load_version
from service.models.schemas import Changes, ModelCard, Shift
from service.storage.store import Store

# The models themselves tell of these.
_NO_SETTINGS = ("target", "favorable", "sensitive", "features", "categorical")
_FIGURES = ("cvs", "impact_ratio", "opportunity_gap", "selection_rate", "accuracy", "auc")


def get_changes(store: Store, name: str, version: int, against: int | None = None) -> Changes:
    card, model = load_version(store, name, version)
    if (against := against or live_version(store, name)) is None:
        return Changes(**vars(Differences([], [], [], [])), model=name, version=version)
    old_card, old = load_version(store, name, against)
    found = differences(old, model)
    was, now = settings_of(old_card), settings_of(card)
    before, after = figures_of(old_card), figures_of(card)
    return Changes(
        **vars(found),
        model=name,
        version=version,
        against=against,
        breaks_callers=bool(found.breaking),
        settings=[
            Shift(key, was.get(key), now.get(key))
            for key in was | now
            if was.get(key) != now.get(key)
        ],
        figures=[Shift(key, before[key], after[key]) for key in _FIGURES],
        figures_comparable=_measured_on(old_card) == _measured_on(card)
        and old_card.is_held_out == card.is_held_out
        and not found.outcome
        and all(each.code.endswith("needed") for each in found.groups),
    )


def settings_of(card: ModelCard) -> dict[str, object]:
    own = {"attribute_use": card.attribute_use, "dataset": card.dataset.name}
    own |= {"model_file": card.imported.sha256} if card.imported else {}
    stated = {key: value for key, value in card.spec.items() if value not in ([], {})}
    return {key: value for key, value in stated.items() if key not in _NO_SETTINGS} | own


def figures_of(card: ModelCard) -> dict[str, object]:
    figures = vars(card.figures) | {"auc": card.ranking and card.ranking.auc}
    return {key: figures[key] for key in _FIGURES}


def _measured_on(card: ModelCard) -> object:
    return card.dataset.sha256, card.figures.rows, card.reference
