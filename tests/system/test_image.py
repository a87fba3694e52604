"""The Dockerfile, replayed without Docker: it builds a wheel, installs it and starts it.

A temporary folder stands in for the image's root. The steps that need root are only read.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.server import Api, Server, ok, refused

ROOT = Path(__file__).parents[2]
# What the `python:slim` base image provides, by file name.
BASE_LIBRARIES = re.compile(r"(lib(c|m|dl|rt|util|pthread|resolv|gcc_s|stdc\+\+|z)|ld-linux.*)\.so")
PACKAGE_OF = {"libgomp.so.1": "libgomp1"}


def stages(root=""):
    """Each stage's instructions, with the image's own paths moved under `root`."""
    text = re.sub(r"\\\n|^#.*\n", "", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE)
    text = re.sub(r"/opt/evenhand|/var/lib/evenhand", rf"{root}\g<0>", text)
    return [
        [line.split(maxsplit=1) for line in stage.splitlines()[1:] if line]
        for stage in text.split("FROM ")[1:]
    ]


def lend_bytecode(packages):
    """Spare the image half a minute of compiling. Python ignores any that is not its source's."""
    ours = Path(sysconfig.get_path("purelib"))
    for compiled in ours.rglob("*.pyc"):
        copy = packages / compiled.relative_to(ours)
        if copy.parents[1].is_dir():
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(compiled, copy)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    work = root / "build"
    work.mkdir()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PIP_QUIET": "1", "PIP_COMPILE": "0"}
    for instruction, argument in stages(root)[0]:
        if instruction == "COPY":
            *sources, target = argument.split()
            for source in (ROOT / name for name in sources):
                (work / target).mkdir(exist_ok=True)
                if source.is_dir():
                    shutil.copytree(source, work / target, dirs_exist_ok=True)
                else:
                    shutil.copy(source, work / target)
        elif instruction == "RUN":
            if shutil.which("uv"):  # the same packages, in seconds where pip takes a minute
                pip = r"^(\S+)/pip install --requirement"
                argument = re.sub(pip, r"uv pip install -q -p \1/python --requirement", argument)
            subprocess.run(argument, shell=True, check=True, cwd=work, env=environment)
    shutil.rmtree(work)
    lend_bytecode(next(root.glob("opt/**/site-packages")))
    yield root
    shutil.rmtree(root / "opt")


def test_the_installed_wheel_does_the_whole_job_behind_its_first_key(image):
    final = dict(stages(image)[1])
    variables = dict(pair.split("=") for pair in final["ENV"].split())
    programs = Path(variables.pop("PATH").partition(":")[0])
    settings = {name.removeprefix("EVENHAND_").lower(): value for name, value in variables.items()}
    program, *arguments = json.loads(final["CMD"])
    assert arguments == ["serve"]
    assert final["USER"] not in ("0", "root")

    def healthy():
        program, *arguments = json.loads(final["HEALTHCHECK"].partition("CMD ")[2])
        command = [programs / program, *arguments]
        return subprocess.run(command, env=server.environment, capture_output=True).returncode == 0

    with Server(image / "home", command=[programs / program], **settings | {"port": 0}) as server:
        assert healthy()
        refused(server.api.get("/v1/models"), 401, "key_required")
        api = Api(server.url, re.search(r"eh_\S+", server.output)[0])
        rows = [f"{'FM'[i % 2]},{i % 97},{'yes' if i % 97 > 50 else 'no'}" for i in range(400)]
        dataset_id = api.upload("\n".join(["sex,points,approved", *rows]))["id"]
        task = {"target": "approved", "favorable": "yes", "sensitive": "sex"}
        api.fit(name="m", dataset_id=dataset_id, learner="boosting", **task)
        answers = api.predict("m", [{"sex": "F", "points": 90}, {"sex": "M", "points": 5}])
        assert [answer["decision"] for answer in answers] == ["yes", "no"]
        audit = api.audit(model="m")
        assert audit["tables"][0]["nmi"] == pytest.approx(1)
        for report in ("html", "xlsx"):
            assert api.get(f"/v1/audits/{audit['id']}/report?format={report}").is_success

        page = api.get("/", follow_redirects=True)
        assets = re.findall(r'(?:href|src)="(/[^"]+\.(?:css|js))', page.text)
        assert assets
        assert all(api.get(path).is_success for path in [*assets, "/docs"])
        ok(api.get("/health/ready"))
    assert not healthy()
    settings |= {"port": 0, "host": "::", "no_worker": True}
    with Server(image / "home", command=[programs / program], **settings) as server:
        assert healthy()


@pytest.mark.skipif(not shutil.which("readelf"), reason="readelf is not installed")
def test_the_image_installs_every_system_library_that_its_packages_need(image):
    binaries = [path for path in image.glob("opt/**/*.so*") if path.is_file()]
    listing = subprocess.run(["readelf", "-d", *binaries], capture_output=True, text=True).stdout
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", listing)) - {path.name for path in binaries}
    installs = " ".join(argument for name, argument in stages()[1] if name == "RUN").split()
    lacking = {name for name in needed if PACKAGE_OF.get(name) not in installs}
    assert "libgomp.so.1" in needed
    assert {name for name in lacking if not BASE_LIBRARIES.match(name)} == set()
