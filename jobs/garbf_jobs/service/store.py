"""The durable state: changes go into the log, and come back from the checkpoint and the log after it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

from garbf_cluster.live.shard import Call
from garbf_jobs.service import checkpoint
from garbf_jobs.service.directory import Change, Directory
from garbf_jobs.service.log import Log

_REPLAY_ROWS = 50_000
_REPLAY_CALLS = 1_000


class Store:
    def __init__(self, folder: Path, directory: Directory) -> None:
        """Bring `directory` up to the last sound record in `folder`."""
        self.folder, self.directory = folder, directory
        self.log = Log(folder)
        self.saved = 0
        """The record that the checkpoint is current to."""
        with checkpoint.load(folder) as saved:
            if saved:
                self.saved = saved.record
                directory.restore(*saved.directory())
        for payload in self.log.recover(self.saved):
            directory.apply(self._decode(payload))
        self.log.trim(self.saved)

    def commit(self, change: Change) -> int:
        """Log a change, apply it to the directory and return its record. On OSError nothing has changed."""
        record = self.log.append(orjson.dumps(list(change.names.items())) + b"\n" + change.rows.tobytes())
        self.directory.apply(change)
        return record

    def history(self, shard: int, shards: int, until: int) -> Iterator[list[Call]]:
        """The calls that bring an empty shard up to record `until`, whatever shards wrote the state."""
        after, current_to = 0, np.zeros(len(self.directory.names), np.int64)
        with checkpoint.load(self.folder) as saved:
            if saved:
                after = saved.record
                for index, part in enumerate(saved.parts):
                    slots = np.array(part.slots)
                    current_to[slots] = part.record
                    if (ours := slots % shards == shard).any():
                        yield [("restore", slots[ours], saved.states(index)[ours])]
        calls: list[Call] = []
        size = 0
        for record, payload in self.log.read(after, until):
            names, rows = self._decode(payload)
            for slot, name in names.items():
                if name is None and slot % shards == shard and current_to[slot] < record:
                    calls.append(("reset", slot))
            rows = rows[(rows["slot"] % shards == shard) & (current_to[rows["slot"]] < record)]
            if len(rows):
                calls.append(("replay", rows.tobytes()))
            size += len(rows)
            if size >= _REPLAY_ROWS or len(calls) >= _REPLAY_CALLS:
                yield calls
                calls, size = [], 0
        yield calls

    def _decode(self, payload: bytes) -> Change:
        names, _, rows = payload.partition(b"\n")
        return Change(dict(orjson.loads(names)), np.frombuffer(rows, self.directory.row_type))
