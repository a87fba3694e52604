"""The form of an import, and the request that it makes."""

import csv
import io
from typing import Any

from service.console.columns import MEANINGS, Columns
from service.console.controls import besides, controls, read
from service.console.fit_form import named
from service.console.forms import Form, control_at, given
from service.console.missing import fill_missing, read_missing
from service.datasets.catalog import open_dataset
from service.imports.schemas import CUT_OPTIONS, ImportRequest
from service.kit.schemas import label_text
from service.storage.store import Store

# Their order matters, so each list is typed, as a row of CSV.
_TYPED = ("features", "categories")


class ImportForm:
    def __init__(self, store: Store, dataset_id: str, form: Form) -> None:
        self.dataset, _ = open_dataset(store, dataset_id)
        self.columns = Columns(self.dataset, form)
        self.has = controls(ImportRequest)
        self.cut_options = [self.has[name] for name in CUT_OPTIONS if name != "selection_rate"]
        self._form = form

    def request(self) -> ImportRequest:
        form, columns = self._form, self.columns
        form.required("higher_is_favorable", "which of the model's outputs are favorable")
        form.required("sensitive", "at least one column that holds the groups")
        categories = {c.name: self._list(control_at("categories", c.name)) for c in columns.all}
        own: dict[str, Any] = {
            "dataset_id": self.dataset.id,
            "features": self._list("features"),
            "categories": given(categories),
            "missing": read_missing(
                form, [c for c in columns.all if not form.holds("sensitive", c.name)]
            ),
            "reference": self.has["reference"].read(form, columns.names("sensitive")),
        }
        own |= columns.outcomes("target")
        return named(ImportRequest, form, read(besides(ImportRequest, own), form) | given(own))

    def fill(self, request: dict[str, Any]) -> None:
        by_hand = (*MEANINGS, *_TYPED, "missing", "dataset_id")
        self.columns.fill(besides(ImportRequest, by_hand), request)
        fill_missing(self._form, request)
        self.columns.fill_outcomes(request, "target")
        categories = request.get("categories") or {}
        lists = {control_at("categories", column): own for column, own in categories.items()}
        for control, values in (lists | {"features": request.get("features", [])}).items():
            csv.writer(row := io.StringIO()).writerow(map(label_text, values))
            self._form.extend([(control, row.getvalue().strip())])

    def _list(self, control: str) -> list[str]:
        text = " ".join((self._form.text(control) or "").splitlines())
        return next(csv.reader([text], skipinitialspace=True))
