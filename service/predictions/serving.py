"""The versions that this process holds in memory, ready to decide."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property, partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from fairness.data.groups import describe
from fairness.model import Model
from service.decisions.entries import EntryMaker
from service.kit.settings import Settings
from service.models.catalog import open_version
from service.models.policy import may_decide
from service.predictions.lanes import Pace
from service.storage.recent import Recent
from service.storage.records import ModelRecord, VersionRecord
from service.storage.store import Store

_MOST_LOADED = 64


@dataclass(frozen=True)
class Served:
    version: int
    model: Model
    entries: EntryMaker
    pace: Pace = field(default_factory=Pace)

    @cached_property
    def group_names(self) -> dict[int | None, str]:
        groups = self.model.groups
        return {None: ""} | {code: describe(groups.named(code)) for code in range(len(groups))}


@dataclass(frozen=True)
class _Catalog:
    live: dict[str, int]
    versions: frozenset[tuple[str, int]]
    deciding: frozenset[tuple[str, int]]  # those that may make real decisions
    review_shares: dict[str, float | None]

    def find(self, name: str, version: int | None, trial: bool) -> tuple[str, int] | None:
        key = (name, version or self.live.get(name, 0))
        return key if key in (self.versions if trial else self.deciding) else None


def _read_catalog(settings: Settings, session: Session) -> _Catalog:
    query = select(
        VersionRecord.name, VersionRecord.version, ModelRecord.live_version, VersionRecord.approved
    )
    rows = session.execute(query.join(ModelRecord)).all()
    shares = session.execute(select(ModelRecord.name, ModelRecord.review_share)).all()
    return _Catalog(
        review_shares=dict(shares),
        live={name: version for name, version, live, _ in rows if version == live},
        versions=frozenset((name, version) for name, version, *_ in rows),
        deciding=frozenset(
            (name, version)
            for name, version, live, approved in rows
            if may_decide(settings, approved=approved, live=version == live)
        ),
    )


class ServedModels:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalog = Recent(store.database, partial(_read_catalog, store.settings))
        self._loaded: dict[tuple[str, int], Served] = {}
        self._loading = asyncio.Lock()

    async def get(self, name: str, version: int | None = None, *, trial: bool = False) -> Served:
        """A version, by default the live one. Versions never change, so each is loaded once."""
        key = (await self._catalog.get()).find(name, version, trial)
        if key is not None and key in self._loaded:
            return self._loaded[key]
        async with self._loading:
            key = (await self._catalog.get(max_age=0)).find(name, version, trial)
            if key is not None and key in self._loaded:
                return self._loaded[key]
            return await self._load(name, version, trial)

    def review_share(self, name: str) -> float | None:
        """As the latest `get` found it."""
        return self._catalog.latest.review_shares.get(name)

    async def _load(self, name: str, version: int | None, trial: bool) -> Served:
        card, model = await asyncio.to_thread(open_version, self._store, name, version, trial=trial)
        served = Served(card.version, model, EntryMaker(name, card.version, model))
        self._loaded[name, card.version] = served
        if len(self._loaded) > _MOST_LOADED:
            del self._loaded[next(iter(self._loaded))]
        return served
