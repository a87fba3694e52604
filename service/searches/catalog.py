"""Keeping and finding searches."""

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.kit.paging import Page, Paging, paginate
from service.searches.schemas import Search, SearchSummary
from service.storage.records import SearchRecord
from service.storage.store import Store, require

_SEARCH = TypeAdapter(Search)


def add_search(session: Session, search: Search) -> None:
    own = {name: getattr(search, name) for name in ("id", "created_at", "created_by")}
    session.add(SearchRecord(**own, result=_SEARCH.dump_python(search, mode="json")))


def get_search(store: Store, search_id: str) -> Search:
    with store.database.reading() as session:
        return _SEARCH.validate_python(require(session, SearchRecord, search_id, "search").result)


def list_searches(store: Store, paging: Paging) -> Page[SearchSummary]:
    with store.database.reading() as session:
        query = select(SearchRecord)
        return paginate(session, query, SearchRecord.id, paging, SearchSummary.from_record)


def searches_about(store: Store, incumbent_name: str, search_id: str | None) -> list[Search]:
    """The searches against this incumbent, and the one with this id, newest first."""
    query = select(SearchRecord).order_by(SearchRecord.id.desc()).execution_options(yield_per=20)
    with store.database.reading() as session:
        # Read here, because PostgreSQL cannot look into JSON that holds a NUL.
        return [
            _SEARCH.validate_python(each.result)
            for each in session.scalars(query)
            if each.id == search_id or each.result["incumbent_name"] == incumbent_name
        ]
