"""`make run`, and the examples in the manual, which start from it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.in_process import warm_worker
from tests.support.server import EVENHAND, Server, ok
from tests.support.warm_shell import warm_programs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    """Blocks marked `sh` or `python` are run; `console` marks those that cannot be."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    folder = tmp_path_factory.mktemp("demo")
    with Server(folder, "--demo", command=EVENHAND, data_dir=folder / "evenhand-data") as server:
        yield server


def run_shell(demo, script, *programs):
    """Run a script beside the demo, stopping at the first error, an HTTP one included."""
    (demo.folder / ".curlrc").write_text("fail-with-body\nnoproxy = *\n")
    environment = demo.environment | {
        "CURL_HOME": str(demo.folder),
        "EVENHAND_URL": demo.url,
        "PATH": os.pathsep.join([*programs, str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    script = re.sub(r"(http://)?(localhost|127\.0\.0\.1):8000", demo.url, script)
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=demo.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def test_the_demo_prints_its_figures_and_calls_that_work(demo):
    card = ok(demo.api.get("/v1/models/demo-loans"))
    before, after = card["baseline"]["cvs"], card["held_out"]["cvs"]
    assert before > 0.15
    assert abs(after) < 0.03
    assert re.search(rf"CVS +{before:.3f} +{after:.3f}", demo.output)

    scorecard = ok(demo.api.get("/v1/models/demo-scorecard"))["measured"]
    assert scorecard["impact_ratio"] < 0.8
    assert scorecard["accuracy"] > 0.7

    calls = re.findall(r"^curl .*", demo.output, re.MULTILINE)
    decision, audit, dataset = (json.loads(run_shell(demo, call)) for call in calls)
    assert decision["predictions"][0]["reasons"]
    assert audit["rows"]["analyzed"] > 10_000
    assert dataset["sha256"] == card["dataset"]["sha256"]
    assert ok(demo.api.get("/v1/searches"))["items"][-1]["recommended"]


def test_the_readmes_four_calls_do_the_main_job(demo):
    [script] = examples(ROOT / "README.md", "sh")
    assert script.count("curl ") == 4
    output = run_shell(demo, script)
    assert '"status":"succeeded"' in output
    assert '"decision":"yes"' in output
    assert '"nmi":' in output


def test_a_second_run_reuses_what_is_there(demo):
    def contents():
        lists = ("datasets", "models", "jobs", "audits", "searches", "models/demo-loans/decisions")
        return [ok(demo.api.get(f"/v1/{name}")) for name in lists]

    before = contents()
    assert demo.stop() == 0
    assert not any(journal.stat().st_size for journal in demo.data_dir.glob("*.db-wal"))
    demo.start()
    assert contents() == before


@pytest.fixture(scope="module")
def used_demo(demo):
    """The manual's many jobs need no process each, so the tests that need a worker come first."""
    demo.stop()
    with Server(demo.folder, "--no-worker", **demo.settings) as server, warm_worker(server):
        yield server


@pytest.mark.parametrize("page", [p for p in PAGES[1:] if examples(p, "sh")], ids=lambda p: p.name)
def test_a_pages_shell_examples_run(used_demo, page):
    with warm_programs() as warm:  # one page shows that commands start cold too
        programs = [] if page.name == "command-line.md" else [warm]
        output = run_shell(used_demo, "\n".join(examples(page, "sh")), *programs)
    assert '"status":"failed"' not in output


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_examples_run(demo, page):
    (demo.folder / "example.py").write_text("\n".join(examples(page, "python")))
    assert run_shell(demo, "python example.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_a_pages_links_lead_somewhere(page):
    def leads_somewhere(path, anchor):
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
        return anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}

    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [target for target in targets if not leads_somewhere(*target)] == []
