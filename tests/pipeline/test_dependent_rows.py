"""Dependent rows: periods, neighbours, and the rows that share a part of their id."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

from scoregain import check, compare, select, tune_rule
from scoregain.stats.inference.dependence import BlockMeans

from conftest import codes, message


def test_a_lead_that_has_ended_passes_only_within_a_tolerance():
    rng, month = np.random.default_rng(0), np.repeat(np.arange(16), 200)
    old = rng.standard_normal(len(month))
    new = old + rng.standard_normal(len(month)) + np.where(month < 13, 0.6, -0.1)
    result = check(None, old, new, time=month)
    assert (result.verdict, result.gain.low > 0) == ("inconclusive", True)
    assert "gain_may_not_last" in codes(result)
    assert check(None, old, new, time=month, tolerance=1).verdict == "no_worse"


def test_swings_within_a_month_count_as_noise_in_the_outlook(monkeypatch):
    factors, outlook = [], BlockMeans.outlook
    monkeypatch.setattr(
        BlockMeans, "outlook", lambda self, *a: factors.append(self.passing) or outlook(self, *a)
    )
    rng, days = (
        np.random.default_rng(0),
        np.datetime64("2030-01-01") + np.arange(730).astype("m8[D]"),
    )
    shuffled, noise = rng.permutation(730), rng.standard_normal(730)
    check(None, 0 * noise, 2 + lfilter([1], [1, -0.6], noise)[shuffled], time=days[shuffled])
    assert 2 < factors[-1] < 5  # the long-run variance is (1 + 0.6) / (1 - 0.6) times as large
    check(None, 0 * noise, 2 + noise + np.arange(730) / 730, time=days)
    assert factors[-1] < 1.6  # chance alone; a drift is no swing


def test_the_gain_in_auc_allows_for_period_effects():
    rng, month = np.random.default_rng(0), np.repeat(np.arange(12), 400)
    y, tilt = rng.random(len(month)) < 0.3, np.tile([-0.5, 0.5], 6)[month]
    old, new = rng.standard_normal((2, len(y))) + y * np.array([1 - tilt, 1 + tilt])
    result = compare(y, old, new, time=month)
    later = month >= 12 - len(result.periods)
    by_month = [
        roc_auc_score(y[month == at], new[month == at])
        - roc_auc_score(y[month == at], old[month == at])
        for at in np.unique(month[later])
    ]
    assert result.auc_gain.standard_error > 0.9 * np.std(by_month, ddof=1) / len(by_month) ** 0.5


def answers(questions, samples):
    rng, question = np.random.default_rng(0), np.repeat(np.arange(questions), samples)
    old, new = (
        rng.standard_normal((2, len(question))) + rng.normal(size=(2, questions))[:, question]
    )
    sample = np.tile(np.arange(samples), questions)
    return pd.DataFrame({"sample": sample, "question": question, "old": old, "new": new})


def test_the_part_with_dependent_rows_is_chosen_whatever_its_place_or_size():
    result = check(None, "old", "new", data=answers(15, 40), id="sample,question")
    assert "'question' recurs" in message(result, "clustered_by_id")


def test_a_part_with_few_values_is_no_cluster():
    rows = answers(3, 100).assign(sample=np.arange(300))
    assert "clustered_by_id" not in codes(
        check(None, "old", "new", data=rows, id="question,sample")
    )


def test_a_rule_that_gains_by_chance_is_not_adopted_over_time():
    rng, month = np.random.default_rng(8), np.repeat(np.arange(8), 150)
    risk = rng.beta(2, 3, len(month))
    rows = rng.random(len(month)) < risk, risk
    result = tune_rule(*rows, time=month)
    assert (result.verdict, result.gain.value > 0) == ("argmax", True)
    assert tune_rule(*rows, time=month, accept="gain_may_not_last").verdict == "adopt"


def clustered_forecasts(rows=1200):
    """Two equal forecasts, whose errors are shared by runs of 40 rows."""
    rng = np.random.default_rng(0)
    errors = rng.standard_normal((2, rows)) + 2 * rng.standard_normal((2, rows // 40)).repeat(40, 1)
    y = 10 * rng.standard_normal(rows)
    return np.array([y, *(y + errors)])


def absolute_loss(y, forecast):
    return np.abs(y - forecast).mean()


@pytest.mark.parametrize("metric", ["mae", pytest.param(absolute_loss, marks=pytest.mark.slow)])
def test_dependent_neighbours_widen_the_interval_as_their_groups_would(metric):
    rows = clustered_forecasts()
    mixed = np.random.default_rng(0).permutation(rows, 1)
    found, shuffled = check(*rows, metric=metric), check(*mixed, metric=metric)
    grouped = check(*rows, metric="mae", groups=np.arange(1200) // 40).gain.standard_error
    assert "dependent_rows" in codes(found)
    assert "dependent_rows" not in codes(shuffled)
    assert 2 * shuffled.gain.standard_error < grouped
    assert 0.8 * grouped < found.gain.standard_error < 2 * grouped


@pytest.mark.parametrize("by", range(3))
def test_sorting_by_the_label_or_a_score_changes_nothing(by):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.3
    logits = y - rng.normal([[0], [2]], size=(2, 2000))
    rows = np.array([y, *(1 / (1 + np.exp(-logits)))])
    expected, found = (check(*some).gain for some in (rows, rows[:, np.argsort(rows[by])]))
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))


@pytest.mark.slow
def test_a_fit_does_not_learn_the_labels_of_neighbours():
    """Each customer has one label. The new score is noise that is alike within a customer."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        customer, traits = np.repeat(np.arange(60), 50), rng.standard_normal((2, 60))
        y = (rng.logistic(size=60) < 1.5 * traits[0])[customer]
        old, new = traits[:, customer] + rng.normal(0, 0.6, (2, 3000))
        assert compare(y, old, new).verdict in ("keep", "inconclusive")
        assert select(y, {"old": old, "new": new}, incumbent="old").verdict != "ensemble"


@pytest.mark.slow
def test_rules_and_ensembles_allow_for_dependent_neighbours():
    rng = np.random.default_rng(0)
    logit, other = rng.standard_normal((2, 6000))
    shift, slope = 1.5 * rng.standard_normal((2, 30)).repeat(200, 1)
    y = rng.logistic(size=6000) < logit + shift + (slope + 1) * other - 1
    rows = np.array([y, *(1 / (1 + np.exp(-np.array([logit - 2, other]))))])

    def errors(y, old, new):
        scores = {"old": old, "new": new}
        results = tune_rule(y, old), select(y, scores, incumbent="old", metric="auc")
        return np.array([result.gain.standard_error for result in results])

    assert (errors(*rows) > 1.3 * errors(*rng.permutation(rows, 1))).all()


def test_a_trend_does_not_pass_for_a_sorted_column():
    rng, trend = np.random.default_rng(0), np.arange(400.0)
    y = trend + 8 * rng.standard_normal(20).repeat(20) + rng.standard_normal(400)
    assert "dependent_rows" in codes(check(y, trend + 3, trend - 3))


def test_sorting_by_the_label_does_not_hide_clusters():
    rng, customer = np.random.default_rng(0), np.arange(2000) // 20
    logits = 2 * rng.standard_normal((2, 100))[:, customer] + rng.normal(0, 0.5, (2, 2000))
    y = customer < 30
    assert "dependent_rows" in codes(check(y, *(1 / (1 + np.exp(-logits - y)))))


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (partial(check, metric="mae"), "gain"),
        pytest.param(partial(compare, loss="squared_error"), "switch_gain", marks=pytest.mark.slow),
    ],
)
def test_dependent_neighbours_widen_the_intervals_of_segments(call, field):
    rows = np.array([*clustered_forecasts(2400), np.arange(2400) // 1200])

    def error(y, old, new, segment):
        parts = call(y, old, new, segments=segment.astype(int)).segments
        return sum(getattr(p, field).standard_error for p in parts)

    assert error(*rows) > 2 * error(*np.random.default_rng(0).permutation(rows, 1))


def test_a_metric_at_a_cut_off_is_widened_for_copied_rows_but_not_for_independent_ones():
    def checked(seed, copies):
        rng = np.random.default_rng(seed)
        y, noise = rng.random(1200 // copies) < 0.3, rng.standard_normal((3, 1200 // copies))
        old, new = (np.repeat(y + noise[0] + 0.2 * own, copies) for own in noise[1:])
        metric = "recall@fpr=0.1"
        return check(np.repeat(y, copies), old, new, metric=metric, accept="duplicate_rows")

    assert sum("dependent_rows" in codes(checked(seed, 1)) for seed in range(8)) <= 1
    assert "dependent_rows" in codes(checked(0, 8))
