from datetime import timedelta

from sqlalchemy import select

from service.decisions.entries import append
from service.kit.ids import new_ids, now
from service.kit.settings import Settings
from service.runtime.housekeeping import keep_house
from service.runtime.opening import open_store
from service.storage.records import DecisionCountRecord, DecisionRecord, SelectionRecord

ENTRY = {"model": "m", "version": 1, "created_by": "test", "inputs": "{}", "decision": "1"}
ENTRY |= {"favorable": True, "score": 0.5, "score_bin": 5, "sensitive": None}


def log_two(session, source, age):
    moment = now() - age
    origin, *ids = new_ids(3, moment)
    occasion = {"created_at": moment, "source": source, "origin": origin}
    append(session.connection(), [ENTRY | occasion | {"id": each} for each in ids])
    return origin


def test_a_workspace_that_vanishes_during_the_sweep_does_not_stop_retention(tmp_path):
    store = open_store(Settings(data_dir=tmp_path, retention_days=1))
    (store.volume.scratch / "listed").symlink_to(tmp_path / "gone")
    with store.database.writing() as session:
        log_two(session, "batch", timedelta(days=2))
    keep_house(store)
    with store.database.reading() as session:
        assert session.scalars(select(DecisionRecord.id)).all() == []


def test_only_the_decisions_of_a_selection_that_crashed_are_discarded(database, tmp_path):
    store = open_store(Settings(data_dir=tmp_path, database_url=database()))
    with store.database.writing() as session:
        finished = log_two(session, "selection", timedelta(days=3))
        session.add(SelectionRecord(id=finished, created_by="test", model="m", result={}))
        batch = log_two(session, "batch", timedelta(days=2))
        log_two(session, "selection", timedelta(days=1))
        in_progress = log_two(session, "selection", timedelta(minutes=1))
    keep_house(store)
    with store.database.reading() as session:
        assert set(session.scalars(select(DecisionRecord.origin))) == {finished, batch, in_progress}
        assert sum(session.scalars(select(DecisionCountRecord.rows))) == 6
