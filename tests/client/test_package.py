import inspect
import json
import subprocess
import sys

import pytest

import memesift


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
