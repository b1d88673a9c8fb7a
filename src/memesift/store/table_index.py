"""The base of the indexes that each process builds from a table once, and then keeps current.

Each new row has a higher number, so an index is kept current by reading the rows after the last one that it has. It
only proposes rows, and each is read again before it counts. That is how a deletion in any process takes effect at once.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, ClassVar, Self, TypeVar, cast
from weakref import WeakKeyDictionary

from sqlalchemy import BigInteger, Column, Connection, Engine, Row, Select, bindparam

from memesift.matching.copy_index import CopyIndex
from memesift.store.database import among
from memesift.store.rising_numbers import RisingNumbers

T = TypeVar("T")

_AT_ONCE = 5000  # rows in memory
_NO_END = 2**63 - 1

_indexes = WeakKeyDictionary[Engine, dict[type, "TableIndex"]]()


class TableIndex(ABC):
    rows: ClassVar[Select[Any]]
    """The rows to index. Its first column is the rising number."""
    numbers: ClassVar[RisingNumbers | None] = None
    """It is needed if concurrent transactions add rows, as their numbers are then committed out of order."""

    def __init__(self) -> None:
        number = self.rows.selected_columns[0]
        self._later_rows = self.rows.where(number > bindparam("last"), number <= bindparam("end", type_=BigInteger))
        self._later_rows = self._later_rows.order_by(number).limit(_AT_ONCE)
        self._lock = threading.Lock()
        self.last = 0

    @classmethod
    def of(cls, connection: Connection) -> Self:
        """Returns this process's index, with every row. The connection must have added none that may be rolled back."""
        known = _indexes.setdefault(connection.engine, {})
        if (index := known.get(cls)) is None or index.is_stale():
            index = known[cls] = cls()
        index.catch_up(connection, cls.numbers.complete_up_to(connection) if cls.numbers else _NO_END)
        return cast(Self, index)

    def catch_up(self, connection: Connection, end: int) -> None:
        """Adds the new rows whose numbers are at most `end`."""
        has_more = end > self.last
        while has_more:
            rows = connection.execute(self._later_rows, {"last": self.last, "end": end}).all()
            if has_more := len(rows) == _AT_ONCE:  # the next page may begin with the same number as this one ends
                rows = [row for row in rows if row[0] < rows[-1][0]]
            with self._lock:  # which is not held while the database is read, as that may hang
                if new := [row for row in rows if row[0] > self.last]:
                    self.add(new)
                    self.last = new[-1][0]

    def is_stale(self) -> bool:
        """Returns True to be built again, which frees the memory of deleted rows."""
        return False

    @abstractmethod
    def add(self, rows: Sequence[Row[Any]]) -> None: ...


def proposed_rows(
    connection: Connection, query: Select[Any], index: CopyIndex, propose: Callable[[T], list[int]], wanted: Sequence[T]
) -> list[list[Row[Any]]]:
    """Returns the rows that an index proposes for each item, in its order. The query's first column has the ids.

    Rows that are gone leave the index, so that they do not crowd out the others.
    """
    proposed, rows = list(map(propose, wanted)), dict[int, Row[Any]]()
    while unread := set(chain.from_iterable(proposed)) - rows.keys():
        rows |= {row[0]: row for row in among(connection, query, cast(Column[Any], query.selected_columns[0]), unread)}
        if gone := unread - rows.keys():
            index.remove(gone)
            proposed = [
                ids if gone.isdisjoint(ids) else propose(each) for each, ids in zip(wanted, proposed, strict=True)
            ]
    return [[rows[each] for each in ids] for ids in proposed]
