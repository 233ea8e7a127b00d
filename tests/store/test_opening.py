"""Migrations, and the one owner of a data folder."""

import os
import pickle
import subprocess
import sys

import duckdb
import pytest

from driftline import Client
from driftline.errors import StoreError
from driftline.store import Store
from driftline.store.migrations import shipped
from driftline.store.owner import FolderInUseError, Owner

FIRST = {1: "CREATE TABLE t (steps VARCHAR); INSERT INTO t VALUES ('1');"}
THIRD = {3: "UPDATE t SET steps = steps || '3';", 2: "UPDATE t SET steps = steps || '2';"} | FIRST


def steps(folder, migrations):
    store = Store(folder, migrations)
    try:
        return store.rows("SELECT steps FROM t")[0][0]
    finally:
        store.close()


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("driftline.*")}


def test_the_shipped_versions_have_no_gap():
    assert sorted(shipped()) == list(range(1, max(shipped()) + 1))


def test_migrations_run_once_and_in_order_after_a_copy_is_made(tmp_path):
    assert steps(tmp_path, FIRST) == "1"
    assert list(contents(tmp_path)) == ["driftline.duckdb"]
    assert steps(tmp_path, THIRD) == steps(tmp_path, THIRD) == "123"
    with duckdb.connect(tmp_path / "driftline.duckdb.format-1", read_only=True) as copy:
        assert copy.execute("SELECT steps FROM t").fetchall() == [("1",)]


def test_a_migration_that_fails_changes_nothing(tmp_path):
    steps(tmp_path, FIRST)
    with pytest.raises(StoreError, match="from format 1 to 3 failed, and it is unchanged"):
        Store(tmp_path, THIRD | {3: "SELECT * FROM absent;"})
    assert steps(tmp_path, FIRST) == "1"


def test_a_newer_store_is_refused_untouched(tmp_path):
    steps(tmp_path, THIRD)
    before = contents(tmp_path)
    with pytest.raises(StoreError, match="has format 3, and this Driftline reads up to 1; upgrade"):
        Store(tmp_path, FIRST)
    assert contents(tmp_path) == before


def test_a_file_that_is_no_store_is_refused_untouched(tmp_path):
    (tmp_path / "driftline.duckdb").write_bytes(b"not a database" * 1000)
    with pytest.raises(StoreError, match="can't open the store"):
        Store(tmp_path, FIRST)
    assert contents(tmp_path) == {"driftline.duckdb": b"not a database" * 1000}


OWNER = """
import pathlib, sys
from driftline.store import Store
store = Store(pathlib.Path(sys.argv[1]), {1: sys.argv[2]})
store.rows("UPDATE t SET steps = 'logged '")
store.announce("http://127.0.0.1:8470")
print("ready", flush=True)
sys.stdin.read()
"""


def test_a_second_process_is_told_the_owner_and_takes_over_when_that_is_killed(tmp_path):
    command = [sys.executable, "-c", OWNER, tmp_path, FIRST[1]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"ready\n"
        for _ in range(2):  # being refused must not disturb the lock
            with pytest.raises(FolderInUseError, match=f"in use by process {owner.pid} on ") as refusal:
                Store(tmp_path, FIRST)
            assert refusal.value.url == "http://127.0.0.1:8470"
        owner.kill()
    assert steps(tmp_path, THIRD) == "logged 23"
    with duckdb.connect(tmp_path / "driftline.duckdb.format-1", read_only=True) as copy:
        assert copy.execute("SELECT steps FROM t").fetchall() == [("logged ",)]


def test_a_new_owner_does_not_inherit_the_last_ones_address(tmp_path):
    last = Owner(tmp_path)
    last.announce("http://127.0.0.1:8470")
    last.release()
    owner = Owner(tmp_path)
    with pytest.raises(FolderInUseError, match=f"process {os.getpid()} ") as refusal:
        Owner(tmp_path)
    owner.release()
    assert refusal.value.url is None
    sent = pickle.loads(pickle.dumps(refusal.value))
    assert (type(sent), str(sent), sent.url) == (FolderInUseError, str(refusal.value), None)


def test_a_folder_that_cannot_be_looked_into_is_a_store_error(tmp_path):
    with pytest.raises(StoreError, match="File name too long"):
        Client(data_dir=tmp_path / ("x" * 5000)).status()
