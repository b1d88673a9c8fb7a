"""The files that deploy and watch the service, as the tests read them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from typer.main import get_command

from memesift.cli.app import app
from tests.support.servers import program

ROOT = Path(__file__).parents[2]
SERVING = ROOT / "serving"
ALERTS = SERVING / "monitoring/alerts.yml"


def load(path):
    return yaml.safe_load(path.read_text())


def rules():
    return [rule for group in load(ALERTS)["groups"] for rule in group["rules"]]


def targets():
    """The dashboard's queries."""
    panels = json.loads((SERVING / "monitoring/dashboard.json").read_text())["panels"]
    return [target for panel in panels for target in panel.get("targets", [])]


def check(name, *arguments, **options):
    """Runs a program that must succeed, and returns what it printed."""
    ran = subprocess.run([program(name), *arguments], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def assert_is_a_command(arguments):
    """Parses them as `memesift` would, and runs nothing."""
    name, *flags = arguments
    get_command(app).commands[name].make_context(name, flags)


def with_memesift_on_the_path():
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
