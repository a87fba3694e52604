from pydantic import BaseModel, Field

from service.kit.schemas import Created
from service.tables import Column


class Dataset(Created):
    name: str
    rows: int
    sha256: str = Field(description="Of the file as it was uploaded.")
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
