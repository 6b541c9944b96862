"""Users' levels: what loads, and what is refused with which message."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setle.errors import InvalidInput
from setle_agents.create.env import CreateEnv
from setle_agents.create.levels.expressions import parse
from setle_agents.create.levels.files import MAX_FILE_BYTES, load_level
from setle_agents.create.levels.objects import OBJECTS

LEVEL = {
    "name": "Slide \U0001f468\u200d\U0001f527",
    "lvl_type": "marker",
    "target": "[0.2, -0.3 + OFFSET]",
    "goal": [-0.6, "-3 / 5"],
    "place_walls": "True",
    "rnd": {"target, floor:1": "[uniform(-MID_NOISE, MID_NOISE), 0]", "nobody": [1, 1]},
    "env": [
        {"name": "marker_ball", "pos": [0.7, 0.8]},
        {"name": "floor", "id": 1, "pos": [0.2, -0.3], "color": "GREEN"},
        {"name": "floor", "pos": [-0.6, -0.7]},
        {"name": "ramp", "pos": [0.6, 0.3], "length": 20, "angle": "np.pi / 6"},
    ],
}


def with_object(**keys):
    return {"env": [LEVEL["env"][0], {"name": "floor", "pos": [0, 0], **keys}]}


def test_a_level_loads_with_its_expressions_and_shared_noise():
    level = load_level(LEVEL)
    assert (*level.target, *level.goal) == pytest.approx((0.2, -0.19, -0.6, -0.6))
    assert level.objects[3].part.angle == math.pi / 6
    assert level.objects[1].part.colour == (0, 255, 0)
    laid = level.layout(np.random.default_rng(0))
    assert laid.target[0] == laid.objects[1].position[0] != 0.2
    assert laid.objects[2] == level.objects[2]


def test_the_order_of_keys_changes_nothing():
    entries = [("target", "[uniform(0, 0.1), 0]"), ("goal", "[0, uniform(0, 0.1)]")]
    assert load_level(LEVEL | {"rnd": dict(entries)}) == load_level(LEVEL | {"rnd": dict(entries[::-1])})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_load_as_people_save_them(tmp_path, encoding):
    path = tmp_path / "slide.json"
    path.write_text("\n" + json.dumps(LEVEL, indent=2) + "\n\n", encoding, newline="\r\n")
    assert load_level(path) == load_level(str(path)) == load_level(LEVEL)


@pytest.mark.parametrize("name", OBJECTS)
def test_every_object_meets_the_target_and_is_drawn(name):
    required = {"ramp": {"length": 9, "angle": 1}, "ball": {"mass": 1, "radius": 2}}.get(name, {})
    objects = [{"name": name, "pos": [0, 0], **required}, {"name": "floor", "pos": [0, -0.8]}]
    env = CreateEnv({"name": name, "target": [0, 0.4], "goal": [0.9, 0.9], "env": objects})
    env.reset(seed=0)
    seen = env.ground_truth()[0]
    contacts = env.scene.track_contacts()
    env.scene.advance(300)
    assert seen.visible.any()
    assert any(contact.other is seen.thing for contact in contacts)


@pytest.mark.parametrize(
    ("change", "key", "cause"),
    [
        ({"target": "open('x')"}, "target", "not allowed"),
        ({"target": "[9 ** 9, 0]"}, "target", "not allowed"),
        ({"target": "[uniform(0, 1), 0]"}, "target", "in `rnd` only"),
        ({"target": "[0, 1"}, "target", "well-formed"),
        ({"target": "[0] * 2"}, "target", "not lists"),
        ({"goal": [40, 40]}, "goal", "the world is -1 to 1"),
        ({"goal": [math.nan, 0]}, "goal", "finite"),
        ({"goal": [True, 0]}, "goal", "expected a number"),
        ({"goal": "[" + "-" * 40 + "1, 0]"}, "goal", "nested"),
        ({"goal": "1+" * 5000}, "goal", "limit"),
        ({"rnd": {"goal": "[1 / uniform(-1, 1), 0]"}}, "rnd.goal", "divide by zero"),
        ({"rnd": {"goal": "random.choice([[0, 0], 1])"}}, "rnd.goal", "same shape"),
        ({"rnd": {"goal": "random.choice([])"}}, "rnd.goal", "not empty"),
        ({"target_sec_goals": [0.1, 0.2]}, "target_sec_goals[0]", "[x, y]"),
        ({"place_wall": True}, "place_wall", "Did you mean 'place_walls'"),
        ({"place_walls": "maybe"}, "place_walls", "true or false"),
        ({"max_num_steps": 2.5}, "max_num_steps", "whole number"),
        ({"reward": "dense"}, "reward", "sparse"),
        ({"env": []}, "env[0]", "marker"),
        ({"env": [3]}, "env[0]", "JSON object"),
        ({"env": LEVEL["env"] * 100}, "env", "at most 256"),
        ({"lvl_type": "plain", "marker_must_hit": True}, "marker_must_hit", "needs a marker"),
        (with_object(name="flor"), "env[1].name", "Did you mean 'floor'"),
        (with_object(name="ramp", angle=1), "env[1].length", "required"),
        (with_object(length=-1), "env[1].length", "from 0.01 to 1000"),
        (with_object(lenght=3), "env[1].lenght", "Did you mean 'length'"),
        (with_object(color="blurple"), "env[1].color", "colour name"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_cause(tmp_path, change, key, cause):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(LEVEL | change))
    with pytest.raises(InvalidInput) as error:
        load_level(path)
    assert str(error.value).startswith(f"Level file {path}: `{key}`: ")
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"", "not valid JSON"),
        (b'{"name": "a",\n}', "line 2"),
        (b"[]", "JSON object"),
        (b'{"name": "a", "name": "b"}', "twice"),
        (b'{"name": "caf\xe9"}', "UTF-8"),
        pytest.param(b"[" * 100_000, "not valid JSON", id="deep"),
        pytest.param(b" " * (MAX_FILE_BYTES + 1), "larger", id="large"),
    ],
)
def test_a_broken_file_is_named(tmp_path, content, cause):
    path = tmp_path / "mine.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InvalidInput, match=rf"mine\.json.*{cause}"):
        load_level(path)


def test_an_expression_is_never_run(tmp_path):
    witness = tmp_path / "ran"
    with pytest.raises(InvalidInput):
        parse(f"open({str(witness)!r}, 'w')", draws=True)
    assert not witness.exists()


def combine(left, sign, right):
    a, b = left[1], right[1]
    return f"({left[0]} {sign} {right[0]})", {
        "+": a + b,
        "-": a - b,
        "*": a * b,
        "/": a / b if b else math.nan,
    }[sign]


ARITHMETIC = st.recursive(
    st.integers(-9, 9).map(lambda n: (str(n), n)) | st.just(("np.pi", math.pi)),
    lambda inner: st.builds(combine, inner, st.sampled_from("+-*/"), inner),
    max_leaves=6,
)
TOKENS = [
    *"[](),+-*/.: 019ejx'\\\n\0",
    "uniform(",
    "random.choice(",
    "np.pi",
    "OFFSET",
    "1e400",
    "lambda",
    "if",
]
TEXT = st.text(max_size=20) | st.lists(st.sampled_from(TOKENS), max_size=12).map("".join)
DRAWS = st.recursive(
    st.sampled_from(["0", "1", "-0.5", "1e-300", "1e11"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["[{}, {}]", "uniform({}, {})", "random.choice([{}, {}])", "{} / {}", "{} * {}", "{} - {}"]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 2) | TEXT | DRAWS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["goal", "pos", "x"]), inner),
    max_leaves=4,
)
LEVEL_KEYS = [
    *LEVEL,
    "max_num_steps",
    "target_ball_radius",
    "marker_sec_goals",
    "moving_goal",
    "overlap_thresh",
]
OBJECT_KEYS = [
    "name",
    "pos",
    "id",
    "color",
    "length",
    "size",
    "angle",
    "mass",
    "friction",
    "vel",
    "thickness",
]


@given(ARITHMETIC)
def test_arithmetic_is_right(case):
    text, value = case
    if math.isnan(value):
        with pytest.raises(InvalidInput, match="zero"):
            parse(text)
    else:
        assert parse(text).value() == pytest.approx(value)


@settings(max_examples=400)
@given(TEXT | DRAWS)
def test_any_text_is_refused_or_gives_finite_numbers(text):
    try:
        expression = parse(text, draws=True)
    except InvalidInput:
        return
    json.dumps(expression.value(np.random.default_rng(0)), allow_nan=False)


@settings(max_examples=300)
@given(st.sampled_from(LEVEL_KEYS + OBJECT_KEYS), st.sampled_from(list(OBJECTS)), JSON)
def test_any_value_is_refused_or_plays(key, name, value):
    change = with_object(**{"name": name, key: value}) if key in OBJECT_KEYS else {key: value}
    try:
        env = CreateEnv(LEVEL | change)
    except InvalidInput:
        return
    env.reset(seed=0)
    observation, reward, *_ = env.step((1, [0.3, 0.3]))
    assert observation in env.observation_space
    assert math.isfinite(reward)
