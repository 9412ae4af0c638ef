"""The loop that posts decompositions and collects their answers, the same inline and with a pool.

The kernel alone decides when an answer takes effect, so the order and speed of the work here never
change a forecast.
"""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from garbf.arrays import Arrays, Integers
from garbf.bank import Bank, Batch
from garbf.decomposition import Pending, Request
from garbf.kinds.ran.network import SEEN, SHARPNESS, UNITS
from garbf.kinds.ran.pruning import ANSWERED, ASKING, DUE, POSTED
from garbf.lags import lag_request, lags_in

if TYPE_CHECKING:
    from garbf.kinds.ran import RanQr

_COMPANY = 8  # the most streams whose requests travel together
_LEAD = 4  # new lags need this many votes, beyond twice those of the lags in use


@dataclass
class _Round:
    requests: Sequence[Request]
    """Empty once they are sent."""
    pending: Sequence[Pending] = ()


class PruningBank(Bank):
    model: "RanQr"

    @cached_property
    def _unsent(self) -> list[_Round]:
        return []

    @cached_property
    def _places(self) -> Integers:
        """Where each input lies in a stream's flattened history, counted from its newest sample."""
        states, (_, channels, length) = self.plan.ran.embedding, self.history.samples.shape
        return np.concatenate([states.lags, *(at * length + states.input_lags for at in range(1, channels))])

    def attend(self, stream: int) -> None:
        """Let one waiting stream go on."""
        if self.state.rounds.phase[stream] == ASKING:
            self._ask(stream)
            self._send()
        else:
            self._collect(stream)

    def export(self, streams: ArrayLike) -> Arrays:
        """Answers in flight are awaited and stored, so the arrays alone can resume."""
        chosen = self.checked(streams)
        phases = self.state.rounds.phase[chosen]
        for stream in set(chosen[(phases == POSTED) | (phases == DUE)].tolist()):
            self._collect(stream)
        return super().export(chosen)

    def _feed(self, batch: Batch) -> None:
        fed = self._until_waiting(batch, 0, len(batch.values))
        if fed < len(batch.values):
            # The rest goes stream by stream, so that one can wait for its answer while the others go on.
            order = fed + np.argsort(batch.streams[fed:], kind="stable")
            rest = batch._replace(
                streams=batch.streams[order],
                values=batch.values[order],
                inputs=batch.inputs[order],
                out=np.empty(len(order)),
                bands=np.empty((2, len(order))) if batch.bands.size else batch.bands,
            )
            self._take_turns(rest)
            batch.out[order] = rest.out
            if batch.bands.size:
                batch.bands[:, order] = rest.bands

    def _take_turns(self, batch: Batch) -> None:
        streams = batch.streams
        # With few streams, a request that waited for company would leave the ranks idle.
        company = min(_COMPANY, int(np.count_nonzero(streams[1:] != streams[:-1])) // 4)
        phases, turns = self.state.rounds.phase, deque([(0, len(streams), False)])
        while turns:
            start, stop, waited = turns.popleft()
            if waited:
                self._collect(int(streams[start]))
            while (start := self._until_waiting(batch, start, stop)) < stop:
                stream = int(streams[start])
                if phases[stream] == ASKING:
                    self._ask(stream)
                    if len(self._unsent) >= company:
                        self._send()
                else:
                    end = int(streams.searchsorted(stream, "right"))
                    turns.append((start, end, True))
                    start = end
        self._send()

    def _ask(self, stream: int) -> None:
        model, networks = self.model, self.state.ran.network
        samples, head = self.history.samples[stream], int(self.history.head[stream])
        seen = networks.seen[stream, : networks.sizes[stream, SEEN]]
        points = samples.ravel()[head:].take(self._places[seen] + np.arange(model.rows)[:, None])
        gaussians = networks.shapes[stream, seen, : SHARPNESS + 1, : networks.sizes[stream, UNITS]]
        requests = [Request(points, model.energy, gaussians=gaussians)]
        if model.lags is None:
            stretch = samples[0, head : head + 3 * model.window - 1][::-1]
            requests.append(lag_request(stretch, model.lag_energy, model.max_lags))
        self.in_flight[stream] = work = _Round(requests)
        self._unsent.append(work)
        self.state.rounds.phase[stream] = DUE if self.plan.schedule.delay == 1 else POSTED

    def _send(self) -> None:
        if self._unsent:
            pending = iter(self.decomposer.submit([one for work in self._unsent for one in work.requests]))
            for work in self._unsent:
                work.requests, work.pending = (), [next(pending) for _ in work.requests]
            self._unsent.clear()

    def _collect(self, stream: int) -> None:
        work, rounds = self.in_flight[stream], self.state.rounds
        if work.requests:
            self._send()
        units, *lags = [pending.result() for pending in work.pending]
        rounds.keep[stream] = rounds.elected[stream] = False
        rounds.keep[stream, units.columns] = True
        if lags and len(lags[0].columns):
            self._vote(stream, lags_in(lags[0]))
        rounds.phase[stream] = ANSWERED
        del self.in_flight[stream]

    def _vote(self, stream: int, lags: Integers) -> None:
        """Single windows disagree, so the lags change only when the recent ballots favour others."""
        rounds, networks = self.state.rounds, self.state.ran.network
        ballots = rounds.ballots[stream]
        ballot = ballots[rounds.votes[stream] % len(ballots)]
        ballot[: self.model.window], ballot[self.model.window :] = False, True
        ballot[lags] = True
        rounds.votes[stream] += 1
        in_use = np.zeros_like(ballot)
        in_use[networks.seen[stream, : networks.sizes[stream, SEEN]]] = True
        cast, chosen = ballots[: rounds.votes[stream]], ballot.tobytes()
        if chosen != in_use.tobytes():
            support = Counter(map(bytes, cast))
            if support[chosen] >= 2 * support[in_use.tobytes()] + _LEAD:
                rounds.elected[stream] = ballot
