import ast
import inspect
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import memesift
import memesift_client

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "packages/memesift-client"


def dependencies(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_the_client_depends_on_httpx_and_pydantic_alone_in_the_versions_that_memesift_does():
    assert [each.partition(">")[0] for each in dependencies(CLIENT)] == ["httpx", "pydantic"]
    assert set(dependencies(CLIENT)) <= set(dependencies(ROOT))
    modules = [name for file in CLIENT.glob("src/**/*.py") for name in imports(ast.parse(file.read_text()))]
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    assert packages == {"memesift_client", "httpx", "pydantic", "PIL"}  # the next test shows that PIL is optional


def test_nothing_heavy_is_imported_before_it_is_needed():
    script = """
import json, sys
for line in ("import memesift", "from memesift import Client", "Client()", "from memesift import LocalScorer"):
    exec(line)
    print(json.dumps([name for name in sys.argv[1:] if name in sys.modules]))
"""
    heavy = ["pydantic", "httpx", "PIL", "numpy", "sqlalchemy", "fastapi", "grpc", "torch"]
    lines = subprocess.check_output([sys.executable, "-c", script, *heavy], text=True).splitlines()
    package, client, connected, scorer = map(json.loads, lines)
    assert (package, client, connected) == ([], ["pydantic"], ["pydantic", "httpx"])
    assert "torch" not in scorer


def test_the_client_has_the_names_the_version_and_the_licence_of_memesift():
    assert set(memesift.__all__) == {*memesift_client.__all__, "LocalScorer"}
    assert all(getattr(memesift, name) is getattr(memesift_client, name) for name in memesift_client.__all__)
    assert memesift_client.__version__ == memesift.__version__
    assert (CLIENT / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_service_refuses_to_run_with_a_client_of_another_version():
    script = "import memesift_client; memesift_client.__version__ = '0.0.1'; import memesift.schema"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 1
    assert f"memesift {memesift.__version__} cannot run with memesift-client 0.0.1" in ran.stderr


def test_every_public_name_is_there_and_no_other():
    assert [getattr(memesift, name).__name__ for name in memesift.__all__] == memesift.__all__
    assert set(memesift.__all__) <= set(dir(memesift))
    with pytest.raises(AttributeError, match="Scorer"):
        _ = memesift.Scorer


def test_the_two_clients_have_the_same_methods_and_show_their_signatures():
    def methods(kind):
        return {name: inspect.signature(each) for name, each in vars(kind).items() if not name.startswith("_")}

    assert methods(memesift.Client) == methods(memesift.AsyncClient)
    signature = methods(memesift.Client)["classify"]
    assert (list(signature.parameters)[:3], signature.return_annotation) == (
        ["self", "image", "text"],
        memesift.Verdict,
    )
