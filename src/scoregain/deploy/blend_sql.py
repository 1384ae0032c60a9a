"""A blend as one SQL expression."""

import numpy as np
from sqlglot import exp

from scoregain.deploy import sql
from scoregain.deploy.curves import Curve, CurveBlend, Input, on_scale
from scoregain.deploy.softmax import Layer, SoftmaxBlend
from scoregain.deploy.sql import Sql, number


def blend_sql(spec: CurveBlend | SoftmaxBlend, place: int, dialect: str) -> str:
    if isinstance(spec, CurveBlend):
        logit = _first_defined([_formula(spec, at) for at in range(len(spec.formulas))])
        rivals = [exp.Neg(this=exp.paren(logit)) if place else logit]
    else:
        rivals = [
            _first_defined([_lead(spec, formula, rival, place) for formula in spec.formulas])
            for rival in range(len(spec.classes))
            if rival != place
        ]
    odds = [exp.Exp(this=exp.Least(this=lead, expressions=[number(700)])) for lead in rivals]
    return sql.render(_over(number(1), sql.total([number(1), *odds])), dialect)


def _first_defined(choices: list[Sql]) -> Sql:
    return exp.Coalesce(this=choices[0], expressions=choices[1:]) if choices[1:] else choices[0]


def _formula(spec: CurveBlend, at: int) -> Sql:
    formula = spec.formulas[at]
    terms = [
        sql.by_halves([_curve(curve, spec.inputs[curve.input]) for curve in term], _times)
        for term in formula.terms
    ]
    return sql.total([number(formula.intercept), *terms])


def _curve(curve: Curve, given: Input) -> Sql:
    # Text codes are tested first: casting one to a number would fail.
    order = sorted(range(len(given.special)), key=lambda at: isinstance(given.special[at], float))
    branches = [(_is(given, given.special[at]), number(curve.special[at])) for at in order]
    if not curve.knots:
        return sql.case(branches)
    scaled, values = on_scale(np.array(curve.knots), given.scale), np.array(curve.values)
    branches.append((sql.column(given.name) <= number(curve.knots[0]), number(values[0])))
    for at, slope in enumerate(np.diff(values) / np.diff(scaled)):
        run = exp.paren(exp.Sub(this=_scaled(given), expression=number(scaled[at])))
        line = exp.Add(this=number(values[at]), expression=_times(number(slope), run))
        branches.append((sql.column(given.name) < number(curve.knots[at + 1]), line))
    branches.append((sql.column(given.name) >= number(curve.knots[-1]), number(values[-1])))
    return sql.case(branches)


def _is(given: Input, value: str | float | None) -> Sql:
    if isinstance(value, float):
        if any(isinstance(other, str) for other in given.special) and given.scale == "categories":
            return _text(given).isin(*map(sql.text, (f"{value:.15g}", repr(value))))
        return sql.column(given.name).eq(number(value))
    if value is None:
        return sql.column(given.name).this.is_(exp.null())
    words = [other.strip().lower() for other in given.special if isinstance(other, str)]
    if not value.isascii() or words.count(value.strip().lower()) > 1:
        return _text(given).eq(sql.text(value.strip()))
    return exp.Lower(this=_text(given)).eq(sql.text(value.strip().lower()))


def _text(given: Input) -> Sql:
    return exp.Trim(this=exp.cast(sql.column(given.name).this, "text"))


def _scaled(given: Input) -> Sql:
    value = sql.column(given.name)
    if given.scale != "logit":
        return value
    rest = exp.paren(exp.Sub(this=number(1), expression=sql.column(given.name)))
    return exp.Ln(this=_over(value, rest))


def _lead(spec: SoftmaxBlend, formula: Layer, rival: int, place: int) -> Sql:
    """The rival's logit less that of the class at `place`: NULL if a model is missing."""
    parts = [number(formula.intercepts[rival] - formula.intercepts[place])]
    for term in formula.terms:
        model = spec.models[term.model]
        matrix = np.diag(term.own) + np.array(term.across or 0.0)
        weights = matrix[rival] - matrix[place]
        for name, weight in zip(model.columns, weights - weights.mean(), strict=True):
            small = sql.column(name) < number(model.floor), number(model.floor)
            clipped = sql.case([small, (sql.column(name) > number(1), number(1))], sql.column(name))
            parts.append(_times(number(weight), exp.Ln(this=clipped)))
    return sql.total(parts)


def _times(first: Sql, second: Sql) -> Sql:
    return exp.Mul(this=first, expression=second)


def _over(first: Sql, second: Sql) -> Sql:
    return exp.Div(this=first, expression=second, typed=True, safe=False)
