"""A PostgreSQL server of our own on loopback, for the tests that read from a database or run SQL in one."""

import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pytest

PASSWORD = "s3cr@t/h0rse"


@contextmanager
def running_postgresql() -> Iterator[str]:
    """The URL of a superuser. Debian keeps the server's programs off the PATH."""
    initdb = shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    owner = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory() as folder, socket.socket() as probe:

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if owner else ():
            shutil.chown(path, owner)
        run("initdb", "-U", "analyst", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--locale=C", "-N")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = f"-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={settings}")
        try:
            yield f"postgresql://analyst:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
