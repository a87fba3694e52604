"""The Excel reports, as a spreadsheet program that did not write them reads them."""

import shutil
import subprocess

import fastexcel
import openpyxl
import pytest

from service.audits.auditing import run_audit
from service.audits.reports import render_report
from service.audits.schemas import AuditOptions, Source
from service.kit.settings import Limits
from tests.support.treatment import DECIDED, SHARES, estimated_log, lending_log

SOFFICE = shutil.which("soffice")


def cells(sheet):
    return [cell for row in sheet for cell in row if cell not in (None, "")]


@pytest.mark.skipif(not SOFFICE, reason="LibreOffice is not installed")
def test_libreoffice_reads_the_same_figures(tmp_path):
    log = lending_log(300, penalty=1)
    log = log.with_columns(race="=1+" + log["race"], policy=(log["merit"] > 0).cast(int))
    usual = {"sensitive": "race", "controls": ["score", "product"]}
    asked = {
        "decisions": (log, usual | DECIDED | {"id_column": "id", "recommended": "policy"}),
        "amounts": (log, usual | {"amount": "fee"}),
        "estimated": (estimated_log(2000)[0], DECIDED | {"group_probabilities": SHARES}),
    }
    audits, source = {}, Source(kind="file", name="log.csv", rows=300)
    for name, (rows, options) in asked.items():
        audits[name] = run_audit(rows, AuditOptions(**options), source, Limits(), "local")
        (tmp_path / f"{name}.xlsx").write_bytes(render_report(audits[name], "xlsx"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [SOFFICE, profile, "--headless", "--convert-to", "xlsx", "--outdir", "read"]
    files = [f"{name}.xlsx" for name in asked]
    subprocess.run([*command, *files], cwd=tmp_path, check=True, capture_output=True, timeout=240)

    for file in files:
        ours, theirs = (openpyxl.load_workbook(tmp_path / at / file) for at in (".", "read"))
        assert theirs.sheetnames == ours.sheetnames
        for sheet in ours:
            read = theirs[sheet.title]
            assert cells(read.values) == pytest.approx(cells(sheet.values))
            assert all(cell.data_type != "f" for row in read for cell in row)
    book = fastexcel.read_excel(tmp_path / "read" / "decisions.xlsx")
    [shown] = book.load_sheet("Like-for-like treatment").to_polars().to_dicts()
    [(own, _)] = audits["decisions"].tables[0].pairs()
    assert (shown["race"], shown["Odds ratio"]) == ("=1+B", pytest.approx(own.adjusted.odds_ratio))
