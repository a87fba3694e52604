from pydantic import BaseModel, Field

from fairness.core.settings import option
from service.kit.schemas import Created, Request, example
from service.tables import Column


class Dataset(Created):
    name: str
    rows: int
    sha256: str = Field(
        description="Of the upload or, after an erasure, of the table that is left."
    )
    upload_sha256: str = Field(description="Of the file as it was uploaded.")
    erased_rows: int = Field(description="How many rows erasures have taken out.")
    notes: list[str] = Field(description="What reading skipped or merged.")
    columns: list[Column]

    def reference(self) -> "DatasetReference":
        return DatasetReference(id=self.id, name=self.name, sha256=self.sha256, rows=self.rows)


class DatasetReference(BaseModel):
    """What a result keeps of the dataset that it came from, which it outlives."""

    id: str
    name: str
    sha256: str
    rows: int


class EstimateColumns(Request):
    surname: str = option("Surname", "The column of last names.", ..., column=True)
    area: str = option(
        "Area", "The column of ZIP codes, or the table's other areas.", ..., column=True
    )


class EstimateRequest(EstimateColumns):
    model_config = example(surname="last_name", area="zip", surname_table="…", area_table="…")

    surname_table: str = option("Surname table", "The id of a dataset of races by surname.", ...)
    area_table: str = option("Area table", "The id of a dataset of people by area and race.", ...)
