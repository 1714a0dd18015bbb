"""A frozen sequence of moves that costs nothing to make."""

from collections.abc import Iterator, Sequence
from typing import Any, overload


class _Moves(tuple[int, ...]):
    """A slice of a history. Like the whole, it compares equal to a list."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History | list | tuple) and list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


class History(Sequence[int]):
    """The first `length` moves of a log that only ever grows. It compares equal to a list or tuple."""

    __slots__ = ("_length", "_moves")

    def __init__(self, moves: bytearray, length: int) -> None:
        self._moves = moves
        self._length = length

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[int, ...]: ...
    def __getitem__(self, index: int | slice) -> int | tuple[int, ...]:
        if isinstance(index, slice):
            return _Moves(self._moves[position] for position in range(self._length)[index])
        if not -self._length <= index < self._length:
            raise IndexError(f"there is no move {index} in a history of {self._length} rounds")
        return self._moves[index % self._length]

    def __iter__(self) -> Iterator[int]:
        return iter(self._moves[: self._length])

    def __contains__(self, move: Any) -> bool:
        return move in range(256) and self._moves.find(int(move), 0, self._length) >= 0

    def count(self, move: Any) -> int:
        return self._moves.count(int(move), 0, self._length) if move in range(256) else 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History | list | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self._moves[: self._length], self._length)

    def __repr__(self) -> str:
        return repr(tuple(self))
