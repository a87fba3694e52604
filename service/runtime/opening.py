"""Opening a store, which brings its volume, database and queue up to this version."""

from service.jobs import durable
from service.kit.settings import Settings
from service.storage.migrate import upgrade
from service.storage.store import Store


def open_store(settings: Settings) -> Store:
    store = Store(settings)
    store.volume.create()
    with store.volume.lock("migration"):
        upgrade(store.database)
        durable.migrate(store.database)
        store.ledger.begin()
    return store
