"""Reads a data file's rows, or a folder's pictures, as memes. Each is a `Row`, or a `BadRow` with its error."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Generic

from typing_extensions import TypeVar

from memesift.inputs.columns import RESPONSES, Layout, is_given, plain
from memesift.inputs.formats import read_records
from memesift.inputs.formats.annotations import name_before_upload
from memesift.inputs.formats.folder import folder_records
from memesift.inputs.places import Place
from memesift.inputs.readings import NO_READER, MemeReader
from memesift.inputs.records import Records
from memesift.inputs.rows import BadRow as BadRow
from memesift.inputs.rows import Row as Row
from memesift.inputs.rows import RowReader, restore_integer
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.schema.policy import HATE

log = logging.getLogger(__name__)

Where = TypeVar("Where", bound=Place, default=Path, covariant=True)

_IN_AN_EXPORT = {"label", "label_id", "who", "source"}
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+e\+\d\d", re.IGNORECASE)


class Rows(Generic[Where]):
    """The rows of one file or folder. Pictures are decoded as the rows are iterated, so only one is in memory."""

    def __init__(self, path: Where, layout: Layout, *, labelled: bool | None) -> None:
        """If `labelled` is None, labels are read if the file has any."""
        self.path, self.is_folder = path, path.is_dir()
        if self.is_folder:  # the other flags are about the data files that a command may read with it
            layout = Layout(positive=layout.positive, policy=layout.policy)
        self.records = Records(folder_records(path, layout)) if self.is_folder else read_records(path, layout)
        self.columns = list(dict.fromkeys(name for record in self.records for name in record.cells))
        if labelled is not False and (answers := self._column_of_answers(layout)):
            layout = replace(layout, columns={**layout.columns, "label": answers})
        self._layout = layout
        self.roles = layout.find_columns(self.columns)
        self.labelled = layout.has_labels(self._cells("label")) if labelled is None else labelled
        self._check_columns()
        self.unknown = 0
        """How many rows were left out because the column that is named for the policy does not label them."""
        if self.labelled:
            self._check_policy()
            self._leave_out_unknown()
        if "caption" in self.roles:  # also in a row that has no text
            layout = replace(layout, columns={**layout.columns, "caption": self.roles["caption"]})
        self.reader = RowReader(path, layout, self.labelled, self.is_folder, self._uploaded_twice())

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Row | BadRow]:
        return self.checked(lambda _: None)

    def checked(self, check: Callable[[Meme], object], meme_reader: MemeReader = NO_READER) -> Iterator[Row | BadRow]:
        """Yields the rows. A row is also bad if `check` raises a BadInputError for its meme."""
        return (self.reader.read(record, check, meme_reader) for record in self.records)

    @property
    def identity(self) -> str:
        """A string that is equal for two files with the same rows, whose pictures are in the same folder."""
        return f"{self.records.digest} {self.roles} {self.reader.pictures.resolve()}"

    def column(self, name: str) -> str | None:
        """Returns the file's own spelling of a column's name."""
        return name if name in self.columns else next((c for c in self.columns if plain(c) == plain(name)), None)

    def list_columns(self) -> str:
        return f"Its columns are: {', '.join(map(repr, self.columns))}."

    def _cells(self, role: str) -> Iterator[object]:
        return (record.cells.get(self.roles[role]) for record in (self.records if role in self.roles else ()))

    def _column_of_answers(self, layout: Layout) -> str | None:
        """In a labelling tool's export, finds the question whose answers are the labels."""
        questions = {name.removesuffix(RESPONSES): name for name in self.columns if name.endswith(RESPONSES)}
        if "label" in layout.columns:
            return next(
                (name for each, name in questions.items() if plain(each) == plain(layout.columns["label"])), None
            )
        answers = {each: [record.cells.get(name) for record in self.records] for each, name in questions.items()}
        relevant = [each for each in questions if layout.asks_about_the_policy(each, answers[each])]
        named = [each for each in relevant if plain(each) == plain(layout.policy) and layout.policy != HATE]
        likely = named or list(filter(layout.is_label_column, relevant)) or relevant
        if not likely and (not questions or "label" in layout.find_columns(self.columns)):
            return None
        if len(questions) == 1 and not layout.knows_any(*answers.values()):
            likely = list(questions)  # each row then names its unknown answer
        if len(likely) != 1:
            raise BadInputError(
                f"It is not clear which question of {self.path} is about {layout.policy}: "
                f"{', '.join(map(repr, questions))}. Name it with --column label=NAME."
            )
        return questions[likely[0]]

    def _uploaded_twice(self) -> frozenset[str]:
        uploads = {name for name in map(str, self._cells("img")) if name_before_upload(name)}
        counts = Counter(map(name_before_upload, uploads))
        return frozenset(name for name, count in counts.items() if name and count > 1)

    def _leave_out_unknown(self) -> None:
        """In a file with a column for each policy, a row need not have been judged under all of them."""
        column, total = self.roles["label"], len(self.records)
        if plain(column) != plain(self._layout.policy) or "label" in self._layout.columns:
            return
        self.records = Records(each for each in self.records if each.fault or is_given(each.cells.get(column)))
        self.unknown = total - len(self.records)
        if not self.records:
            raise BadInputError(f"No row of {self.path} has a label in the column {column!r}.")
        if self.unknown:
            log.info(
                "%s: passing over %d of %d rows, which have no label in %r.", self.path, self.unknown, total, column
            )

    def _check_policy(self) -> None:
        """Refuses labels that say that they were given under another policy."""
        wanted, label = self._layout.policy, plain(self.roles["label"])
        is_an_export = set(self.columns) >= _IN_AN_EXPORT
        if column := self.column("policy"):
            named = {str(cell) for record in self.records if (cell := record.cells.get(column))}
        else:
            named = {HATE} if is_an_export else set()  # an export from before there were policies
        if label == plain(wanted) or not (others := sorted(each for each in named if plain(each) != plain(wanted))):
            return
        fault = f"{self.path} has labels under the policy {others[0][:60]!r}"
        if is_an_export or wanted != HATE or label in ("violates", "violating"):
            raise BadInputError(
                f"{fault}, so it was not read for {wanted}. Name its policy with --policy NAME. If its labels do hold "
                f"for {wanted}, write that in its column `policy`."
            )
        log.warning("%s, and they are read for hate. To read them for another, pass --policy NAME.", fault)

    def _check_columns(self) -> None:
        if self.is_folder and self.labelled and "label" not in self.roles:
            raise BadInputError(
                f"{self.path} has no class folders, so its pictures have no labels. Put them in violating/ and "
                "allowed/ under it, or name the folder of the violating ones with --positive NAME."
            )
        names, found, listing = self.columns, self.roles, self.list_columns()
        if not names:
            fault = next((f" Line {record.line}: {record.fault}" for record in self.records), "")
            raise BadInputError(f"{self.path} has no rows that can be read.{fault}")
        needed = set(self._layout.columns) - {"label"} | ({"label"} if self.labelled else set())
        if not found.keys() & {"img", "text", "caption"}:
            needed.add("text")
        for role in sorted(needed - found.keys()):
            usual = self._layout.policy if role == "label" and self._layout.policy != HATE else role
            name = self._layout.columns.get(role, usual)
            raise BadInputError(f"{self.path} has no column {name!r}. {listing} Name one with --column {role}=NAME.")
        if self.labelled and self._layout.would_erase_violations(self._cells("label")):
            raise BadInputError(f"--positive matches no label in {self.path}, whose violations would all be misread.")
        if set(names) - set(found.values()):
            for role in sorted({"img", "text"} - found.keys()):
                log.warning("%s is read with no %r. %s Name one with --column %s=NAME.", self.path, role, listing, role)
        if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, map(str, map(restore_integer, self._cells("id")))), None):
            log.warning("%s has ids such as %s, which have lost digits. Keep ids as text.", self.path, rounded)
