"""The registry of jobs. A task takes an attempt, and calls `succeed` as it stores its result."""

import pkgutil
from typing import TYPE_CHECKING, Literal, NamedTuple

from fairness.core.errors import InputError
from service.kit.libraries import is_out_of_memory, missing_library
from service.kit.logs import log
from service.storage.database import STORAGE_FAULTS

if TYPE_CHECKING:
    from service.jobs.attempts import Attempt


class Kind(NamedTuple):
    task: str  # by name, so that a job's process imports only what it needs
    form: str  # the console's page that starts such a job
    crash: InputError | None = None  # what to say if its input can crash a native library
    makes: Literal["version", "batch", "file"] | None = None  # a result that can be deleted
    log_form: str | None = None  # in place of `form`, for a job on a model's log
    error_page: tuple[str, str] | None = None  # an error's code, and the page that details it
    if_stopped: str = "Nothing was stored."  # of a job that had begun


KINDS = {
    "erasure": Kind("service.applicants.erasing:run_erasure", "/erasures"),
    "fit": Kind("service.models.fitting:run_fit", "/fits/new/{dataset_id}", makes="version"),
    "import": Kind(
        "service.imports.importing:run_import",
        "/imports/new/{dataset_id}",
        InputError(
            "invalid_model",
            "The file crashed the library that reads it, so it is damaged. Export it again.",
            "file",
        ),
        makes="version",
    ),
    "recalibration": Kind(
        "service.models.recalibration:run_recalibration",
        "/models/{model}/recalibrations/new/{dataset_id}",
        makes="version",
    ),
    "comparison": Kind(
        "service.comparisons.comparing:run_comparison", "/comparisons/new/{dataset_id}"
    ),
    "search": Kind("service.searches.searching:run_search", "/searches/new/{dataset_id}"),
    "adoption": Kind("service.searches.adopting:run_adoption", "/searches", makes="version"),
    "outcomes": Kind(
        "service.outcomes.attaching:run_outcome_file",
        "/models/{model}/outcomes/{dataset_id}",
        error_page=("unmatched_rows", "/outcome-files/{id}"),
        if_stopped="Some rows may have been attached. To attach them again does no harm.",
    ),
    "batch": Kind(
        "service.batches.scoring:run_batch",
        "/models/{model}/batches/new/{dataset_id}",
        makes="batch",
    ),
    "estimate": Kind(
        "service.datasets.estimates:run_estimate", "/estimates/new/{dataset_id}", makes="file"
    ),
    "audit": Kind(
        "service.audits.jobs:run_audit_job",
        "/audits/new/{dataset_id}",
        log_form="/models/{model}/audit",
    ),
    "backtest": Kind(
        "service.validation.backtests:run_backtest",
        "/models/{model}/backtests/new/{dataset_id}",
        log_form="/models/{model}/backtest",
    ),
}


def run_task(attempt: "Attempt") -> None:
    """End the job, unless storage fails: the worker then tries it again."""
    try:
        pkgutil.resolve_name(KINDS[attempt.job.kind].task)(attempt)
    except InputError as error:
        attempt.fail(error)
    except Exception as error:
        if cause := missing_library(error):
            attempt.fail(cause)
        elif is_out_of_memory(error):
            detail = "The job ran out of memory. Use fewer rows or features, or a larger machine."
            attempt.fail(InputError("out_of_memory", detail))
        elif isinstance(error, STORAGE_FAULTS):
            raise
        else:
            log.error("job failed", error=error, job=attempt.job.id)
            detail = "Evenhand met a fault of its own. The worker's log has it under this job's id."
            attempt.fail(InputError("internal_error", detail))
