import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

from setle_agents.experiments.grid.pictures import learning_band
from setle_agents.experiments.statistics import Bound, censored_median, mean_of
from setle_agents.experiments.text import slug, table
from setle_agents.running.run import RunResult


@pytest.mark.parametrize(
    ("times", "median", "low", "high"),
    [
        ([10, 30, 20], "20", "10", "30"),
        ([10, None, 20], "20", "10", "> 100"),
        ([10, None, None], "> 100", "10", "> 100"),
        ([10, None], "> 55", "10", "> 100"),
        ([100], "100", "100", "100"),
    ],
)
def test_unsolved_runs_are_censored(times, median, low, high):
    steps = censored_median(times, [100] * len(times))
    assert [str(bound) for bound in (steps.median, *steps.range)] == [median, low, high]
    assert (steps.interval is None) == (len(times) == 1)


@given(st.lists(st.integers(1, 200), min_size=2, max_size=9))
def test_a_censored_figure_is_below_the_truth_and_any_other_equals_it(times):
    limits = [100] * len(times)
    seen = censored_median([time if time <= 100 else None for time in times], limits)
    true = censored_median(times, limits)
    pairs = zip(
        (seen.median, *seen.range, *seen.interval), (true.median, *true.range, *true.interval), strict=True
    )
    for bound, truth in pairs:
        assert bound.value <= truth.value if bound.censored else bound.value == truth.value


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(1).integers(1000, 2000, 40)
    ours = {
        np.mean: mean_of([*values, None]).interval,
        np.median: [bound.value for bound in censored_median(values.tolist(), [2000] * 40).interval],
    }
    for statistic, interval in ours.items():
        expected = stats.bootstrap([values], statistic, method="percentile", rng=0).confidence_interval
        assert interval == pytest.approx(expected, rel=0.02)


def test_a_run_that_stopped_early_stays_in_the_curve():
    def result(*curve):
        blank = dict.fromkeys(RunResult.__struct_fields__)
        return RunResult(**{**blank, "env_steps": curve[-1][0], "curve": list(curve)})

    band = learning_band(
        [result((5, 1.0, True)), result((10, 0.0, False), (90, 1.0, True))], by_success=False
    )
    assert (band.steps[0], band.mean[0], band.low[0], band.high[0]) == (10, 0.5, 0, 1)
    assert (band.steps[-1], band.mean[-1], band.mean[-2]) == (90, 0.75, 0.5)


@given(
    st.lists(st.sampled_from([*"a1|\\`*_[]()<>&#~!./", "&lt;", "<b>", "http://x"]), min_size=1).map("".join)
)
def test_labels_stay_text(label):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(table(["A", "B"], [[label, "end"]]))
    cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.children]
    assert cells[2:] == [[("text", label)], [("text", "end")]]
    assert set(slug(label * 100)).isdisjoint("./\\")
    assert len(slug(label * 100)) < 200


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ((15_106, False), (30_000, True), "< 0.51"),
        ((30_000, True), (15_010, False), "> 1.99"),
        ((15_106, False), (30_000, False), "0.50"),
        ((30_000, True), (30_000, True), None),
    ],
)
def test_rounding_leaves_a_bound_on_a_ratio_true(ours, theirs, expected):
    assert Bound(*ours).relative_to(Bound(*theirs)) == expected
