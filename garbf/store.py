"""The state of a bank's streams: allocating it, and moving it in and out."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from garbf import arguments
from garbf.arrays import Arrays, Integers, leaves
from garbf.errors import InputError
from garbf.history import blank_history, export_history, restore_history
from garbf.intervals import blank_errors

if TYPE_CHECKING:
    from garbf.model import Model

_REPLAY = 2048  # samples kept to train a one-step twin, from which `forecast` takes its path
_HISTORY = "history."


class Store:
    """Every array has a leading stream axis, and a stream of zeros is a fresh one."""

    def __init__(self, model: "Model", streams: int, inputs: int) -> None:
        if streams < 0 or inputs < 0:
            raise InputError(f"a bank cannot have {streams} streams and {inputs} inputs")
        self.model, self.inputs = model, inputs
        self.in_flight: dict[int, Any] = {}
        """By stream, work that `Model.attend` is waiting for. It is dropped with the stream's state."""
        replay = _REPLAY if model.horizon > 1 and model.memory is None else 0
        self._allocate(streams, max(model.reach, replay))

    def __len__(self) -> int:
        return len(self.history.count)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays())

    def checked(self, streams: ArrayLike) -> Integers:
        return arguments.streams(streams, len(self))

    def resize(self, streams: int) -> None:
        """Add fresh streams at the end, or drop the last ones. This copies the rest, so grow by doubling."""
        before = self._arrays()
        self._allocate(streams, self.history.length)
        for array in reversed(self._arrays()):
            kept = before.pop()[:streams]
            array[: len(kept)] = kept
        self.in_flight = {stream: work for stream, work in self.in_flight.items() if stream < streams}

    def reset(self, streams: ArrayLike) -> None:
        """Make `streams` forget everything."""
        chosen = self.checked(streams)
        for array in self._arrays():
            array[chosen] = 0
        for stream in chosen.tolist() if self.in_flight else ():
            self.in_flight.pop(stream, None)

    def export(self, streams: ArrayLike) -> Arrays:
        """A copy of the state of `streams`, free of padding. Every array has a leading stream axis."""
        chosen = self.checked(streams)
        arrays = {_HISTORY + name: array for name, array in export_history(self.history, chosen).items()}
        for name, array, entries in self._layout():
            arrays[name] = array[chosen] if entries is None else array[chosen].take(entries, axis=1)
        return arrays

    def restore(self, streams: ArrayLike, arrays: Arrays) -> None:
        """Give `streams` the state that `export` took from a bank with the same model and inputs."""
        chosen = self.checked(streams)
        for name, empty in self.export(chosen[:0]).items():
            found, needed = arrays.get(name), (len(chosen), *empty.shape[1:])
            if found is None or found.shape != needed or found.dtype != empty.dtype:
                held = "nothing" if found is None else f"{found.dtype} {found.shape}"
                raise InputError(
                    f"this state is another model's: {name} needs {empty.dtype} {needed}, not {held}"
                )
        self.reset(chosen)
        own = {name.removeprefix(_HISTORY): arrays[name] for name in arrays if name.startswith(_HISTORY)}
        restore_history(self.history, chosen, own)
        for name, array, entries in self._layout():
            array[chosen if entries is None else np.ix_(chosen, entries)] = arrays[name]

    def adopt(self, other: "Store", streams: Integers, room: int) -> None:
        """Become a copy of `streams` of `other`, with `room` for a longer history."""
        if (len(self), self.history.length) != (len(streams), other.history.length + room):
            self._allocate(len(streams), other.history.length + room)
        self.history.samples[:], self.history.known[:] = 0.0, False
        restore_history(self.history, np.arange(len(streams)), export_history(other.history, streams))
        for array, source in zip(self._learnt, other._learnt, strict=True):
            source.take(streams, axis=0, out=array, mode="clip")  # the only mode that makes no second copy

    def _allocate(self, streams: int, length: int) -> None:
        self.history = blank_history(streams, self.inputs, length)
        self.errors = blank_errors(streams, self.model.horizon)
        self.state = self.model.blank(streams, self.inputs)
        self._learnt = [array for _, array in leaves((self.errors, self.state))]

    def _arrays(self) -> list[NDArray[Any]]:
        return [part for part in self.history if isinstance(part, np.ndarray)] + self._learnt

    def _layout(self) -> list[tuple[str, NDArray[Any], Integers | None]]:
        entries = {f"model.{name}": at for name, at in self.model.unpadded(self.inputs).items()}
        named = (*leaves(self.errors, "errors"), *leaves(self.state, "model"))
        return [(name, array, entries.get(name)) for name, array in named]
