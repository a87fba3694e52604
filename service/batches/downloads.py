"""A batch's file as an HTTP answer, for the API and the console alike."""

from pathlib import PurePath
from typing import Literal

from starlette.responses import FileResponse, Response

from service.batches.catalog import open_batch
from service.batches.files import read_batch
from service.storage.store import Store
from service.web.downloads import attachment, csv_download

PARQUET = "application/vnd.apache.parquet"

Format = Literal["csv", "parquet"]


def download_batch(store: Store, batch_id: str, file_format: Format) -> Response:
    batch, path = open_batch(store, batch_id)
    mark = "-voided" if batch.voided else "-trial" if batch.trial else ""
    name = f"{PurePath(batch.dataset.name).stem}-decisions{mark}.{file_format}"
    if file_format == "parquet":
        return FileResponse(path, media_type=PARQUET, headers=attachment(name))
    return csv_download(store, read_batch(path), name)
