import subprocess
import sys

import pytest

from tests.support.commands import run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score", "Give IMAGE, --text or both"),
        ("score nowhere.png", "does not exist"),
        ("score --input {val}", "--input and --output"),
        ("score --input {val} --output out.txt", ".jsonl, .csv or .parquet"),
        ("score --input {val} --output {val}", "overwrite the input"),
        ("evaluate {val} --column words", "ROLE=NAME"),
        ("train --train {val} --val {val} {val}", "unexpected extra argument"),
        ("retrain --every often", "90s, 30m, 6h or 1d"),
    ],
)
def test_wrong_use_exits_with_2(arguments, cause, data):
    ran = run(*(word.format(val=data / "val.jsonl") for word in arguments.split()))
    assert (ran.code, ran.stdout) == (2, "")
    assert cause in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score --text hello", "memesift train"),
        ("evaluate {val}", "memesift train"),
        ("retrain", "memesift train"),
        ("score {val}", "not a picture"),
        ("train --train {val} --val {val} --recipe nonesuch", "visualbert-detr"),
        ("--home {val}/below models list", "MEMESIFT_HOME"),
    ],
)
def test_a_failure_exits_with_1_and_says_what_to_do(arguments, cause, data):
    ran = run(*(word.format(val=data / "val.jsonl") for word in arguments.split()))
    assert (ran.code, ran.stdout) == (1, "")
    assert cause in ran.stderr


def test_neither_the_command_line_nor_the_gateway_imports_torch_or_the_video_decoder():
    script = "import sys, memesift.cli.app, memesift.operations.policies, memesift.serving.gateway.server"
    script += "; print({'torch', 'av'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def imported_by(script, *arguments):
    script = f"import sys\nfrom memesift.cli.app import app\n{script}\nprint(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(printed.splitlines()[-1].split())


def test_no_help_page_imports_anything_heavy():
    every_page = """
import typer.main
def show(command, path):
    app([*path, "--help"], standalone_mode=False)
    for name, each in getattr(command, "commands", {}).items():
        show(each, [*path, name])
show(typer.main.get_command(app), [])
"""
    heavy = {
        "torch",
        "numpy",
        "memesift.schema",
        "sqlalchemy",
        "PIL",
        "httpx",
        "rich",
        "jinja2",
        "matplotlib",
        "asyncio",
    }
    assert imported_by(every_page) & heavy == set()


def test_checking_a_file_imports_no_model_and_no_database(data):
    imported = imported_by("app(standalone_mode=False)", "data", "check", data / "val.jsonl")
    assert imported & {"memesift.training.check", "torch", "sqlalchemy"} == {"memesift.training.check"}
