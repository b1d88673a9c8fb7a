"""A real PostgreSQL and a real S3 server, on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psycopg
import pytest

from memesift.inputs.remote import filesystem
from memesift.store.database import open_database
from tests.support.service import wait_until

LOOPBACK = "127.0.0.1"

_s3_clients = defaultdict(dict)  # kept between tests, as each takes a quarter of a second to make


def program(name):
    """Returns the path of a program. If it is missing, the test is skipped, or fails in CI."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ["PATH"], Path(sys.executable).parent, *debians]
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the program {name}, which .ci/run installs")


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def free_port():
    return free_ports(1)[0]


class Postgres:
    def __init__(self, folder, settings):
        self._port, self._log, user = free_port(), Path(folder, "log"), None if os.geteuid() else "nobody"
        if user:  # it refuses to run as root
            shutil.chown(folder, user)
        self._process_options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        flags = ["--username=memesift", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run([program("initdb"), "-D", "data", *flags], check=True, **self._process_options)
        self._flags = ["-h", LOOPBACK, "-p", str(self._port), "-k", "", *(f"--{each}" for each in settings)]

    def start(self):
        with self._log.open("a") as log:
            self._server = subprocess.Popen(
                [program("postgres"), "-D", "data", *self._flags], stderr=log, **self._process_options
            )
        wait_until(lambda: self._answers() or self._server.poll() is not None)
        assert self._server.poll() is None, self._log.read_text()

    def stop(self):
        """Stops the server at once, as a crash would."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def url(self, database):
        return f"postgresql://memesift@{LOOPBACK}:{self._port}/{database}"

    def execute(self, sql):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql)

    @contextmanager
    def database(self, options=""):
        self.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')} {options}")
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    @cached_property
    def migrated_template(self):
        """The name of a database with every table and no rows. Copying it is faster than running the migrations."""
        self.execute("CREATE DATABASE migrated")
        open_database(self.url("migrated"), patience=60).dispose()
        return "migrated"

    def _answers(self):
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True
        return False


@contextmanager
def postgres(settings=("fsync=off",)):
    with TemporaryDirectory() as folder:
        (server := Postgres(folder, settings)).start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def s3():
    """Runs an S3 server with one bucket, `memes`, and yields the AWS_* variables with which to reach it."""
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    variables = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "tests",
        "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [program("weed"), "server", "-s3", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-master.telemetry=false"]
    command += ["-s3.port.iceberg=0", "-master.peers=none", "-volume.max=100", "-volume.minFreeSpace=100MiB"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        command += [f"-dir={folder}", f"-filer.localSocket={folder}/filer", f"-s3.localSocket={folder}/s3"]
        # With one volume, and not seven, it has none left to make once it takes a burst of writes.
        environment = os.environ | variables | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as server:
            try:
                wait_until(lambda: _answers(variables["AWS_ENDPOINT_URL"]) or server.poll() is not None)
                assert server.poll() is None, log.read_text()
                with using(variables):
                    filesystem("s3://memes")[0].mkdir("memes")
                    wait_until(_takes_writes)
                yield variables
            finally:
                server.kill()


@contextmanager
def using(variables):
    """Sets the variables, and switches to their own cache of S3 clients, as a client reads them only once."""
    from s3fs import S3FileSystem

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(S3FileSystem, "_cache", _s3_clients[frozenset(variables.items())])
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


def _takes_writes():
    """SeaweedFS answers before its volume server has registered, and fails writes until it has made its volumes."""
    try:
        filesystem("s3://memes")[0].pipe({f"memes/ready/{number}": bytes(10_000) for number in range(16)})
    except OSError:
        return False
    return True


def _answers(url):
    try:
        return httpx.get(f"{url}/status", trust_env=False, verify=False).is_success  # or each poll loads certificates
    except httpx.TransportError:
        return False
