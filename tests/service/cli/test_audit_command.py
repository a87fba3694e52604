import hashlib
import json
import subprocess

import openpyxl
import polars as pl
import pytest
from typer.main import get_command

from service.audits.schemas import AuditOptions
from service.cli import app
from service.tables import ReadOptions
from tests.support.audits import (
    EEOC,
    MIDDLING,
    SMALL_BEST,
    UNSTATED_BEST,
    X_OR_BLANK,
    tallied_groups,
)
from tests.support.in_process import run_command
from tests.support.server import EVENHAND

USUAL = ["--decision", "outcome", "--favorable", "yes", "--sensitive", "race", "--count", "n"]


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Run the command on a log, given as counts or text; return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(log, *arguments):
        text = log if isinstance(log, str) else pl.DataFrame(tallied_groups(log)).write_csv()
        (tmp_path / "log.csv").write_text(text)
        done = run_command("audit", "log.csv", *arguments)
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.slow
def test_a_real_process_writes_reports_and_nothing_else(tmp_path):
    log = tmp_path / "log.csv"
    pl.DataFrame(tallied_groups(EEOC)).write_csv(log)
    extra = ["--json", "--report", "a.html", "--report", "a.xlsx", "--fail-below", "0.8"]
    done = subprocess.run(
        [*EVENHAND, "audit", log, *USUAL, *extra], cwd=tmp_path, capture_output=True, text=True
    )
    sha256 = hashlib.sha256(log.read_bytes()).hexdigest()
    assert (done.returncode, json.loads(done.stdout)["source"]["sha256"]) == (1, sha256)
    assert (
        done.stderr
        == "evenhand: By race, the lowest impact ratio is 0.50, below 0.8: Black against White.\n"
    )
    assert sha256 in (tmp_path / "a.html").read_text()
    assert "Groups" in openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "a.html", "a.xlsx"}


def test_it_takes_every_audit_and_upload_option():
    offered = {option.name for option in get_command(app).commands["audit"].params}
    assert offered >= {*AuditOptions.model_fields, *ReadOptions.model_fields}


def test_it_prints_figures_and_findings_with_users_text_as_text(audit):
    status, output, _ = audit({"[red]White": (48, 80), "Black\x1b[2J": (12, 40)}, *USUAL)
    [line] = [line for line in output.splitlines() if line.startswith("Black")]
    assert status == 0
    assert line.split()[:5] == ["Black\\x1b[2J", "40", "12", "30.0%", "0.50"]
    assert "[red]White (12 of 40, against 48 of 80)" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("cells", "arguments", "status"),
    [
        (EEOC, ["0.8"], 1),
        (EEOC, ["0.5"], 0),
        (EEOC, ["0.4", "--min-impact-ratio", "0.9"], 0),
        (EEOC, ["0.8", "--reference", "race=Black"], 1),
        ({"A": (36, 100), "B": (45, 100)}, ["0.8"], 0),
        ({"A": (0, 5), "B": (450, 1000), "C": (450, 1000)}, ["0.8", "--min-share", "0.02"], 0),
        ({"A": (36, 100)}, ["0.8"], 2),
        ({"A": (0, 100), "B": (0, 100)}, ["0.8"], 2),
        (EEOC, ["80"], 2),
        (SMALL_BEST, ["0.8"], 1),
        (SMALL_BEST, ["0.8", "--min-share", "0.02"], 1),
        (MIDDLING, ["0.8", "--reference", "race=White"], 1),
        (MIDDLING, ["0.66", "--reference", "race=White"], 0),
        (UNSTATED_BEST, ["0.8"], 2),
        (UNSTATED_BEST, ["0.8", "--unknown", "N/A"], 0),
    ],
)
def test_the_gate(audit, cells, arguments, status):
    found, _, errors = audit(cells, *USUAL, "--fail-below", *arguments)
    assert (found, bool(errors)) == (status, status != 0)


def test_typed_options_become_the_requests_shapes(audit):
    log = "Export\nage|sex|risk|day\n30|F|1,250|03/04/2026\n50|M|2,500|04/04/2026\n"
    status, output, errors = audit(
        log,
        *["--json", "--sensitive", "age,sex", "--bins", "age=40,62", "--reference", "sex=M"],
        *["--score", "risk", "--cutoff", "2", "--lower-is-favorable", "--time", "day"],
        *["--delimiter", "|", "--header-row", "2", "--decimal", ",", "--date-order", "dmy"],
    )
    assert status == 0, errors
    by_age, by_sex, _ = json.loads(output)["tables"]
    assert [(g["group"]["age"], g["favorable"]) for g in by_age["groups"]] == [
        ("under 40", 1),
        ("40 to under 62", 0),
    ]
    assert (by_sex["reference"], by_sex["trend"][0]["period"]) == ({"sex": "M"}, "2026-04")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--strata", "dept"], "no column 'dept'"),
        (["--reference", "White"], "--reference"),
        (["--bins", "race=old"], "--bins"),
        (["--period", "year"], "--period"),
        (["--decimal", "x"], "--decimal"),
        (["--report", "a.pdf"], ".html or .xlsx"),
        (["--report", "absent/a.xlsx"], "absent/a.xlsx"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(audit, arguments, says):
    status, output, errors = audit(EEOC, *USUAL, *arguments)
    assert (status, output) == (2, "")
    assert says in errors


@pytest.mark.parametrize("refusals", [1, 30])
def test_banded_numbers_among_words_are_read_as_the_file_writes_them(audit, refusals):
    log = "income;outcome\n" + "40.000;yes\n30.000;no\n" * 5 + "refused;no\n" * refusals
    arguments = [*USUAL[:4], "--sensitive", "income", "--bins", "income=35000", "--json"]
    status, _, errors = audit(log, *arguments, "--unknown", "refused")
    assert (status, "--decimal" in errors) == (2, True)
    _, output, _ = audit(log, *arguments, "--unknown", "refused", "--decimal", ",")
    [table] = json.loads(output)["tables"]
    assert ([g["rows"] for g in table["groups"]], table["unknown"]) == ([5, 5], refusals)


@pytest.mark.parametrize(
    ("meaning", "status"),
    [([], 2), (["--ignore", ""], 0), (["--unfavorable", "", "--unfavorable", "n"], 1)],
)
def test_a_pass_never_rests_on_unexplained_blanks(audit, meaning, status):
    """Both rates are 50% without the blanks. With them, B's is 20 of 120."""
    log = "race,hired\n" + "A,y\nA,n\n" * 50 + "B,y\nB,n\n" * 20 + "B,\n" * 80
    arguments = ["--decision", "hired", "--favorable", "y", "--sensitive", "race"]
    assert audit(log, *arguments, "--fail-below", "0.8", *meaning)[0] == status


def test_blank_decisions_pass_no_gate_until_they_are_listed(audit):
    arguments = ["--decision", "hired", "--favorable", "x", "--sensitive", "race"]
    status, output, _ = audit(X_OR_BLANK, *arguments, "--fail-below", "0.8")
    assert (status, '--unfavorable ""' in output) == (2, True)
    status, _, errors = audit(X_OR_BLANK, *arguments, "--fail-below", "0.8", "--unfavorable", "")
    assert (status, "is 0.50" in errors) == (1, True)
