"""The review console's HTML, CSS and JavaScript, in `static/`. `http/routes/console.py` serves them."""

from pathlib import Path

STATIC_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
