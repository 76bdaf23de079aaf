"""The size that a video file states for itself. FFmpeg reads a shorter one without complaint."""

from typing import BinaryIO

_MATROSKA = b"\x1aE\xdf\xa3"
_MATROSKA_SEGMENT = b"\x18S\x80g"
#: What a recorder that cannot go back leaves in place of an AVI's size.
_UNKNOWN_RIFF_SIZES = (0, 2**32 - 1)


def _avi_size(file: BinaryIO) -> int:
    """A large AVI is a row of RIFF chunks, each with its size after its name."""
    end = 0
    while True:
        file.seek(end)
        header = file.read(8)
        size = int.from_bytes(header[4:], "little")
        if not header.startswith(b"RIFF") or size in _UNKNOWN_RIFF_SIZES:
            return end
        end += 8 + size


def _matroska_size(head: bytes) -> int:
    """A segment's size is a number whose leading zeros tell how many bytes it has."""
    before, mark, after = head.partition(_MATROSKA_SEGMENT)
    if not after:
        return 0
    length = 9 - after[0].bit_length()
    unknown = 2 ** (7 * length) - 1
    size = int.from_bytes(after[:length], "big") & unknown
    return 0 if size == unknown else len(before) + len(mark) + length + size


def stated_size(file: BinaryIO) -> int:
    """In bytes, or 0 if the file does not say."""
    file.seek(0)
    head = file.read(256)
    return _matroska_size(head) if head.startswith(_MATROSKA) else _avi_size(file)
