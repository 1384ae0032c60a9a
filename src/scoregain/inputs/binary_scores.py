"""A binary label with scores that are single columns, or a column for each class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from scoregain.inputs.labels import BinaryLabel, read_binary
from scoregain.inputs.probabilities import read_probabilities
from scoregain.inputs.scores import Score, read_codes, read_score
from scoregain.values.column import Column


def read_binary_scores(
    label: Column, models: Sequence[Sequence[Column]], positive: Any, classes: Any, no_score: Any
) -> tuple[BinaryLabel, list[Score]]:
    binary, codes, scores = read_binary(label, positive), read_codes(no_score), []
    for columns in models:
        column = columns[0]
        if len(columns) > 1:
            read = read_probabilities(label, [columns], classes, binary.positive)
            (model,), event = read.models, int(read.event or 0)
            chance = model.matrix[:, event]
            name = model.inputs[event] if model.inputs else None
            column = replace(column, name=name, values=chance, missing=chance != chance)
            binary = replace(binary, notes=(*binary.notes, *read.notes))
        scores.append(read_score(column, codes))
    return binary, scores
