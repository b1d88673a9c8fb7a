"""Fills a page's template. Every value is escaped, so users' text stays text."""

from base64 import b64encode

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from memesift import __version__
from memesift.schema.submission import storable


def render(package: str, template: str, /, **values: object) -> str:
    """Renders a template that is in `package`. It may include `page.css`, and use `release` and the filter `base64`."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package, "."), PackageLoader("memesift.operations.pages", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda data: b64encode(data).decode()
    return storable(templates.get_template(template).render(release=__version__, **values))
