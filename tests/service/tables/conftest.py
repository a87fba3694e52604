import itertools

import pytest

from fairness.core.errors import InputError
from service.kit.settings import Limits
from service.tables import Profile, ReadOptions, Table, ingest
from service.tables.formats import delimited, json_lines


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Ingest text or bytes, and open the table from its profile as the database would keep it."""
    root, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def read(content, *, name="upload", limits=None, **options):
        folder = root / f"[{next(numbers)}]*"
        folder.mkdir()
        source, stored = folder / "source", folder / "stored"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            profile = ingest(
                source,
                stored,
                name=name,
                options=ReadOptions(**options),
                limits=Limits(**(limits or {})),
            )
        except InputError:
            assert list(folder.iterdir()) == [source]
            raise
        assert sorted(folder.iterdir()) == [source, stored]
        return Table(stored, Profile.model_validate_json(profile.model_dump_json()))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred rows span many blocks, row groups and slices."""
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 200)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS_PER_COLUMN", 1)
    monkeypatch.setattr(json_lines, "_BLOCK_CHARACTERS", 200)
    monkeypatch.setattr("service.tables.cells._SLICE_ROWS", 100)
