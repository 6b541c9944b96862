"""Messages within one long HTTP body: a 2-byte status and a 4-byte length, little-endian, then msgpack."""

import struct

LARGEST_FRAME = 256 * 1024

_HEAD = struct.Struct("<HI")


def frame(body: bytes, status: int = 200) -> bytes:
    return _HEAD.pack(status, len(body)) + body


def take_frame(buffer: bytearray) -> tuple[int, bytes] | None:
    """Removes the first frame and gives its status and body, once all of it has come."""
    if len(buffer) < _HEAD.size:
        return None
    status, size = _HEAD.unpack_from(buffer)
    if size > LARGEST_FRAME:
        raise ConnectionError(f"a frame of {size} bytes is past the limit of {LARGEST_FRAME}")
    if len(buffer) < (end := _HEAD.size + size):
        return None
    body = bytes(buffer[_HEAD.size : end])
    del buffer[:end]
    return status, body
