import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from scoregain import InputError, compare, load, tune_rule
from scoregain.engines.rows import Rows
from scoregain.stats.fit.classes import design as class_design
from scoregain.stats.fit.classes import multinomial
from scoregain.stats.fit.classes import rows as class_rows
from scoregain.stats.fit.classes.fitter import ClassFitter
from scoregain.stats.fit.crossfit import Training, seeded_folds

from conftest import assert_same_gains, codes, draw, limits, near, run_json
from rates import RUNS, assert_covers
from simulations.scenarios.multiclass import CLASSES, GaussianClasses
from simulations.studies.multiclass import simulate


def sample(name="complementary", rows=3000):
    return CLASSES[name].draw(rows, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("complementary", "ensemble"), ("subsumed", "replace"), ("new_is_worse", "keep")],
)
@pytest.mark.slow
def test_gains_match_the_truth_though_one_model_is_overconfident(name, verdict):
    y, old, new = sample(name, 20_000)
    result = compare(y, old, new)
    assert (result.verdict, result.classes, result.events) == (verdict, (0, 1, 2), None)
    for gain, true in CLASSES[name].truth.items():
        assert near(getattr(result, gain), true), gain
    assert "Recalibrate the new score" in str(result)
    assert result.old_log_loss.value == pytest.approx(log_loss(y, old))
    assert result.new_auc.value == pytest.approx(roc_auc_score(y, new, multi_class="ovr"))


@pytest.mark.slow
def test_intervals_cover():
    hits = [[hit for _, hit in simulate("subsumed", 1000, run)] for run in range(RUNS)]
    assert_covers(np.mean(hits, axis=0).min())


@pytest.mark.parametrize(("most_mixed", "plain"), [(12, False), (2, False), (12, True)])
def test_derivatives_equal_finite_differences(monkeypatch, most_mixed, plain):
    monkeypatch.setattr(class_design, "MOST_MIXED_CLASSES", most_mixed)
    rng = np.random.default_rng(0)
    logs, label = list(rng.standard_normal((2, 50, 3))), rng.integers(3, size=50)
    training = Training(label, 3, rng.random(50), np.array([0, -1.0, 0.5]), 50)
    views = [class_rows.View.of(np.exp(own), 1e-9) for own in logs]
    design = class_design.ClassDesign(views, 3, rng.integers(2, size=50), plain=plain)
    blocks = class_rows.blocks_of(views, label, label % 2, 3)
    model = multinomial.Multinomial(design, blocks, training)
    at, step = rng.standard_normal((2, len(model.penalty.group))) * [[0.3], [1e-5]]
    (up, high), (down, low) = model.evaluate(at + step), model.evaluate(at - step)
    gradient, gram = model.derivatives(model.evaluate(at)[0])
    assert (low - high) / 2 == pytest.approx(gradient @ step)
    np.testing.assert_allclose(
        (model.derivatives(down)[0] - model.derivatives(up)[0]) / 2, gram @ step, atol=1e-9
    )


def many_classes(rows, classes, shares=None, signal=2.5):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, size=rows, p=shares)
    signals = signal * (rng.standard_normal((2, rows, classes)) + signal * np.eye(classes)[y])
    return (
        y,
        softmax(signals[0], axis=1),
        softmax(1.5 * signals[1] + np.linspace(0, 1, classes), axis=1),
    )


@pytest.mark.parametrize(
    ("signal", "shares"),
    [(1, [0.5, 0.3, 0.15, 0.05]), (2.5, [0.6, 0.3, 0.0995, 0.0005]), (3, None)],
)
def test_a_step_to_each_fold_leaves_its_rows_out_as_a_whole_fit_does(signal, shares):
    y, *matrices = many_classes(12_000, 4, shares, signal)
    table = Rows(np.ones(len(y)), None, np.arange(len(y)) % 5).table(y)
    views = [class_rows.View.of(own) for own in matrices]
    stepped, refitted = (ClassFitter(table, views, y, None) for _ in range(2))
    refitted.model((0, 1)).likelihood.exact = True
    quick, exact = (own.forecast((0, 1)) for own in (stepped, refitted))
    optimism = (exact.held_out - exact.fitted).sum()
    assert optimism > 3
    assert (quick.held_out - quick.fitted).sum() == pytest.approx(optimism, rel=0.2)


@pytest.mark.slow
def test_an_information_above_one_bit_has_an_upper_limit():
    result = compare(*many_classes(1500, 10))
    assert result.new_information.value > 1
    assert (
        result.new_information.high - result.new_information.value
        > result.new_information.standard_error
    )


def test_folds_do_not_follow_labels_that_were_drawn_with_the_same_seed():
    label = np.random.default_rng(0).integers(3, size=40_000)
    assert abs(np.corrcoef(label, seeded_folds(label, None, 5, 0))[0, 1]) < 0.02


@pytest.mark.slow
def test_sharp_near_copies_with_hundreds_of_classes_can_be_fitted():
    rng, shape = np.random.default_rng(0), (3000, 310)
    logits = 3 * rng.normal(size=shape)
    y = (logits + rng.gumbel(size=shape)).argmax(axis=1)
    logits += 10 * rng.normal(size=shape)
    old, new = softmax([logits, logits + 1e-3 * rng.normal(size=shape)], axis=2)
    assert compare(y, old, new, classes=range(310)).verdict == "keep"


@pytest.mark.slow
def test_hundreds_of_classes(tmp_path):
    y, old, new = many_classes(8000, 400)
    options = {"classes": range(400), "weights": 1 + np.arange(8000) % 3}
    result = compare(
        y[:6000], old[:6000], new[:6000], **options | {"weights": options["weights"][:6000]}
    )
    assert result.verdict == "ensemble"
    result.blend.save(tmp_path / "blend.json")
    blended = load(tmp_path / "blend.json").predict_proba(old[6000:], new[6000:])
    losses = [log_loss(y[6000:], own, labels=range(400)) for own in (old[6000:], blended)]
    assert near(result.blend_gain, losses[0] - losses[1], errors=6)
    assert compare(y, old, softmax(2 * np.log(old), axis=1), classes=range(400)).verdict == "keep"
    for refused in ({"segments": y % 2}, {"folds": np.arange(8000) % 3}, {"decompose": True}):
        with pytest.raises(InputError, match=f"`{next(iter(refused))}`.* 300 classes"):
            compare(y, old, new, classes=range(400), **refused)


@pytest.mark.slow
def test_columns_are_matched_by_name_and_swapping_mirrors():
    y, old, new = sample()
    names = np.array(["dog", "cat", "ant"])
    frames = (
        pd.DataFrame(old, columns=names),
        pd.DataFrame(new, columns=names)[["ant", "dog", "cat"]],
    )
    named, plain = compare(names[y], *frames), compare(y, old, new)
    assert_same_gains(named, plain)
    assert limits(compare(y, new, old).switch_gain) == pytest.approx(
        limits(-plain.switch_gain), abs=1e-7
    )
    np.testing.assert_allclose(
        named.blend.predict_proba(*frames), plain.blend.predict_proba(old, new), atol=1e-6
    )


def test_a_rule_that_sets_a_few_rows_to_certainty_makes_another_model():
    rng = np.random.default_rng(0)
    y, old, _ = CLASSES["complementary"].draw(6000, rng)
    ruled = np.where(rng.random((6000, 1)) < 0.06, np.eye(3)[y], old)
    assert compare(y, old, ruled).verdict == "replace"
    old[::50] = np.eye(3)[y[::50]]
    assert "rescaling" in compare(y, old, old**2 / (old**2).sum(axis=1, keepdims=True)).reason


def test_another_temperature_is_the_same_model():
    y, old, _ = sample()
    result = compare(y, old, softmax(3 * np.log(old) + [0, 1, 0], axis=1))
    assert (result.verdict, result.new_given_old.high) == ("keep", 0)


@pytest.mark.slow
def test_repeats_within_groups_change_nothing():
    y, old, new = sample(rows=1000)
    rows = np.arange(1000).repeat(3)
    assert_same_gains(
        compare(y[rows], old[rows], new[rows], groups=rows), compare(y, old, new), 5e-4
    )
    assert "duplicate_rows" in codes(compare(y[rows], old[rows], new[rows]))


def test_missing_rows_and_exact_zeros_are_assessed_as_they_ship():
    y, old, new = sample(rows=6000)
    old = np.round(old, 1) / np.round(old, 1).sum(axis=1, keepdims=True)
    new[:1000] = np.nan
    result = compare(y, old, new)
    assert "missing_scores" in codes(result)
    promised = result.entropy.value - result.joint_information.value
    assert log_loss(y, result.blend.predict_proba(old, new)) == pytest.approx(promised, abs=0.003)


@pytest.mark.slow
def test_many_classes_and_other_learners():
    y, old, new = GaussianClasses(1.5, 1.5, 0.3, (1 / 30,) * 30).draw(
        2000, np.random.default_rng(0)
    )
    assert compare(y, old, new).verdict == "ensemble"
    assert compare(*sample(), learner=LogisticRegression()).verdict == "ensemble"


def test_two_columns_for_two_classes_equal_one():
    y, old, new = draw("complementary")
    assert_same_gains(compare(y, np.column_stack([1 - old, old]), new), compare(y, old, new))


def test_a_rule_can_be_tuned_on_the_held_out_blend():
    y, old, new = sample("rare_class")
    held_out = compare(y, old, new).held_out_proba()
    assert tune_rule(y, held_out, metric="balanced_accuracy").verdict == "adopt"


def test_refusals():
    y, old, new = sample()
    with pytest.raises(InputError, match="column of probabilities for each"):
        compare(y, old[:, 0], new[:, 0])
    with pytest.raises(InputError, match="logits"):
        compare(y, old, np.log(new))


@pytest.mark.slow
def test_real_files_with_the_same_column_names(public_data):
    forest, boosted = (
        public_data / "files" / "mljar" / name for name in ("forest.csv", "xgboost.csv")
    )
    flags = (
        "--label",
        f"{forest}:target",
        "--old",
        f"{forest}:prediction_*",
        "--new",
        f"{boosted}:prediction_*",
    )
    assert run_json("compare", *flags)["verdict"] == "replace"


def test_a_fold_that_holds_most_of_a_class_drops_out_of_its_own_fit():
    rng = np.random.default_rng(0)
    y, (old, new) = rng.integers(3, size=8000), rng.dirichlet(np.full(4, 50), (2, 8000))
    fold, held_out = np.arange(8000) % 5, []
    y[:5] = 3
    for rows in (0, 8):
        y[5 : 5 + 5 * rows : 5] = 3
        result = compare(y, old, new, folds=fold, accept="folds_differ")
        held_out.append(np.log(result.held_out_proba()[fold == 0, 3]).mean())
    assert held_out[1] == pytest.approx(held_out[0], abs=0.1)
