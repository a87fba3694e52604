"""What each release stored must open whole in this version, and decide as it did."""

import io
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from tests.support.in_process import Service
from tests.support.server import Api, ok
from tests.system.releases.record import KEY

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def assert_holds(now, then, where):
    """A later version may add fields, and another machine may differ in the last bit."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{where}[{index}]")
    else:
        assert now == (pytest.approx(then, rel=1e-12) if isinstance(then, float) else then), where


def assert_reports_show(api, path, audit):
    """Both reports give the figures that the release answered with."""
    page = api.get(f"{path}/report").text
    content = api.get(f"{path}/report", params={"format": "xlsx"}).content
    sheet = openpyxl.load_workbook(io.BytesIO(content))["Groups"]
    rows = [[round(c, 9) for c in row if isinstance(c, int | float)] for row in sheet.values]
    for group in (group for table in audit["tables"] for group in table["groups"]):
        figures = [group[name] for name in ("rows", "favorable", "rate", "impact_ratio")]
        assert any({round(f, 9) for f in figures if f is not None} <= {*row} for row in rows), group
        assert f"{group['rate']:.1%}" in page


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
@pytest.mark.parametrize("source", ["data directory", "backup", "backup on PostgreSQL"])
def test_a_release_opens_whole(request, tmp_path, archive, source):
    shutil.unpack_archive(archive, tmp_path)
    url = request.getfixturevalue("postgres").new_database() if "PostgreSQL" in source else None
    expected = json.loads((tmp_path / "expected.json").read_text())
    server = Service(tmp_path, database_url=url)
    if source != "data directory":
        shutil.rmtree(server.data_dir)
        server.cli("restore", tmp_path / "backup.zip").check_returncode()

    with server:
        api = Api(server.url, KEY)
        for path, answer in expected["answers"].items():
            now = ok(api.get(path))
            if url and path.startswith("/v1/erasures/"):  # a receipt speaks of today's database
                now["remaining"] = [each for each in now["remaining"] if each["code"] != "vacuum"]
            assert_holds(now, answer, path)
            if path.startswith("/v1/audits/"):
                assert_reports_show(api, path, answer)
            if path.startswith("/v1/batches/"):
                assert len(api.get(f"{path}/decisions").text.splitlines()) == 1 + answer["decided"]
        for name, predictions in expected["predictions"].items():
            logged = [prediction.pop("decision_id") for prediction in predictions]
            assert_holds(api.predict(name, **expected["request"], explain=True), predictions, name)
            assert_holds(ok(api.get(f"/v1/decisions/{logged[0]}")), predictions[0], name)
            assert "Made by" in api.get(f"/v1/models/{name}/versions/1/report").text
        assert api.fit(name="logistic", **expected["task"])["version"] == 3
        assert ok(api.run_job("/v1/models/logistic/versions/3/backtests"))["compared"]
        assert not ok(api.get("/v1/models/logistic/versions/3/changes"))["breaks_callers"]
