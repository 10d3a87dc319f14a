"""Real databases for the tests. Each server has a folder of its own, and listens on loopback alone."""

import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

LOOPBACK = "127.0.0.1"
# PostgreSQL refuses to run as root.
SERVER_USER = "nobody" if os.name == "posix" and os.geteuid() == 0 else None


def _program(name):
    folders = [*os.get_exec_path(), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs the program {name}")


@contextmanager
def _folder_and_port():
    with TemporaryDirectory() as folder:
        if SERVER_USER:
            shutil.chown(folder, SERVER_USER)
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        yield folder, port


@contextmanager
def _served(command, folder, connect, refusal):
    log = Path(folder, "server.log")
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=folder, user=SERVER_USER, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while True:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            try:
                connection = connect()
                break
            except refusal:
                time.sleep(0.1)
        with closing(connection):
            yield connection
    finally:
        server.terminate()
        server.wait()


@contextmanager
def postgres():
    psycopg, initdb = pytest.importorskip("psycopg"), _program("initdb")
    with _folder_and_port() as (folder, port):
        options = ["--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [initdb, *options, "data"], cwd=folder, user=SERVER_USER, check=True, capture_output=True
        )
        command = [_program("postgres"), "-D", "data", "-h", LOOPBACK, "-p", str(port), "-k", "", "-F"]
        address = {"host": LOOPBACK, "port": port, "user": "tester", "dbname": "postgres", "autocommit": True}
        with _served(
            command, folder, lambda: psycopg.connect(**address), psycopg.OperationalError
        ) as connection:
            yield connection


@contextmanager
def mariadb():
    pymysql, server = pytest.importorskip("pymysql"), _program("mariadbd")
    with _folder_and_port() as (folder, port):
        command = [
            server, "--no-defaults", f"--datadir={folder}", f"--socket={folder}/socket", f"--port={port}",
            f"--bind-address={LOOPBACK}", "--skip-grant-tables", "--skip-innodb",
            "--default-storage-engine=MyISAM",
        ]  # fmt: skip
        address = {"host": LOOPBACK, "port": port, "user": "tester", "ssl_disabled": True}
        with _served(
            command, folder, lambda: pymysql.connect(**address), pymysql.OperationalError
        ) as connection:
            connection.query("CREATE DATABASE tests CHARACTER SET utf8mb4")
            connection.select_db("tests")
            yield connection


def duckdb():
    return closing(pytest.importorskip("duckdb").connect(config={"threads": 1}))


def sqlite():
    return closing(sqlite3.connect(":memory:"))


class Database:
    """A connection, with the dialect's name for siftvote."""

    def __init__(self, dialect, connection):
        self.dialect, self.cursor = dialect, connection.cursor()

    def load(self, frame, types):
        """Make the table `t` of the frame's columns, in these SQL types."""
        quote = "`" if self.dialect == "mariadb" else '"'
        names = [quote + name.replace(quote, 2 * quote) + quote for name in frame]
        own = {"mariadb": {"REAL": "FLOAT", "TIMESTAMP": "DATETIME"}}.get(self.dialect, {})
        columns = [f"{name} {own.get(kind, kind)}" for name, kind in zip(names, types, strict=True)]
        self.cursor.execute("DROP TABLE IF EXISTS t")
        self.cursor.execute(f"CREATE TABLE t (place INTEGER, {', '.join(columns)})")
        cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        row = f"({', '.join(['%s' if self.dialect in ('postgres', 'mariadb') else '?'] * (len(names) + 1))})"
        values = [cell for place, own in enumerate(cells) for cell in (place, *own)]
        self.cursor.execute(f"INSERT INTO t VALUES {', '.join([row] * len(cells))}", values)

    def select(self, expressions):
        """One list for each column."""
        self.cursor.execute(f"SELECT {expressions} FROM t ORDER BY place")
        return list(map(list, zip(*self.cursor.fetchall(), strict=True)))
