"""A selection's offers and waitlist as a CSV answer, for the API and the console alike."""

from pathlib import PurePath

import polars as pl
from starlette.responses import Response

from service.selections.catalog import open_selection
from service.storage.store import Store
from service.web.downloads import csv_download

_EXPLANATION = pl.Struct({"warnings": pl.List(pl.Struct({"message": pl.String}))})


def download_selection(store: Store, selection_id: str) -> Response:
    summary, ranking = open_selection(store, selection_id)
    status = pl.col("status").replace("offered", "selected")
    programme = ["programme"] if summary.per else []
    warnings = pl.col("explanation").str.json_decode(_EXPLANATION).struct.field("warnings")
    warning = (
        warnings.list.eval(pl.element().struct.field("message")).list.join(" ").alias("warning")
    )
    rows = ranking.select(
        *programme, "applicant_id", status.alias("status"), "place", "score", "decision_id", warning
    )
    if any(each.code == "seats_free" for each in summary.warnings):
        seats = sum(summary.seats.values()) if isinstance(summary.seats, dict) else summary.seats
        rows = rows.with_columns(seats_free=max(0, seats - summary.filled))
    mark = "-voided" if summary.voided else "-trial" if summary.trial else ""
    return csv_download(store, [rows], f"{PurePath(summary.dataset.name).stem}-seats{mark}.csv")
