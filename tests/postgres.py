"""A PostgreSQL server of the tests' own, on 127.0.0.1."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support import free_port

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

    def new_url(self):
        address = f"127.0.0.1:{self._port}/db_{os.urandom(4).hex()}"
        return f"postgresql+psycopg://tester:{PASSWORD}@{address}"

    def _call(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )
