import json
import shutil
import signal
import threading
import zipfile
from contextlib import contextmanager

import pytest
from sqlalchemy import inspect, select, text

from fairness.core.errors import InputError
from service.kit.settings import Settings
from service.runtime import backup, restore
from service.storage import migrate
from service.storage.records import Record
from service.storage.store import Store
from tests.support.in_process import Service, run_command
from tests.support.installation import (
    LOANS,
    assert_consistent,
    child_of,
    logged_ids,
    records_of,
    submit,
    versions_of,
)
from tests.support.load import Load
from tests.support.server import Api, Server, ok

ON_SQLITE = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
NEXT_MIGRATION = """
from alembic import op

revision, down_revision = "next", "{head}"

def upgrade():
    op.execute("ALTER TABLE decisions RENAME COLUMN score TO margin")
"""


@pytest.fixture(scope="module")
def source(database, tmp_path_factory, loans):
    with Service(tmp_path_factory.mktemp("source"), database_url=database()) as own:
        dataset_id = own.api.upload(loans)["id"]
        own.api.fit(name="loans", dataset_id=dataset_id, **LOANS)
        own.api.predict("loans", loans.head(50).to_dicts(), explain=True, id_column="applicant_id")
        own.api.audit(model="loans")
    with Server(own.folder, **own.settings) as server:
        server.dataset_id = dataset_id
        yield server


@pytest.fixture(scope="module")
def saved(source):
    backup.back_up(store_of(source), source.folder / "saved.zip")
    return source.folder / "saved.zip"


@pytest.fixture
def target(database, tmp_path):
    """An installation that has never been started."""
    return Server(tmp_path, database_url=database())


def store_of(server):
    return Store(Settings(data_dir=server.data_dir, database_url=server.settings["database_url"]))


def every_row(server):
    tables = [
        table
        for table in Record.metadata.sorted_tables
        if table.name not in ("workers", "sessions")
    ]
    with records_of(server) as session:
        return [session.execute(select(t).order_by(*t.primary_key)).all() for t in tables]


def rewritten(archive, path, change):
    """A copy of a backup, in which `change` has edited the manifest."""
    with zipfile.ZipFile(archive) as original, zipfile.ZipFile(path, "w") as copy:
        manifest = json.loads(original.read("manifest.json"))
        change(manifest)
        for name in original.namelist():
            copy.writestr(
                name, json.dumps(manifest) if name == "manifest.json" else original.read(name)
            )
    return path


@contextmanager
def uploading_and_deleting(server):
    done = threading.Event()

    def churn():
        with Api(server.url) as api:
            while not done.wait(0.1):
                dataset = api.upload("a,b\n1,2\n")
                ok(api.delete(f"/v1/datasets/{dataset['id']}"), 204)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_busy_service_moves_to_the_other_database(source, postgres, tmp_path, loans):
    api, file = source.api, tmp_path / "busy.zip"
    job = submit(api, "/v1/models", name="loans", dataset_id=source.dataset_id, **LOANS)
    child_of(job, source).suspend()
    with (
        Load(source, "loans", loans.to_dicts(), pause=0.05) as load,
        uploading_and_deleting(source),
    ):
        load.await_answers(10)
        answered_before = {body["predictions"][0]["decision_id"] for _, body in load.answers[:]}
        done = source.cli("backup", file)
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
    assert done.returncode == 0, done.stderr
    assert not load.failures
    assert file.stat().st_mode & 0o077 == 0

    url = None if source.settings["database_url"] else postgres.new_database()
    moved = Server(tmp_path, database_url=url)
    done = run_command("restore", file, environment=moved.variables)
    assert done.returncode == 0, done.stderr
    assert f"decisions: {len(logged_ids(moved)):,}" in done.stdout
    assert answered_before <= logged_ids(moved) <= logged_ids(source)
    assert_consistent(moved)
    with moved:
        assert moved.api.wait(job)["status"] == "succeeded"
        assert versions_of(moved.api, "loans") == [2, 1]
        assert ok(moved.api.get(f"/v1/decisions/{min(answered_before)}/replay"))["matches"]


def test_every_row_returns_as_it_was_and_nothing_is_overwritten(source, target, tmp_path):
    file = tmp_path / "backup.zip"
    backup.back_up(store_of(source), file)
    restore.restore(store_of(target), file)
    assert every_row(target) == every_row(source)
    with records_of(target) as session:
        assert not session.scalar(text("SELECT count(*) FROM jobs WHERE error IS NOT NULL"))
    with pytest.raises(InputError, match="never overwrites"):
        restore.restore(store_of(target), file)
    with pytest.raises(InputError, match="exists"):
        backup.back_up(store_of(source), file)


def test_a_delete_between_the_snapshot_and_the_copy(source, target, tmp_path, monkeypatch):
    doomed, named_files = [source.api.upload("a,b\n1,2\n")], backup.named_files

    def then_delete(session):
        named = named_files(session)
        if doomed:
            ok(source.api.delete(f"/v1/datasets/{doomed.pop()['id']}"), 204)
        return named

    monkeypatch.setattr(backup, "named_files", then_delete)
    manifest = backup.back_up(store_of(source), tmp_path / "backup.zip")
    assert (manifest.damaged, manifest.tables["datasets"].rows) == ([], 1)
    restore.restore(store_of(target), tmp_path / "backup.zip")
    assert_consistent(target)


@ON_SQLITE
def test_lost_and_changed_files_are_reported(source, tmp_path):
    [dataset], [model] = ([*(source.data_dir / name).iterdir()] for name in ("datasets", "models"))
    originals = {path: path.read_bytes() for path in (dataset, model)}
    dataset.unlink()
    model.write_bytes(originals[model][:-1])
    try:
        done = source.cli("backup", tmp_path / "backup.zip")
    finally:
        for path, content in originals.items():
            path.write_bytes(content)
    assert done.returncode == 1
    assert f"datasets/{dataset.name} was missing or damaged" in done.stderr
    assert f"models/{model.name} was missing or damaged" in done.stderr


@ON_SQLITE
@pytest.mark.parametrize("cut", [True, False], ids=["cut short", "one bit flipped"])
def test_a_damaged_table_is_reported(source, tmp_path, cut):
    [dataset] = (source.data_dir / "datasets").iterdir()
    content = bytearray(original := dataset.read_bytes())
    content[len(content) // 3] ^= 1
    dataset.write_bytes(original[:-1] if cut else content)
    try:
        manifest = backup.back_up(store_of(source), tmp_path / "backup.zip")
    finally:
        dataset.write_bytes(original)
    assert manifest.damaged == [f"datasets/{dataset.name}"]


@ON_SQLITE
@pytest.mark.parametrize("seen", [[], ["backup.zip.partial"]], ids=["Linux", "elsewhere"])
def test_a_stopped_backup_leaves_no_hidden_copy(source, tmp_path, monkeypatch, seen):
    def stop(*_):
        assert [path.name for path in tmp_path.iterdir()] == seen  # what `kill -9` would leave
        signal.raise_signal(signal.SIGTERM)

    if seen:
        monkeypatch.delattr("os.O_TMPFILE")
    command = "backup", tmp_path / "backup.zip"
    with monkeypatch.context() as patch:
        patch.setattr(backup, "_dump", stop)
        assert run_command(*command, environment=source.variables).returncode
    assert [*tmp_path.iterdir()] == []
    assert run_command(*command, environment=source.variables).returncode == 0
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [
        ("backup.zip", 0o600)
    ]


def test_a_bad_backup_restores_nothing_and_a_good_one_can_follow(saved, target, tmp_path):
    content = bytearray(saved.read_bytes())
    (tmp_path / "short.zip").write_bytes(content[:-100])
    content[1_000] ^= 1
    (tmp_path / "flipped.zip").write_bytes(content)
    changes = {
        "made this backup": lambda m: m.update(revision="9999"),
        "is no file of a data directory": lambda m: m["files"].append("models/../../x.y"),
        "it lacks 'models/x.joblib'": lambda m: m["files"].append("models/x.joblib"),
        "does not have its 7 rows": lambda m: m["tables"]["model_versions"].update(rows=7),
    }
    bad = {"not a whole zip": tmp_path / "short.zip", "checksum": tmp_path / "flipped.zip"}
    bad |= {words: rewritten(saved, tmp_path / words[:7], edit) for words, edit in changes.items()}
    for words, file in bad.items():
        with pytest.raises(InputError, match=words):
            restore.restore(store_of(target), file)
    with records_of(target) as session:
        assert not {*inspect(session.connection()).get_table_names()} & {*Record.metadata.tables}
    assert not [*target.data_dir.glob("models/*")]
    restore.restore(store_of(target), saved)
    assert_consistent(target)


def test_a_later_version_migrates_what_it_restores(saved, target, tmp_path, monkeypatch):
    later = shutil.copytree(migrate._MIGRATIONS, tmp_path / "migrations")
    script = NEXT_MIGRATION.format(head=migrate.known_revisions()[0])
    (later / "versions" / "next.py").write_text(script)
    monkeypatch.setattr(migrate, "_MIGRATIONS", later)
    manifest = restore.restore(store_of(target), saved).manifest
    with records_of(target) as session:
        margins = session.scalar(text("SELECT count(margin) FROM decisions"))
    assert margins == manifest.tables["decisions"].rows >= 50


def test_a_mistyped_data_directory_is_not_backed_up(target, tmp_path):
    with pytest.raises(InputError, match="no installation"):
        backup.back_up(store_of(target), tmp_path / "backup.zip")
    assert [*tmp_path.iterdir()] == []


@ON_SQLITE
def test_check_verifies_without_restoring(saved, tmp_path):
    done = Server(tmp_path).cli("restore", "--check", saved)
    assert (done.returncode, done.stdout[:8]) == (0, "Verified")
    assert [*tmp_path.iterdir()] == []
