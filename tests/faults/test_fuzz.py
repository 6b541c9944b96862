"""Whatever the codec or the expression parser is given, it answers with a value or with `InvalidInput`."""

import contextlib
import os

import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from setle import InvalidInput, bodies, wire
from setle.queries import Annotation, RecallBatch, RecallQuery, SearchQuery
from setle_agents.create.levels import expressions
from tests.support.episodes import random_episode

fuzzed = settings(max_examples=int(os.environ.get("SETLE_FUZZ_EXAMPLES", 100)))

EPISODE = random_episode(0, steps=2, objects=2, rich=True, inventory=(1,), metadata={"a": [1, {"b": None}]})
QUERY = RecallQuery(EPISODE.states, EPISODE.steps, reuse={"a": 1}, task="t", reward_weights={"t": 1}, k=2)
RECORDS = st.sampled_from(
    [
        EPISODE,
        QUERY,
        RecallBatch([QUERY]),
        SearchQuery(embedding=[1, 2], encoder="e"),
        Annotation("t", {"a": 1}),
    ]
)
MEDIA_TYPES = st.sampled_from([wire.JSON, wire.MSGPACK])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text()
    | st.binary()
    | st.builds(msgspec.msgpack.Ext, st.integers(0, 127), st.binary(max_size=17)),
    lambda inner: st.lists(inner, max_size=17) | st.dictionaries(st.text(max_size=9), inner),
    max_leaves=20,
)


def check(data, kind, media_type):
    """What is accepted must survive both encodings unchanged, or a store could not give it back."""
    try:
        record = wire.decode(data, kind, media_type)
    except InvalidInput:
        return
    for form in (wire.JSON, wire.MSGPACK):
        assert wire.decode(wire.encode(record, form), kind, form) == record


def places(value):
    """Every (container, key) within a decoded value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@fuzzed
@given(
    RECORDS, MEDIA_TYPES, st.lists(st.tuples(st.integers(0, 9_999), st.integers(0, 3), st.binary(max_size=4)))
)
def test_damaged_bytes(record, media_type, splices):
    data = bytearray(wire.encode(record, media_type))
    for place, cut, put in splices[:3]:
        data[place % len(data) : place % len(data) + cut] = put
    check(bytes(data), type(record), media_type)


@fuzzed
@given(RECORDS, MEDIA_TYPES, MEDIA_TYPES, st.integers(0, 9_999), VALUES)
def test_any_value_in_any_field(record, shape, media_type, choice, value):
    plain = wire.decode(wire.encode(record, shape), dict, shape)
    container, key = (found := list(places(plain)))[choice % len(found)]
    container[key] = value
    with contextlib.suppress(InvalidInput):  # JSON has no form for an extension
        check(wire.encode(plain, media_type), type(record), media_type)


@fuzzed
@given(VALUES, st.binary())
def test_msgpack_is_counted_exactly(value, noise):
    inside = [(type(container) is dict, container[key]) for container, key in places([value])]
    parts = sum(keyed + (not isinstance(item, int | float | None)) for keyed, item in inside)
    longest = max((len(item) for _, item in inside if isinstance(item, list | dict)), default=0)
    assert bodies._count_msgpack(wire.encode(value) + noise) == (len(inside) - 1, parts, longest)
    assert min(bodies._count_msgpack(noise)) >= 0


ATOMS = st.sampled_from(
    [*expressions.CONSTANTS, "0", "1", "1e12", "1e-320", "1e999", "1j", "True", "'a'", "x"]
)
FORMS = [
    "({}+{})",
    "{}-{}",
    "{}*{}",
    "{}/{}",
    "-{}",
    "[{}]",
    "[{},{}]",
    "uniform({},{})",
    "random.choice({})",
]
EXPRESSIONS = st.recursive(
    ATOMS | st.floats(-9, 9).map(repr),
    lambda inner: st.builds(str.format, st.sampled_from([*FORMS, "{}**{}", "{}({})", "{}.a"]), inner, inner),
    max_leaves=8,
)
REPEATED = st.builds(
    lambda part, times: part * times + "1",
    st.sampled_from(["-", "(", "[", "1+", "a."]),
    st.integers(0, 2_100),
)


def within(value, extent):
    if isinstance(extent, expressions.Range):
        slack = 1e-9 * max(1, abs(extent.low), abs(extent.high))
        return extent.low - slack <= value <= extent.high + slack
    return all(within(*pair) for pair in zip(value, extent, strict=True))


@fuzzed
@given(
    EXPRESSIONS | REPEATED | VALUES | st.text(st.characters(exclude_categories=())),
    st.text("\0\f\r\n\\#'é", max_size=2),
)
def test_an_expression_that_parses_stays_within_its_stated_range(source, ending):
    try:
        expression = expressions.parse(source + ending if isinstance(source, str) else source, draws=True)
    except InvalidInput:
        return
    rng = np.random.default_rng(0)
    assert all(within(expression.value(rng), expression.extent) for _ in range(5))
