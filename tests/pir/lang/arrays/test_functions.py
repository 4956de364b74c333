"""Each of NumPy's functions gives what NumPy gives."""

import numpy as np
import pytest

from pir.lang.functions import is_numeric_function
from tests.pir.lang.arrays.against_numpy import DATA, check

OPERATORS = """
x + y * 2 - 1 / y, -x, +x, abs(x), x // 0.3, x % y, x**2, abs(x) ** 0.5, 2**x, abs(x) ** y
k + n, k // 7, k % -5, k // (k - k), k << 3, k >> n, ~k, k**2, k**n, k / 4, k * h, *divmod(k, n)
b + b, b * 3, b - n, ~b, -c, c + b, c * c, b >> 2, b / c, abs(c), b + k, b + k[0], b + b[0]
u + u, u * 3, u >> 5, u ^ k, u % 7, u // b, u > k, u + x, -u, u >> np.arange(19)
f & (x > 0), ~f, f + f, f * f, f + 1, f ^ True, f * x, f | (k < 3), f == (b > 99)
x < y, k >= 3, k == x, k < 2.5, b != 300, x > n, odd == odd, odd > 0, k < 2**40
m + x, m[:, :1] * x, x[:, None] - y, t * t[0, 0], 1 - t[:, None], m.T + w[:, :1]
x + np.arange(19), k + [1] * 19, np.linspace(0, 1, 19) * x, np.ones(19) * h, n * np.eye(2)
np.add(x, 1, dtype=np.float32), np.add(b, b, dtype=np.int32), np.maximum(k, x), np.minimum(odd, 0)
np.add.outer(p, k), np.multiply.outer(g, p), np.less.outer(x, 0.5), np.outer(g, x)
np.where(f, x, 0), np.where(k, b, c), np.where(x > 0, 1, -1)
np.where(n > 1, x, k), np.where(f, h, 2)
np.clip(x, -1, h), np.clip(k, 2, 10), k.clip(None, n), np.clip(odd, 0, 1), np.clip(b, x, 99)
x.astype(np.int32), k.astype(np.uint8), x.astype(bool), f.astype(float), np.float32(k), np.int64(x)
np.round(x, 2), x.round(), np.nan_to_num(odd), np.isclose(x, x + 1e-6), np.sinc(x), np.fix(x)
np.select([x > 1, x < 0], [x, y], 7), np.polyval([1, -2, 0.5], x), np.isposinf(odd), np.real(x)
np.allclose(x, y), np.array_equal(k, k + 0), pow(k, 2), np.asarray(k, np.float32), np.isneginf(odd)
"""
MAKING = """
np.zeros_like(m), np.ones_like(k), np.full_like(b, n), np.full((2, 3), h), np.full(4, x[0], int)
np.zeros((n, 2)), np.ones(n, bool), np.eye(n), np.arange(n), np.linspace(0, 1, n), np.identity(n)
np.linspace(x[0], h, 7), np.linspace(0, x[1], 4, endpoint=False), np.arange(n, n + 4)
np.array([x[0], 1, k[2]]), np.array([[n, 1], [2, k[0]]]), np.array([x, y]), np.array(b), m.copy()
np.zeros(m.shape, m.dtype) + 1, np.ones_like(m, int, shape=(2,)), np.full(x.shape, y), np.copy(t.T)
np.meshgrid(x, p)[0], np.meshgrid(x, p, indexing="ij")[1], np.array(n), np.array(x, ndmin=2)
np.shape(m)[1], np.ndim(t), np.size(t), np.size(m, 0), x[:1].item(), isinstance(x, np.ndarray)
"""
REARRANGING = """
m[None, ..., 2], m.T, t.transpose(1, 2, 0), np.transpose(t), t.swapaxes(0, 2), np.moveaxis(t, 0, -1)
t.reshape(6, 4), t.reshape(-1), t.T.reshape(3, 8), t[:, :2].ravel(), t.reshape(2, 3, 2, 2), t.mT
t.reshape((4, 6), order="F"), m[::2, 1:].flatten(), t.reshape(n, -1), t.reshape(4, 6)[1:, ::2].T
np.flip(m), np.flip(t, 1), np.flipud(m), np.fliplr(m), np.rot90(g), np.rot90(t, 2), np.rot90(g, -1)
np.roll(x, 3), np.roll(m, -n, 1), np.roll(t, 5), np.roll(g, (1, 2), (0, 1)), np.roll(k, k[0])
np.pad(x, 2), np.pad(g, ((1, 0), (2, 3)), constant_values=n), np.pad(g, 1, constant_values=(4, 5))
np.pad(g, 4, "edge"), np.pad(p, (9, 2), "wrap"), np.pad(g, 7, "reflect"), np.pad(p, 9, "symmetric")
np.tile(p, 3), np.tile(g, (2, 1, 2)), np.repeat(p, n), g.repeat(2, 0), np.repeat(g, [1, 0, 2], 0)
np.concatenate([x, k]), np.concatenate((m, m[:2])), np.concatenate([g, g], 1), np.append(p, n)
np.stack([x, y], -1), np.hstack((w, w)), np.vstack([x, m])
np.column_stack([x, w]), np.dstack([g, g])
np.split(t, 2, 2)[1], np.split(x, [3, 9])[1], np.array_split(x, 4)[2]
np.hsplit(s, 2)[1], np.vsplit(s, 4)[3]
np.diff(x), np.diff(g, 2, 0), np.diff(f), np.diff(k, prepend=0), np.diff(g, append=g[:, :2])
np.triu(m), np.tril(g, -1), np.triu(t, n - 2), np.diag(p)
np.diag(p, -2), np.diag(m, 1), t.diagonal(0, 0, 2)
sliding_window_view(x, 4), sliding_window_view(m, (2, 3))[::2], sliding_window_view(t, 2, 1)
np.expand_dims(g, (0, 2)), np.squeeze(m[:1, None]), np.broadcast_to(x, (2, 19)), np.atleast_2d(x)
np.take(x, p), g.take([2, 0], 1), np.take_along_axis(m, p[:5, None], 1), np.ascontiguousarray(m.T)
x[5:100], x[-100:3], x[30:], x[100:2:-3]
m[:, -30::-1], x[:n][1:9], x[n:][-99:-2], x[n:][7::-2][:9].sum() * 0
"""
INDEXING = """
x[p], m[p], m[:, p], m[p, p], m[p[:, None], p], t[1, :, p % 4], t[:, p % 3, 2], t[p % 2, :, p % 4]
x[[0, -1, 3]], m[np.array([[1], [4]]), 2:5], x[np.arange(19) % 3 == 0]
m[[n, 0]], x[p][p], x[::-1][p]
np.arange(9)[p], np.float32([[1, 2], [3, 4]])[p % 2], (x * 2)[p], x[b % 19], m[np.arange(5), p[:5]]
k[f].sum(), k[k > 0].max(), (k[f] * b[f]).sum(), len(x[x > 0]), g[g > 0].size, g[g[:, 0] > 0].sum(0)
g[:, p[:5] > 1].min(1), np.any(x[f] > 1), k[f] @ k[f], g[g[:, 1] < 5, 2].sum(), k[k[k > 99]].sum()
"""
REDUCTIONS = """
k.sum(), g.sum(0), np.sum(g, (0, 1), keepdims=True), b.sum()
f.sum(), np.sum(c, dtype=np.int8), u.sum()
g.prod(1), x.prod(), t.prod((0, 2)), np.sum(k, where=f), np.sum(k, initial=n), np.sum(g[:0], 0)
m.max(), m.min(0), np.max(t, -1, keepdims=True), odd.max(), b.min(), f.max(), u.max(), np.ptp(g, 1)
m.argmax(), m.argmin(0), np.argmax(g, 1, keepdims=True), odd.argmax(), odd[1:7].argmin(), f.argmax()
f.any(), f.all(), np.any(m > 1, 0)
np.all(g, axis=1), np.count_nonzero(g, 0), np.max(k[:0], initial=n)
x.cumsum(), np.cumsum(m, 0), g.cumsum(1), np.cumsum(g), np.cumsum(b), np.cumprod(x), np.cumsum(f)
np.maximum.accumulate(k), np.add.reduce(g), np.bitwise_xor.reduce(u)
np.minimum.reduce(m, 1), g.trace()
sum(k), sum(g), sum(f), min(x), max(k), max(odd)
max(odd[1:]), any(f), all(k), sum([g, g]), sum(r * r for r in g)
np.histogram(x, 5)[0], np.histogram(x, n)[1]
np.histogram(k, [-20, 0, 1, 30])[0], np.bincount(p, minlength=6)
np.histogram(m, 4, (-1, 1))[0], np.searchsorted(np.arange(-2, 3), x)
np.searchsorted(p.cumsum(), k, "right")
g @ g.T, k @ k, np.dot(b, b), f @ f, np.einsum("ij,kj", g, g), np.cross(w, w[::-1])
"""
SUMS = """
x.sum(), m.sum(0), t.sum((0, 2)), m.mean()
np.mean(g, 1), m.var(0), x.std(ddof=1), np.std(t, 1, keepdims=True)
np.average(x), np.average(m, 1, abs(y)), np.average(m, weights=m * m)
np.nansum(odd[:2]), sum(x), k.var()
np.linalg.norm(x), np.linalg.norm(m), np.linalg.norm(m, axis=0)
np.linalg.norm(x, 1), np.linalg.norm(x, 3)
np.linalg.norm(m, np.inf), np.linalg.norm(m, 1)
np.linalg.norm(w, -np.inf, 1, True), np.linalg.norm(k, 0)
np.cov(m), np.cov(w, rowvar=False, bias=True), np.cov(x, y), np.cov(x), np.corrcoef(m)
np.histogram(x, 4, weights=y)[0], np.histogram(x, 3, density=True)[0], np.bincount(p, x[:7], 5)
m @ w, m @ x, x @ w, x @ y, m.T @ m, w.T @ m.T
t @ s, s[:, :3] @ t, t @ t.mT, t[:, None] @ s, m.dot(w), m @ k
np.dot(t, s), np.dot(x, 2), np.inner(m, m)
np.vdot(m, m), np.tensordot(t, t, ([0, 2], [0, 2])), np.tensordot(t, s, 1)
np.einsum("ij,jk->ki", m, w), np.einsum("ii", s)
np.einsum("ii->i", s), np.einsum("...j,j", t, s[0])
np.einsum("bij,bkj,kl->il", t, t, s[:3]), np.einsum("ij->ji", m)
np.einsum("i,j->ij", x, y), np.einsum("ij->", m)
np.linalg.cholesky(m @ m.T), np.linalg.cholesky(t @ t.mT + np.eye(3))
np.convolve(x, y[:4]), np.convolve(y[:4], x, "same")
x[x > 0].mean(), m[m > 0].std(), w[f].mean(axis=0)
np.exp(x[f]).sum(), np.linalg.norm(x[f]), x[:n] @ y[:n]
(m @ w).sum(), (m @ w).max(0), np.tanh(m @ w + 1).T, x @ m.T + m @ y, (m.T @ m) @ x
"""
EXACT = [OPERATORS, MAKING, REARRANGING, INDEXING, REDUCTIONS]
UFUNCS = sorted(
    {f.__name__ for f in vars(np).values() if isinstance(f, np.ufunc) and is_numeric_function(f)}
)


@pytest.mark.parametrize("line", [line for lines in EXACT for line in lines.strip().split("\n")])
def test_both_modes_give_numpys_result_with_the_same_bits(line):
    check(line)


@pytest.mark.parametrize("line", SUMS.strip().split("\n"))
def test_sums_are_close_to_numpys(line):
    check(line, sums=True)


@pytest.mark.parametrize("name", UFUNCS)
@pytest.mark.thorough
def test_every_ufunc_on_numbers_takes_arrays(name):
    ufunc, calls = getattr(np, name), []
    for operands in (
        ("odd", "odd[::-1]"),
        ("x", "p[0]"),
        ("k + (k == 0)", "b % 5"),
        ("f", "f[::-1]"),
    ):
        codes = "".join(np.dtype(eval(x, {**DATA}).dtype).char for x in operands[: ufunc.nin])
        try:
            ufunc.resolve_dtypes((*map(np.dtype, codes), *[None] * ufunc.nout))
        except TypeError:
            continue
        star = "*" * (ufunc.nout > 1)
        calls.append(f"{star}np.{name}({', '.join(operands[: ufunc.nin])})")
    check(f"({', '.join(calls)},)")
