"""The form of a search: a fit's questions about the file, and the incumbent."""

from contextlib import suppress
from typing import Any

from fairness.core.values import identity
from service.console.controls import besides, controls, request_from
from service.console.fit_form import BY_HAND, FitForm
from service.console.forms import Form
from service.console.pools import fill_pools, read_pools
from service.console.vocabulary import Choice
from service.kit.errors import NotFoundError
from service.models.catalog import get_card, model_names
from service.searches.schemas import Incumbent, SearchRequest
from service.storage.store import Store
from service.tables import Column

_INCUMBENT = controls(Incumbent, "incumbent.")


class SearchForm(FitForm):
    def __init__(self, store: Store, dataset_id: str, form: Form) -> None:
        self._store = store
        super().__init__(store, dataset_id, form)
        self.models = [Choice(name, name) for name in model_names(store)]
        self.incumbent, self.options = _INCUMBENT, controls(SearchRequest)

    @property
    def features(self) -> list[Column]:
        taken = self.columns.names(
            "incumbent.score_column", "trained_on.column", "group_probabilities"
        )
        return [column for column in super().features if column.name not in taken]

    def _read_columns(self) -> None:
        """By default, candidates learn from an incumbent model's own inputs."""
        super()._read_columns()
        version = self._form.trimmed("incumbent.version") or ""
        with suppress(NotFoundError):
            number = int(version) if version.isdecimal() and not version[9:] else None
            spec = get_card(self._store, self._form.text("incumbent.model") or "", number).spec
            if not spec.get("score_column"):
                inputs = set(map(identity, spec["features"]))
                others = (c.name for c in self.columns.all if identity(c.name) not in inputs)
                self.left_out = dict.fromkeys(others, "The incumbent does not read it.")

    def request(self) -> SearchRequest:
        if not self._form.flag("incumbent.model"):
            self._form.required("incumbent.score_column", "a model, or the column of its scores")
            self._form.required("incumbent.higher_is_favorable", "which scores are the good ones")
        pool = read_pools(self._form, dict(self.columns.poolable()))
        return request_from(self._form, SearchRequest, pool=pool, **self._training_data())

    def fill(self, request: dict[str, Any]) -> None:
        request = fill_pools(self._form, request)
        self.columns.fill(besides(SearchRequest, (*BY_HAND, "pool")), request)
        self._fill_training_data(request)
