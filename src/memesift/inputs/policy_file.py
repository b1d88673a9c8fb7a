"""Reads a policy's YAML file, and writes a stored policy in the same form."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml
from pydantic import ValidationError
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from memesift.inputs.formats.lines import as_text
from memesift.inputs.memes import decode_meme
from memesift.inputs.policy_classifier import NamedClassifier
from memesift.inputs.rows import read_picture_file
from memesift.schema import limits
from memesift.schema.errors import BadInputError, MemesiftError, explain
from memesift.schema.meme import Example, Meme
from memesift.schema.policy import HATE, Policy, PolicyDefinition
from memesift.schema.submission import Submission, storable

_LARGEST = 8 * limits.MEGABYTE
_WORDS = ("name", "rule", "statement", "priority", "action")
_CLASSES = {"violating": True, "allowed": False}
_EXAMPLE_KEYS = ("img", "text", "caption")
_STORED_PICTURE = re.compile(r"stored:([0-9a-f]{64})")
_CUT_BY_A_HASHTAG = re.compile(r"[ \t]+#[^\s#]")
_LINE_START = re.compile(r"^[ \xa0]*(-\xa0|\w+:\xa0)?", re.MULTILINE)
_KINDS = {"bool": "true or false", "int": "a number", "float": "a number", "timestamp": "a date"}
_QUOTE_IT = "Put it in quotes."


class FileExample(NamedTuple):
    example: Example
    image: bytes | None


class PolicyFile(NamedTuple):
    definition: PolicyDefinition
    """It has no `model`, as a classifier must be downloaded before it can be checked."""
    classifier: NamedClassifier | None
    examples: list[FileExample]


def read_policy_file(path: Path, stored_picture: Callable[[str], bytes | None]) -> PolicyFile:
    """`stored_picture` returns the home's picture with a digest, for a file that `policy_as_yaml` wrote."""
    if path.stat().st_size > _LARGEST:
        raise BadInputError(f"{path} is too large to be a policy's file. For labels, use: memesift data import")
    with path.open("rb") as file, as_text(path, file) as text:
        # Text that is pasted from a web page is indented with no-break spaces, which YAML takes for part of a key.
        source = _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), text.read())
    try:
        documents = [each for each in yaml.compose_all(source, yaml.SafeLoader) if not _is_null(each)]
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        raise BadInputError(
            f"{path}{f':{mark.line + 1}' if mark else ''}: Not valid YAML: {' '.join(str(problem).split())}. "
            "Indent with spaces, and put a text in straight quotes if it has a colon or starts with a symbol."
        ) from None
    if len(documents) > 1:
        raise BadInputError(f"{path} holds {len(documents)} YAML documents. Give each policy a file of its own.")
    if not (documents and isinstance(documents[0], MappingNode)):
        raise BadInputError(f"{path} must be a YAML mapping, with at least the lines `name: ...` and `rule: ...`.")
    return _Reader(path, source, stored_picture).policy(documents[0])


def policy_as_yaml(policy: Policy, examples: Sequence[Example]) -> str:
    """Returns a file that `read_policy_file` accepts. YAML escapes control characters, so it is safe to print."""
    fields = policy.model_dump(include={*_WORDS, "model"}, exclude_none=True)
    if examples:
        fields["examples"] = examples_as_written(examples)
    return yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def examples_as_written(examples: Sequence[Example]) -> dict[str, list[str | dict[str, str]]]:
    def written(meme: Meme) -> str | dict[str, str]:
        picture = f"stored:{meme.picture.digest}" if meme.picture else ""
        parts = dict(zip(_EXAMPLE_KEYS, (picture, meme.text_as_sent, meme.caption_as_sent), strict=True))
        return {key: part for key, part in parts.items() if part} if picture or meme.caption else meme.text_as_sent

    return {name: [written(each.meme) for each in examples if each.violates == its] for name, its in _CLASSES.items()}


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> ScalarNode:
        """Writes several lines as a block, and any other unprintable character in double quotes, which escape it."""
        if not value.isprintable():
            style = "|" if value.replace("\n", "").isprintable() else '"'
        return super().represent_scalar(tag, value, style)


class _Reader:
    """Reads YAML's nodes and not its values, so that it sees repeated keys and can name the line of each fault."""

    def __init__(self, path: Path, source: str, stored_picture: Callable[[str], bytes | None]) -> None:
        self._path = path
        self._source = source
        self._stored_picture = stored_picture

    def policy(self, root: Node) -> PolicyFile:
        nodes = self._mapping(root, [*_WORDS, "examples", "model"], "a policy")
        words = {key: self._text(nodes[key], f"`{key}`") for key in _WORDS if key in nodes}
        words |= {key: words[key].strip().lower() for key in ("priority", "action") if key in words}
        try:
            definition = PolicyDefinition.model_validate({"rule": ""} | words)
        except ValidationError as error:
            raise BadInputError(f"{self._path}: {explain(error)}") from None
        if "model" in nodes and definition.name == HATE:
            advice = "To score it with a classifier, name that in a recipe: memesift train --recipe FILE"
            raise self._fault(nodes["model"], f"The policy hate takes no `model`. {advice}")
        classifier = self._classifier(nodes["model"]) if "model" in nodes else None
        return PolicyFile(definition, classifier, self._examples(nodes["examples"]) if "examples" in nodes else [])

    def _examples(self, node: Node) -> list[FileExample]:
        classes = self._mapping(node, _CLASSES, "`examples`")
        listed = [(item, _CLASSES[name]) for name, items in classes.items() for item in _items(items)]
        if len(listed) > limits.POLICY_EXAMPLES:
            raise self._fault(
                node,
                f"A policy has at most {limits.POLICY_EXAMPLES} examples, and this has {len(listed)}. "
                "Give the others as labels: memesift data import FILE --policy NAME",
            )
        found: dict[str, FileExample] = {}
        for item, violates in listed:
            meme, image = self._meme(item)
            if found.setdefault(meme.key, FileExample(Example(meme, violates), image)).example.violates != violates:
                raise self._fault(item, "This example is listed as both violating and allowed.")
        return list(found.values())

    def _meme(self, node: Node) -> tuple[Meme, bytes | None]:
        if isinstance(node, MappingNode):
            advice = "If this is a text, or has one, YAML has split it at a colon or a comma. " + _QUOTE_IT
            parts = self._mapping(node, _EXAMPLE_KEYS, "an example", advice)
            fields = {key: self._text(part, f"`{key}`") for key, part in parts.items()}
        else:
            fields = {"text": self._text(node, "this example")}
        try:
            image = self._picture(fields.pop("img")) if "img" in fields else None
            return decode_meme(Submission.parse({"image": image, **fields})), image
        except MemesiftError as error:
            raise self._fault(node, str(error)) from None

    def _picture(self, name: str) -> bytes:
        if stored := _STORED_PICTURE.fullmatch(name):
            if image := self._stored_picture(stored[1]):
                return image
            raise BadInputError("This home does not have that stored picture. Give the path of its file in `img`.")
        if name.startswith(("http://", "https://")):
            raise BadInputError("memesift never fetches a URL. Download the picture, and give its path.")
        file = self._path.parent / os.path.expanduser(storable(name).strip().replace("\\", "/"))  # noqa: PTH111
        if not os.path.isfile(file):  # noqa: PTH113, as `Path.is_file` raises for a name that is too long
            raise BadInputError(f"The picture {name[:80]!r} is not in {self._path.parent.resolve()}.")
        return read_picture_file(file)

    def _classifier(self, node: Node) -> NamedClassifier:
        keys = NamedClassifier.model_fields
        nodes = self._mapping(node, keys, "`model`") if isinstance(node, MappingNode) else {"name": node}
        fields: dict[str, object] = {
            key: [each.value for each in _items(part)] if key == "labels" else part.value for key, part in nodes.items()
        }
        try:
            return NamedClassifier.model_validate(fields, context={"folder": self._path.resolve().parent})
        except ValidationError as error:
            raise self._fault(node, f"model: {explain(error)}") from None

    def _mapping(self, node: Node, keys: Collection[str], owner: str, advice: str = "") -> dict[str, Node]:
        """Returns the values by key, without those that are empty."""
        listed = ", ".join(keys)
        if not isinstance(node, MappingNode):
            raise self._fault(node, f"The value of {owner} must be a mapping with keys among: {listed}.")
        found: dict[str, Node] = {}
        for key, value in node.value:
            name = key.value if isinstance(key, ScalarNode) else ""
            if name not in keys:
                raise self._fault(key, f"{name[:60]!r} is not a key of {owner}. Its keys are: {listed}. {advice}")
            if name in found:
                raise self._fault(key, f"`{name}` is given twice. Keep one.")
            found[name] = value
        return {name: value for name, value in found.items() if not _is_null(value)}

    def _text(self, node: Node, what: str) -> str:
        if not isinstance(node, ScalarNode):
            kind = "a list" if isinstance(node, SequenceNode) else "a mapping, because it has a colon"
            raise self._fault(node, f"YAML reads {what} as {kind}, and it must be a text. {_QUOTE_IT}")
        if (tag := node.tag.rpartition(":")[2]) != "str":
            kind = "empty" if tag == "null" else _KINDS.get(tag, "a special value")
            raise self._fault(node, f"YAML reads {what} as {kind}, and it must be a text. {_QUOTE_IT}")
        if node.style is None and _CUT_BY_A_HASHTAG.match(self._source, node.end_mark.index):
            advice = "Put the text in quotes, or a space after the # if it does start a comment."
            raise self._fault(node, f"YAML would cut {what} at the #, which starts a comment. {advice}")
        return str(node.value)

    def _fault(self, node: Node, message: str) -> BadInputError:
        return BadInputError(f"{self._path}:{node.start_mark.line + 1}: {message.strip()}")


def _items(node: Node) -> list[Node]:
    """Returns a list's items. A single value counts as a list of one."""
    return list(node.value) if isinstance(node, SequenceNode) else [node]


def _is_null(node: Node) -> bool:
    return bool(node.tag.endswith(":null"))
