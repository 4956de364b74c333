"""Means, spreads and histograms."""

import math
from typing import Any

import numpy as np

from pir.lang.arrays.dtypes import real
from pir.lang.arrays.elementwise import converted, into
from pir.lang.arrays.primitives import array, count, each, element, fixed, match, refuse, tabulate
from pir.lang.arrays.reductions import axes_of
from pir.lang.arrays.registry import Array, Fixed, stands_for
from pir.lang.marks import func


@stands_for(np.mean, "mean")
def _mean(
    a: Array, axis: Fixed = None, dtype: Any = None, out: Any = None, keepdims: Fixed = False
) -> Any:
    total = np.sum(a, axis, real(dtype), keepdims=keepdims)
    return into(out, np.asarray(total / count(a, axes_of(a, axis)), real(dtype)))


@stands_for(np.var, "var")
def _variance(
    a: Array,
    axis: Fixed = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Fixed = False,
) -> Any:
    squares = np.square(a - np.mean(a, axis, dtype, keepdims=True))
    total = np.sum(squares, axis, real(dtype), keepdims=keepdims)
    return into(out, total / max(count(a, axes_of(a, axis)) - ddof, 0))


@stands_for(np.std, "std")
def _deviation(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    return into(out, np.sqrt(np.var(a, axis, dtype, None, ddof, keepdims)))


@stands_for(np.average)
def _average(a: Array, axis: Fixed = None, weights: Any = None, *, keepdims: Fixed = False) -> Any:
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    weights, axes = converted(weights, float), axes_of(a, axis)
    shared = range(a.ndim) if weights.ndim == a.ndim else axes
    if weights.ndim != len(shared):
        refuse(f"weights of shape {fixed(weights.shape)} do not fit the shape {fixed(a.shape)}")
    for own, other in enumerate(shared):
        match(a, other, weights, own)
    spread = np.moveaxis(np.array(weights, copy=None, ndmin=a.ndim), range(-len(shared), 0), shared)
    total = np.sum(spread, axis, keepdims=keepdims)
    assert np.all(total != 0), "the weights add up to zero"
    return np.sum(a * spread, axis, keepdims=keepdims) / total


@stands_for(np.cov)
def _covariance(
    m: Array, y: Any = None, rowvar: Fixed = True, bias: Fixed = False, ddof: Any = None
) -> Any:
    parts = [
        np.atleast_2d(part if rowvar else np.transpose(part)) for part in (m, y) if part is not None
    ]
    rows = np.concatenate(parts) if parts[1:] else parts[0]
    centred = rows - np.mean(rows, 1, keepdims=True)
    freedom = rows.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    return np.squeeze(centred @ centred.T / max(freedom, 0))


@stands_for(np.corrcoef)
def _correlation(x: Any, y: Any = None, rowvar: Any = True) -> Any:
    spread = np.atleast_2d(np.cov(x, y, rowvar))
    deviations = np.sqrt(np.diagonal(spread))
    return np.squeeze(np.clip(spread / deviations[:, None] / deviations, -1, 1))


@stands_for(np.searchsorted, "searchsorted")
def _search(a: Array, v: Array, side: str = "left") -> Any:
    wanted = v[..., None]  # NaN sorts last
    if side == "left":
        return np.sum((a < wanted) | (np.isnan(wanted) & ~np.isnan(a)), -1)
    return np.sum((a <= wanted) | np.isnan(wanted), -1)


@stands_for(np.histogram)
def _histogram(
    a: Array, bins: Any = 10, range: Any = None, density: Fixed = False, weights: Any = None
) -> Any:
    if isinstance(bins, str):
        refuse(f"the number of {bins!r} bins depends on data; give a number")
    values = np.asarray(np.reshape(a, -1), float)
    if np.ndim(bins):
        edges = array(bins)
        assert np.all(edges[:-1] <= edges[1:]), "the edges of the bins must rise"
        places = np.searchsorted(edges[1:-1], values, "right")
    else:
        low, high = (values.min(), values.max()) if range is None else range
        assert -math.inf < low <= high < math.inf, "the range of a histogram must be finite"
        margin = 0.5 * (low == high)
        edges = converted(np.linspace(low - margin, high + margin, fixed(bins) + 1), float)
        places = _even_bins(values, edges)
    inside = (values >= edges[0]) & (values <= edges[-1])
    totals = _tally(np.where(inside, places, -1), _flat_like(a, weights), len(edges) - 1)
    return totals / np.diff(edges) / totals.sum() if density else totals, edges


@stands_for(np.bincount)
def _bin_count(x: Array, weights: Any = None, minlength: Fixed = 0) -> Any:
    if not minlength:
        refuse("the shape of `np.bincount` depends on data; give it a `minlength` above every item")
    assert np.all((x >= 0) & (x < minlength)), "an item of `np.bincount` is outside its `minlength`"
    return _tally(
        x, None if weights is None else converted(_flat_like(x, weights), float), minlength
    )


@func
def _flat_like(a: Any, weights: Any) -> Any:
    if weights is None:
        return None
    if fixed(np.shape(weights)) != fixed(a.shape):
        refuse(f"weights of shape {fixed(np.shape(weights))} do not fit the shape {fixed(a.shape)}")
    return array(np.reshape(weights, -1))


@func
def _even_bins(values: Any, edges: Any) -> Any:
    last, low, width = len(edges) - 2, edges[0], edges[-1] - edges[0]

    def place(x: Any) -> Any:
        guess = min(
            max(int((x - low) / width * (last + 1)), 0), last
        )  # rounding may put it one off
        return min(guess - (x < element(edges, [guess])) + (x >= element(edges, [guess + 1])), last)

    return each(place, int, values)


@func
def _tally(places: Any, weights: Any, bins: int) -> Any:
    """Leaves out the places below zero. Each bin also keeps what rounding has lost from its sum."""
    dtype = np.dtype(int) if weights is None else weights.dtype
    totals, lost = tabulate(bins, dtype, lambda _: 0), tabulate(bins, float, lambda _: 0)
    for i, place in enumerate(places):
        if place < 0:
            continue
        weight = 1 if weights is None else element(weights, [i])
        if dtype.kind == "f":
            before, term = totals[place], weight + lost[place]
            totals[place] = after = before + term
            lost[place] = term - (after - before) if math.isfinite(after) else 0.0
        else:
            totals[place] += weight
    return totals
