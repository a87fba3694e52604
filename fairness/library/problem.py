"""An estimator's parameters and a call's data, as the frame, task and options that a fit takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.frozen import FrozenEstimator

from fairness.core.errors import InputError
from fairness.data.categories import MISSING, categorize
from fairness.data.directions import by_column
from fairness.data.encoding import read_numbers
from fairness.data.missing import Codes, codes_by_column, without_codes
from fairness.data.outcomes import Labels
from fairness.library.labels import Classes
from fairness.library.layout import Arguments, Layout, Wishes, groups_needed
from fairness.library.measures import name_group
from fairness.library.wrapped import Classifier
from fairness.methods.options import Options, resolve_options
from fairness.model.task import Task, scored_rows

# An estimator's own parameters, with its `method`.
Settings = Mapping[str, Any]

# These say what the data means, and are no options of a fit.
DATA_PARAMETERS = ("favorable", "sensitive", "reference", "categorical", "missing")


@dataclass(frozen=True)
class Problem:
    layout: Layout
    classes: Classes
    frame: pl.DataFrame
    task: Task
    options: Options

    @classmethod
    def of(cls, settings: Settings, given: Arguments, y: Any, *, groups: bool) -> Self:
        """Unless `groups` are needed, they may be absent."""
        classes, labels = Classes.of(y, settings["favorable"], rows=given.rows)
        layout = Layout.of(given, _wishes(settings, given))
        if (groups or settings["reference"] is not None) and not layout.sensitive:
            raise groups_needed()
        options = _options(settings, layout, given, classes)
        frame = layout.frame(given, groups=bool(layout.sensitive), ids=bool(options.lottery_column))
        missing = _missing(settings, layout, given)
        for name, codes in missing.items():
            frame[name] = without_codes(frame[name], codes)
            if name not in layout.categorical:
                frame[name] = _as_numbers_if_all_are(frame[name])
        layout.refuse_numbers_as_text(frame)
        frame[layout.target] = labels.cast(pl.Int8)

        sensitive, reference = layout.sensitive, settings["reference"]
        if not sensitive:
            # A task has groups even if its method never reads them. These change no fold.
            sensitive = (f"{layout.target} as a group",)
            frame[sensitive[0]] = frame[layout.target].fill_null(0)
        lone_input = options.score_column or layout.keys
        task = Task(
            layout.target,
            Labels([1], [0]),
            sensitive,
            layout.features or (() if lone_input is None else (lone_input,)),
            None if reference is None else name_group(reference, sensitive),
            missing=missing,
        )
        return cls(layout, classes, pl.DataFrame(frame), task, options)

    def left_out(self) -> dict[str, int]:
        """The rows that a fit cannot use, by what they lack."""
        columns = (categorize(self.frame.get_column(name)) for name in self.layout.sensitive)
        no_group = np.any([column.codes == MISSING for column in columns], axis=0)
        no_score = ~scored_rows(self.frame, self.options)
        return {"group": int(no_group.sum()), "score": int(no_score.sum())}


def is_prefit(settings: Settings) -> bool:
    return bool(settings.get("prefit")) or isinstance(settings.get("learner"), FrozenEstimator)


def _wraps(settings: Settings) -> bool:
    return not isinstance(settings.get("learner"), str | None)


def _score_column(settings: Settings, given: Arguments) -> object | None:
    """The column that the learner 'score' reads. An X of one column need not name it."""
    if _wraps(settings) or settings.get("learner") != "score":
        return None
    if settings["score_column"] is None and len(given.columns.names) == 1:
        return 0
    column: object = settings["score_column"]
    return column


def reads_features(settings: Settings) -> bool:
    return not _wraps(settings) and settings.get("learner") != "score"


def _wishes(settings: Settings, given: Arguments) -> Wishes:
    score = _score_column(settings, given)
    if settings["categorical"] is not None and not reads_features(settings):
        detail = "`categorical` does not apply to your own classifier or score. Remove it."
        raise InputError("option_not_applicable", detail, "categorical")
    is_all = isinstance(settings["categorical"], str) and settings["categorical"] == "all"
    return Wishes(
        sensitive=_as_list(settings["sensitive"]),
        categorical=None if is_all else _as_list(settings["categorical"]),
        id_column=settings.get("id_column"),
        score_columns=[] if score is None else [score],
        reads_features=reads_features(settings),
        wraps=_wraps(settings),
    )


def _missing(settings: Settings, layout: Layout, given: Arguments) -> dict[str, Codes]:
    if settings["missing"] is None:
        return {}
    if _wraps(settings):
        detail = "`missing` does not apply to your own classifier, which reads X itself. Remove it."
        raise InputError("option_not_applicable", detail, "missing")
    inputs = [*layout.features, *layout.scores.values()]
    names = dict(enumerate(given.columns.names)) | {at: n for n, at in layout.positions.items()}
    found = codes_by_column(
        settings["missing"],
        lambda column: names[given.columns.find(column, "missing")],
        inputs,
        dict.fromkeys(layout.sensitive, "sensitive"),
    )
    return {name: codes for name, codes in found.items() if name in inputs}


def _as_numbers_if_all_are(values: pl.Series) -> pl.Series:
    """A word such as `Exempt` made the column text. Codes such as `007` keep it so."""
    if values.dtype.is_numeric() or values.cast(pl.String).str.contains("^0[0-9]").any():
        return values
    numbers, faulty = read_numbers(values)
    return values if faulty.any() else pl.Series(numbers, nan_to_null=True)


def _as_list(columns: Any) -> list[object]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str) or not hasattr(columns, "__iter__") else [*columns]


def _options(settings: Settings, layout: Layout, given: Arguments, classes: Classes) -> Options:
    spec = {name: value for name, value in settings.items() if name not in DATA_PARAMETERS}
    spec["id_column"] = layout.ids if settings.get("ties") == "lottery" else None
    if (column := _score_column(settings, given)) is not None:
        spec["score_column"] = layout.scores[column]
    tuning = spec.get("learner_options")
    if isinstance(tuning, Mapping) and isinstance(signs := tuning.get("monotone"), Mapping):
        signs = _by_model_name(signs, layout, given, "learner_options.monotone")
        spec["learner_options"] = {**tuning, "monotone": signs}
    if isinstance(directions := spec.get("directions"), Mapping):
        spec["directions"] = _by_model_name(directions, layout, given, "directions")
    if not _wraps(settings):
        return resolve_options(spec | {"prefit": spec.get("prefit") or None})
    learner = Classifier(settings["learner"], classes, given.source, prefit=is_prefit(settings))
    return resolve_options(spec | {"learner": learner, "prefit": None})


def _by_model_name(
    ways: Mapping[object, Any], layout: Layout, given: Arguments, field: str
) -> dict[str, Any]:
    """`ways`, whose keys are names or positions in X, under the names that the model knows."""
    names = dict(enumerate(given.columns.names)) | {at: n for n, at in layout.positions.items()}
    return by_column(ways, lambda column: names[given.columns.find(column, field)], field)
