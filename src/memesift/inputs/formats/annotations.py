"""Flattens the exports of Label Studio and Argilla into rows.

The answers to each question become a list of votes in the column `QUESTION.responses`, which is how Argilla itself
flattens them. Models' predictions and suggestions are left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from memesift.inputs.columns import RESPONSES, Layout

Cells = dict[str, Any]

_NOT_SUBMITTED = ("draft", "discarded")
_SERVER = r"(?:https?://[^/]+)?"
_UPLOAD = re.compile(_SERVER + r"/data/(upload/\d+/((?:[0-9a-f]{8}-)?([^/]+)))")
_LOCAL_FILE = re.compile(_SERVER + r"/data/local-files/\?d=(.+)")


def flattened(item: Cells, layout: Layout) -> Cells:
    """Returns an exported task as a flat row, and any other object as it is."""
    if layout.find_columns(item).keys() & {"img", "text", "caption"}:
        return _without_drafts(item)
    match item:
        case {"data": dict(fields)}:
            answers = _label_studio_answers(item.get("annotations"))
        case {"fields": dict(fields)}:
            answers = _argilla_answers(item.get("responses"))
        case _:
            return item
    votes = defaultdict(list)
    for question, answer in answers:
        votes[f"{question}{RESPONSES}"].append(answer)
    metadata = item["metadata"] if isinstance(item.get("metadata"), dict) else {}
    return {"id": item.get("id"), **metadata, **fields, **votes}


def label_studio_paths(name: str) -> list[str]:
    """Returns the paths that a picture may have on disk, if Label Studio serves it under this name."""
    if upload := _UPLOAD.fullmatch(name):
        return [unquote(upload[1]), unquote(upload[2])]
    return [unquote(local[1])] if (local := _LOCAL_FILE.fullmatch(name)) else []


def name_before_upload(name: str) -> str | None:
    """Returns an upload's original name, without the eight random digits that Label Studio puts before it."""
    return unquote(upload[3]) if (upload := _UPLOAD.fullmatch(name)) else None


def _label_studio_answers(annotations: object) -> Iterator[tuple[object, object]]:
    """Yields each question and answer. A skipped task is no vote, and ground truth replaces the other annotations."""
    given = [each for each in _objects(annotations) if not each.get("was_cancelled")]
    for annotation in [each for each in given if each.get("ground_truth")] or given:
        chosen: dict[str, list[object]] = defaultdict(list)
        for result in _objects(annotation.get("result")):
            match result:
                case {"value": {"choices": list(choices)}}:
                    chosen[str(result.get("from_name", "label"))] += choices
        yield from ((question, choices[0] if len(choices) == 1 else choices) for question, choices in chosen.items())


def _argilla_answers(responses: object) -> Iterator[tuple[object, object]]:
    if isinstance(responses, dict):  # Argilla 2 lists them by question
        for question, answers in responses.items():
            yield from ((question, each.get("value")) for each in _submitted(answers))
    for response in _submitted(responses):  # Argilla 1 lists them by person
        if isinstance(values := response.get("values"), dict):
            yield from ((question, each.get("value")) for question, each in values.items() if isinstance(each, dict))


def _without_drafts(cells: Cells) -> Cells:
    """Removes the votes that were not submitted. In Argilla's flat rows, their status is in a separate column."""
    for name in [name for name in cells if name.endswith(RESPONSES)]:
        votes, statuses = cells[name], cells.get(f"{name}.status")
        if isinstance(votes, list) and isinstance(statuses, list) and len(votes) == len(statuses):
            pairs = zip(votes, statuses, strict=True)
            cells = cells | {name: [vote for vote, status in pairs if status not in _NOT_SUBMITTED]}
    return cells


def _submitted(responses: object) -> Iterable[Cells]:
    return (each for each in _objects(responses) if each.get("status") not in _NOT_SUBMITTED)


def _objects(items: object) -> list[Cells]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
