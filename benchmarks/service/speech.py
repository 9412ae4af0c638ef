"""Live 8 kHz speech in 20 ms frames, with the server, Ray and the client all on one core."""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import garbf
from benchmarks.harness import report
from benchmarks.service.rig import LARGE, as_arrow, create, serving

CHANNELS, RATE, FRAME, FRAMES = 25, 8000, 160, 250


def multiple_of_real_time(feed, frames):
    feed(frames[0])  # which fills the dictionaries
    start = time.perf_counter()
    for frame in frames[1:]:
        feed(frame)
    return CHANNELS * (FRAMES - 1) * FRAME / RATE / (time.perf_counter() - start)


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    clips = sorted(Path(os.environ["GARBF_DATA"], "speech").glob("*.wav"))
    speech = np.concatenate([soundfile.read(clip)[0] for clip in clips])
    channels = np.array([np.resize(np.roll(speech, 3001 * at), FRAME * FRAMES) for at in range(CHANNELS)])
    frames = [frame.ravel() for frame in np.split(channels, FRAMES, axis=1)]
    streams = np.arange(CHANNELS).repeat(FRAME)

    bank = garbf.Bank(create(LARGE), CHANNELS)
    report(
        "bank, × real time",
        multiple_of_real_time(lambda frame: bank.advance(streams, frame), frames),
        at_least=25,
    )
    bodies = [as_arrow({"series": streams.astype(str), "value": frame}) for frame in frames]
    for backend in ("local", "ray"):
        with serving(LARGE, cluster={"backend": backend, "workers": 1}) as server:
            multiple = multiple_of_real_time(partial(server.connect().ask, "/observe"), bodies)
        report(f"service on the {backend} back end, × real time", multiple, at_least=25)
