"""A PostgreSQL server and a PgBouncer of the tests' own, on 127.0.0.1."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support import free_port, needs, wait_for

PASSWORD = "s3cret-word"


class Server:
    def __init__(self, programs):
        self._programs, self._port = programs, free_port()
        self._folder = Path(tempfile.mkdtemp())
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    @staticmethod
    def programs():
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        found = debian[-1] if debian else shutil.which("initdb")
        return found and Path(found).parent

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._call(
            "initdb", "-U", "tester", "-A", "password", "--pwfile=password", "-E", "UTF8", "-N"
        )
        settings = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._call("pg_ctl", "-o", settings, "-l", "log", "start")
        return self

    def __exit__(self, *_):
        self._call("pg_ctl", "-m", "immediate", "stop")
        shutil.rmtree(self._folder)

    def restart(self):
        self._call("pg_ctl", "-m", "immediate", "-l", "log", "restart")

    def new_url(self, settings=None):
        """Of a database that does not exist yet, unless it is to be created with `settings`."""
        server, name = f"tester:{PASSWORD}@127.0.0.1:{self._port}", f"db_{os.urandom(4).hex()}"
        if settings is not None:
            with psycopg.connect(f"postgresql://{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name} {settings}")
        return f"postgresql+psycopg://{server}/{name}"

    @contextmanager
    def frozen(self):
        """Its processes stand still, while the kernel goes on accepting connections and data."""
        leader = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        leader.suspend()
        family = [leader, *leader.children()]
        try:
            _each(psutil.Process.suspend, family)
            yield
        finally:
            _each(psutil.Process.resume, family)

    @contextmanager
    def pooled(self):
        """The URL of a new database behind PgBouncer, whose clients share two sessions."""
        program = needs(
            shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), "PgBouncer"
        )
        port = free_port()
        (self._folder / "users").write_text(f'"tester" "{PASSWORD}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        command = [program, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=self._folder, user=self._user) as pooler:
            try:
                wait_for(lambda: _is_listening(port), seconds=20)
                yield self.new_url("").replace(f":{self._port}/", f":{port}/")
            finally:
                pooler.kill()

    def _call(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )


def _each(act, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            act(process)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
