"""A model's wording of reasons. Each is kept, since a notice uses that of its decision's day."""

from datetime import datetime

from sqlalchemy import select

from fairness.core.errors import InputError, quote
from fairness.core.values import find_column, identity
from fairness.model import Model
from fairness.serving.principal import Reasoner
from service.access.activity import record_activity
from service.decisions.catalog import require_log
from service.models.catalog import get_card, load_version, version_numbers
from service.notices.schemas import Phrase, Wording
from service.storage.records import WordingRecord
from service.storage.store import Store


def get_wording(store: Store, name: str, at: datetime | None = None) -> Wording:
    query = select(WordingRecord.wording).where(WordingRecord.model == name)
    if at is not None:
        query = query.where(WordingRecord.created_at <= at)
    with store.database.reading() as session:
        require_log(session, name)
        latest = query.order_by(WordingRecord.created_at.desc()).limit(1)
        return Wording.model_validate(session.scalar(latest) or {})


def reasoner_at(store: Store, name: str, model: Model, at: datetime) -> Reasoner:
    phrases = get_wording(store, name, at).root
    return Reasoner(model, {feature: (own.code, own.text) for feature, own in phrases.items()})


def nameable(store: Store, name: str) -> list[str]:
    """What a notice of any stored version can name, with the live version's first."""
    model = load_version(store, name, None)[1]
    names = [*model.inputs, *(model.sensitive if model.uses_sensitive_at_decision else ())]
    for version in version_numbers(store, name):
        names += get_card(store, name, version).spec.get("features") or ()
    return [*{identity(each): each for each in names}.values()]


def set_wording(store: Store, name: str, wording: Wording, actor: str) -> Wording:
    # The wording that holds can be sent back, even if a version has been deleted since.
    known = {
        identity(each): each for each in [*get_wording(store, name).root, *nameable(store, name)]
    }
    phrases: dict[str, Phrase] = {}
    texts: dict[str, str] = {}
    for given, phrase in wording.root.items():
        if (feature := find_column(given, [*known.values()])) in phrases:
            raise InputError("column_reused", f"{quote(feature)} is worded twice. Word it once.")
        if texts.setdefault(phrase.code, phrase.text) != phrase.text:
            detail = f"The code {quote(phrase.code)} has two texts. Give it one, or use two codes."
            raise InputError("code_reused", detail)
        phrases[feature] = phrase
    kept = Wording(phrases)
    with store.database.writing() as session:
        session.add(WordingRecord(model=name, wording=kept.model_dump(), created_by=actor))
        record_activity(session, actor, "reasons.worded", name)
    return kept
