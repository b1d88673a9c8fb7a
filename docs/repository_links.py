"""A MkDocs hook for links to files outside docs/, which work in the repository and would break on the built site.

A Markdown file that the navigation lists as `repository/<path>` is published as a page, and links to it keep working.
A link to any other file outside docs/ is replaced by its text and the file's path in the repository.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

log = get_plugin_logger("repository_links")

_ROOT = Path(__file__).resolve().parent.parent
_OUTSIDE = "repository/"
_RELATIVE_LINK = re.compile(r"\[(?P<text>[^\[\]]+)\]\((?P<path>[^\s:#)]+)(?P<anchor>#[^\s)]*)?\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for uri in _nav_paths(config.nav):
        if uri.startswith(_OUTSIDE):
            files.append(File.generated(config, uri, abs_src_path=str(_ROOT / _repository_path(uri))))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source = _repository_path(page.file.src_uri)

    def rewrite(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link["path"]))
        if published := files.get_file_from_path(_site_path(target)):
            path = posixpath.relpath(published.src_uri, posixpath.dirname(page.file.src_uri) or ".")
            return f"[{link['text']}]({path}{link['anchor'] or ''})"
        if not (_ROOT / target).exists():
            log.warning("%s links to %s, which does not exist.", source, target)
        if target.endswith(link["text"].strip("`/")):
            return f"`{target}`"
        return f"{link['text']} (`{target}`)"

    return _RELATIVE_LINK.sub(rewrite, markdown)


def _nav_paths(nav: object) -> Iterator[str]:
    if isinstance(nav, str):
        yield nav
    elif isinstance(nav, dict):
        yield from _nav_paths(list(nav.values()))
    elif isinstance(nav, list):
        for entry in nav:
            yield from _nav_paths(entry)


def _repository_path(site_path: str) -> str:
    return site_path.removeprefix(_OUTSIDE) if site_path.startswith(_OUTSIDE) else f"docs/{site_path}"


def _site_path(repository_path: str) -> str:
    return repository_path.removeprefix("docs/") if repository_path.startswith("docs/") else _OUTSIDE + repository_path
