"""What travels between the API and the worker."""

from setle.checks import Array
from setle.records import Record, Window
from setle.sizes import Sizes

ENCODE = "/v1/encode"
ENCODE_ALL = "/v1/encode-all"
ENCODE_EPISODES = "/v1/encode-episodes"
ENCODERS = "/v1/encoders"
STEP_STREAM = "/v1/step-stream"
STATUS = "/v1/status"


class WindowJob(Window, frozen=True, kw_only=True):
    encoder: str
    sizes: Sizes


class EpisodesJob(Record, frozen=True):
    encoder: str
    sizes: Sizes
    episodes: list[Window]


class Embedding(Record, frozen=True):
    embedding: Array


class EmbeddedEpisode(Record, frozen=True):
    """`moments` holds its rows one after another."""

    whole: Array
    moments: Array


class Status(Record, frozen=True):
    """`windows` over `batches` is the mean size of a batch of step requests."""

    status: str
    device: str
    windows: int
    batches: int
