"""The places that hold applicants' data. Searches, erasures, restores and retention walk them."""

from service.applicants.places.audits import AuditPairs
from service.applicants.places.batches import BatchFiles
from service.applicants.places.datasets import Datasets
from service.applicants.places.jobs import JobErrors
from service.applicants.places.log import Log
from service.applicants.places.place import Place
from service.storage.store import Store

# The log comes last, since it leads to rows of batch files.
_PLACES = (Datasets, BatchFiles, AuditPairs, JobErrors, Log)


def places(store: Store) -> list[Place]:
    return [place(store) for place in _PLACES]
