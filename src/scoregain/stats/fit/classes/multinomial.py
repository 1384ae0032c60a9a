"""The likelihood of many classes, summed a block of rows at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.binning.table import sum_by
from scoregain.stats.fit.classes.design import ClassDesign, Weights
from scoregain.stats.fit.classes.rows import Block, block_of
from scoregain.stats.fit.crossfit import Training, independent_stream
from scoregain.stats.fit.newton import Penalty
from scoregain.threads import side_by_side

MOST_EXACT_ROWS, MOST_EXACT_VALUES = 5000, 200_000
"""Up to this size, each step recomputes the Fisher information from all rows."""
ROWS_A_COEFFICIENT, FEWEST_SAMPLED = 25, 5000
"""The information from such a sample makes each step miss by about a fifth."""
DOUBTFUL = 4
"""The ratio of rows sampled for their uncertain prediction to rows sampled by weight alone."""
STALE = 0.05
"""The Fisher information is recomputed once the logits have moved by this variance."""
MISFIT = 1.5
"""The sample grows if its information misjudges the curvature along a step by this factor."""
GRAM_VALUES, FEWEST_GRAM_ROWS = 300_000, 512


@dataclass(frozen=True)
class Sums:
    """The results of one pass over the rows."""

    coefficients: Floats
    loss: float
    gradients: dict[int, Floats]
    """By fold."""
    losses: list[Floats]
    """By block, under the offset."""
    doubts: list[Floats]
    """By block: the probability of all classes but the likeliest."""


@dataclass(frozen=True)
class Information:
    gram: Floats
    taken_at: Floats
    last: tuple[Floats, Floats]
    """The latest coefficients at which it was used, and the gradient there."""


class Multinomial:
    """A `Likelihood` whose logits are too many to keep: it passes its coefficients in their place.

    On many rows the gradient is exact, and the information comes from a sample of them. That slows
    the steps to the optimum a little, but does not move it.
    """

    def __init__(self, design: ClassDesign, blocks: Sequence[Block], training: Training) -> None:
        self.design, self.blocks, self.training = design, blocks, training
        self.rows = sum(len(block.rows) for block in blocks)
        self.values = self.rows * design.classes
        self.exact = self.rows <= MOST_EXACT_ROWS and self.values <= MOST_EXACT_VALUES
        self._sums: Sums | None = None
        self._information: Information | None = None
        self._sampled_rows = max(ROWS_A_COEFFICIENT * len(self.penalty.group), FEWEST_SAMPLED)

    @property
    def penalty(self) -> Penalty:
        return self.design.penalty

    @cached_property
    def weights_by_fold(self) -> dict[int, Floats]:
        """Each fold's total weight of each class."""
        totals = {block.fold: np.zeros(self.design.classes) for block in self.blocks}
        for block in self.blocks:
            weight = self.training.weight.take(block.rows)
            totals[block.fold] += sum_by(block.label, weight, self.design.classes)
        return totals

    @cached_property
    def class_weights(self) -> Floats:
        return sum(self.weights_by_fold.values(), np.zeros(self.design.classes))

    @property
    def total(self) -> float:
        return float(self.class_weights.sum())

    def among(self, folds: Collection[int]) -> "Multinomial":
        return Multinomial(self.design, [b for b in self.blocks if b.fold in folds], self.training)

    def thinned(self, rows: int, design: ClassDesign | None = None) -> "Multinomial":
        """The likelihood of a sample of about `rows` rows, with inverse probability weights."""
        chosen, weight = self._sample(rows)
        weights, step = np.zeros(len(self.training.weight)), self._gram_rows
        weights[chosen] = weight
        parts = (chosen[start : start + step] for start in range(0, len(chosen), step))
        blocks = [block_of(self.design.views, self.training.label, part) for part in parts]
        return Multinomial(design or self.design, blocks, replace(self.training, weight=weights))

    def null_model(self) -> tuple[Floats, float]:
        design, totals = self.design, self.class_weights + 0.1
        start = np.zeros(len(self.penalty.group))
        logs = np.log(totals) - self.training.offset
        start[: design.classes * design.levels] = np.repeat(logs - logs.mean(), design.levels)
        return start, float(totals @ (1 - totals / totals.sum()) / design.classes)

    def evaluate(self, coefficients: Floats) -> tuple[Floats, float]:
        return coefficients, self.sums(coefficients).loss

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        gradient = sum(self.sums(coefficients).gradients.values(), 0 * coefficients)
        known, now = self._information, (coefficients, gradient)
        if known and known.last[0] is coefficients:
            return gradient, known.gram
        if known and not self.exact:
            moved, step = coefficients - known.taken_at, coefficients - known.last[0]
            seen, expected = (known.last[1] - gradient) @ step, step @ known.gram @ step
            if moved @ known.gram @ moved < STALE * self._doubt:
                if expected / MISFIT <= seen <= expected * MISFIT:
                    self._information = replace(known, last=now)
                    return gradient, known.gram
                self._sampled_rows *= 4
        self._information = Information(self._gram(coefficients), coefficients, now)
        return gradient, self._information.gram

    def sums(self, coefficients: Floats) -> Sums:
        if self._sums is None or self._sums.coefficients is not coefficients:
            design, training = self.design, self.training
            weights = design.weights(coefficients)

            def summed(block: Block) -> tuple[float, Floats, Floats, Floats]:
                weight = training.weight.take(block.rows)
                residual, total, losses = self._odds(weights, block, training.offset)
                residual *= (-weight / total).astype(design.dtype)
                np.add.at(residual.ravel(), block.true_class, weight.astype(design.dtype))
                gradient = design.project(residual, block)
                return float(weight @ losses), gradient, losses, 1 - 1 / total

            found = list(side_by_side(summed, self.blocks, self.values))
            gradients = {block.fold: np.zeros(1) for block in self.blocks}
            for block, (_, gradient, *_) in zip(self.blocks, found, strict=True):
                gradients[block.fold] = gradients[block.fold] + gradient
            gradients = {fold: design.expanded(total) for fold, total in gradients.items()}
            loss = sum(block_loss for block_loss, *_ in found)
            losses = [row_losses for _, _, row_losses, _ in found]
            doubts = [row_doubts for *_, row_doubts in found]
            self._sums = Sums(coefficients, loss, gradients, losses, doubts)
        return self._sums

    def losses(self, by_fold: Mapping[int, Floats], into: Floats) -> None:
        """Write the losses of some folds' rows into `into`, each under its fold's coefficients.

        They are without the offset for the class weights.
        """
        found = self._by_block(lambda weights, block: self._odds(weights, block)[2], by_fold)
        for block, losses in found:
            into[block.rows] = losses

    def fitted_losses(self, coefficients: Floats, into: Floats) -> None:
        """`losses` with the same coefficients for all folds, from the latest pass if possible."""
        if self.training.offset.any():
            self.losses(dict.fromkeys(self.weights_by_fold, coefficients), into)
            return
        for block, losses in zip(self.blocks, self.sums(coefficients).losses, strict=True):
            into[block.rows] = losses

    def log_probabilities(self, by_fold: Mapping[int, Floats], into: Floats) -> None:
        """As `losses`, by class and row."""

        def logs(weights: Weights, block: Block) -> Floats:
            logits = self.design.logits(weights, block)
            logits -= logits.max(axis=0)
            logits -= np.log(np.exp(logits).sum(axis=0))
            return logits

        for block, found in self._by_block(logs, by_fold):
            into[:, block.rows] = found

    def _by_block(
        self, work: Callable[[Weights, Block], Floats], by_fold: Mapping[int, Floats]
    ) -> Iterator[tuple[Block, Floats]]:
        weights = {fold: self.design.weights(found) for fold, found in by_fold.items()}
        blocks = [block for block in self.blocks if block.fold in weights]
        found = side_by_side(lambda block: work(weights[block.fold], block), blocks, self.values)
        return zip(blocks, found, strict=True)

    def _odds(
        self, weights: Weights, block: Block, offset: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Each class's odds against the likeliest, their sum, and the rows' losses."""
        odds = self.design.logits(weights, block)
        if offset is not None and offset.any():
            odds += offset[:, None].astype(odds.dtype)
        odds -= odds.max(axis=0)
        true_logit = odds.take(block.true_class)
        total = np.exp(odds, out=odds).sum(axis=0).astype(float, copy=False)
        return odds, total, np.log(total) - true_logit

    def _gram(self, coefficients: Floats) -> Floats:
        design, weights = self.design, self.design.weights(coefficients)
        rows, weight = self._sample(self._sampled_rows, self.sums(coefficients).doubts)

        def gram(part: slice) -> Floats:
            block = block_of(design.views, self.training.label, rows[part])
            odds, total, _ = self._odds(weights, block, self.training.offset)
            return design.gram(odds / total.astype(odds.dtype), weight[part], block)

        size, step = len(design.expand) + design.shared, self._gram_rows
        whole = np.zeros((size, size))
        parts = [np.s_[at : at + step] for at in range(0, len(rows), step)]
        for partial_gram in side_by_side(gram, parts, GRAM_VALUES * (len(parts) - 1)):
            whole += partial_gram
        return design.expanded(design.expanded(whole).T)

    @property
    def _doubt(self) -> float:
        """The weighted sum of the rows' uncertainty, roughly the information on a logit."""
        assert self._sums is not None
        return float(np.concatenate(self._sums.doubts) @ self._weighing[1])

    @property
    def _gram_rows(self) -> int:
        design = self.design
        values = design.classes * (design.width + design.shared)
        return max(GRAM_VALUES // values, FEWEST_GRAM_ROWS)

    def _sample(self, wanted: int, doubts: Sequence[Floats] = ()) -> tuple[Ints, Floats]:
        """Sample about `wanted` rows, with weights, favouring rare classes and uncertain rows."""
        rows, weight = self._weighing
        if len(rows) <= wanted:
            return rows[weight > 0], weight[weight > 0]
        chance = self._balanced
        if doubts:
            chance = np.concatenate(doubts)
            chance *= DOUBTFUL * self._balanced.sum() / max(chance @ self._balanced, 1e-300)
            chance += 1
            chance *= self._balanced
        scale = wanted / max(chance.sum(), 1e-300)
        kept = np.flatnonzero(self._draws < chance * scale)
        return rows[kept], weight[kept] / np.minimum(chance[kept] * scale, 1)

    @cached_property
    def _balanced(self) -> Floats:
        """Each row's share of all weight, plus its share if every class weighed the same."""
        totals = self.class_weights
        rate = 1 / totals.sum() + 1 / np.maximum(totals, 1e-300) / np.count_nonzero(totals)
        rates: Floats = np.concatenate([rate.take(block.label) for block in self.blocks])
        return self._weighing[1] * rates

    @cached_property
    def _draws(self) -> Floats:
        return independent_stream(1).random(self.rows)

    @cached_property
    def _weighing(self) -> tuple[Ints, Floats]:
        """The rows in the blocks' order, and their weights."""
        rows = np.concatenate([np.zeros(0, np.intp), *(block.rows for block in self.blocks)])
        return rows, self.training.weight.take(rows)
