"""Cuts a byte stream into blocks of whole lines, without waiting for more than has arrived."""

import codecs
import fcntl
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase, IncrementalNewlineDecoder

from garbf.errors import InputError

MAX_LINE = 2**20
_BLOCK = 2**22
_PIPE = 2**20


def blocks(source: BufferedIOBase, encoding: str) -> Iterator[bytes]:
    """Each block is UTF-8, and its lines all end in a line feed."""
    with suppress(AttributeError, OSError):  # Linux's usual 64 KiB would keep a fast writer's blocks small
        fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, _PIPE)
    rest, more = "", True
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        while more:
            more = bool(arrived := source.read1(_BLOCK))
            lines, end, rest = (rest + decoder.decode(arrived, final=not more)).rpartition("\n")
            if end:
                yield (lines + end).encode()
            if len(rest) > MAX_LINE:
                raise InputError(f"A line is longer than the limit of {MAX_LINE:,} characters.")
    except UnicodeError as error:
        raise InputError(f"The input cannot be read as {encoding}: set --encoding. ({error})") from None
    if rest:
        yield f"{rest}\n".encode()
