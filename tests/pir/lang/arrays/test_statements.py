"""Statements on arrays: views and aliasing, masks, loops that rebind, and what is refused."""

import numpy as np
import pytest

import pir
from tests.pir.lang.arrays.against_numpy import DATA, check, copies, defined, matches_numpy
from tests.pir.lang.harness import as_program, directly, fails, on_chip, refused


def programs(text):
    return pytest.mark.parametrize(
        "body", [f"\n{body}\n" for body in text.strip("\n").split("\n\n")]
    )


@programs("""
    x[1:] = x[:-1] * 2
    y[:-1] += y[1:]
    k[::-1] -= k
    s += s.T
    m[1:-1, 1:-1] = m[:-2, 1:-1] - m[2:, 2:]

    v = m[1:, ::2].T
    v[0] = 5
    v *= 2
    r = t.reshape(6, 4)
    r[::2] += 1
    t.ravel()[3:9] = x[:6]
    return t.T.ravel(), v

    early = x * 2
    x[:] = 0
    late = x + early
    early[0] = 7
    return early, late

    z = t.T.reshape(-1)
    z[:] = 0
    q = t.flatten()
    q += 1
    a = np.asarray(x)
    a[0] = 9
    return z, q

    np.add(x, 1, out=y)
    np.multiply(y, y, y)
    np.negative(k[:5], out=k[2:7])
    np.sum(g, 0, out=k[10:15])
    np.clip(x, 0, 1, out=x)
    np.add(1, n, out=c[:n])
    np.sqrt(x, out=y, where=f)
    return np.maximum(b, 9, out=b)

    m[:] = x
    m[0] = 1
    m[1:3] = k[None, None]
    k[:] = x * 9
    b[2:5] = [1, n, k[0]]
    g[...] = np.arange(5)
    t.fill(h)
    np.copyto(y, k)
    np.fill_diagonal(s, 0)

    x[x < 0] = 0
    k[f] += 1
    m[m > 0] = 1 / m[m > 0]
    y[~f] = x[~f] * y[~f] + n
    w[f] = s[0, :3]
    g[:, p[:5] > 1] *= 2
    t[t > t.max() / 2] = -t[t > t.max() / 2]

    mask = k > 0
    picked = k[mask]
    k[:] = 1
    b[mask] = picked % 9
    u[k[mask]] = 3
    return picked.sum(), c[mask].astype(int) @ picked

    x[p] = y[:7]
    m[p, p] += 1
    k[[0, -1]] = k[[-1, 0]]
    g[p % 3] = p[:, None]
    p[p] = p[::-1]
    np.add.at(b, p, 200)
    np.maximum.at(y, p, x[:7])

    m[:1][p * 0] += 3
    k[np.arange(n, n + 6) % 2] += 1
    b[np.arange(n, n + 3)[:, None] + np.arange(n, n + 3)] += 1

    first, second = x[:2]
    top, *rest, bottom = g
    top += bottom
    return first - second, np.stack(rest), np.array([*p[:2], n])

    out = np.zeros(19, np.int32)
    for i in range(19):
        out[i] = k[:i] @ k[19 - i :] + k[i : i + 1].sum()
        k[:i] += out[:i][::-1] % 3
    return out

    out = np.empty((4, 3), np.int32)
    for i in range(4):
        out[i] = k[2 * i : 2 * i + 3] * (i + np.arange(i, i + 3))
        window = k[p[i] : p[i] + p[i + 1]]
        out[i, 0] += np.sum(window * window[::-1]) + np.arange(i).sum()
    return out, k[:n]

    return k[p[0] : p[0] + 4], k[n * p[1] % 5 : n * p[1] % 5 + 2], g[:, p[2] : p[2] + 1] + g

    table = np.arange(6).reshape(2, 3)
    row = table[1]
    row[0] = k[0]
    unit = np.eye(2) * 3
    unit += g[:2, :2]
    parts = [np.zeros(2) for _ in range(2)]
    for i in range(n):
        parts[1][i % 2] += x[i]
    return table, unit, parts[0], parts[1]

    for _ in range(n):
        x = x * 0.5 + y
    total = 0
    for row in g:
        total = total + row
    return x, total

    old, new = k.copy(), k + 1
    for _ in range(n):
        old, new = new, old + new
    return old, new

    before = k.copy()
    for _ in range(n + 1):
        after = k.copy()
        after[1:] = 2 * k[:-1] - before[1:]
        before, k = k, after
    return k

    for _ in range(n):
        b = (b + b[::-1]) / 2
    return b

    old, new = k.copy(), -k
    for _ in range(n):
        old, new = new, old
    new[new > 0] = old[new > 0] // 2
    return new

    state, history = p[:5], []
    for row in g:
        state = state * 2 + row
        history.append(state)
    for level in range(n):
        k = k[: len(k) // 2 * 2].reshape(-1, 2).max(1) + level
    return np.stack(history), k

    z = np.zeros_like(k)
    for _ in range(n):
        z[1:] = k[:-1] + 1
        k, z = z, k
    return k + 0, z.reshape(1, -1) + 0

    z = abs(k)
    steps = 0
    while True:
        before = z
        z = z // 2
        steps += 1
        if np.all(before == z):
            break
    return z, before, steps

    best = np.zeros(5, np.int32)
    for i in range(3):
        if g[i].sum() > best.sum():
            best = g[i]
        last = g[i] * i
    return best, last, (k if n > 2 else -k), (x + 1 if h > 1 else 0 * y)

    def find(rows):
        for row in rows:
            doubled = row * 2
            if doubled.max() > 9:
                return doubled
        return rows[0] - 1
    return find(g), find(g // 4)

    z = np.arange(19)
    for _ in range(n):
        z = z * 0.5 + x
    if h > 0:
        z = -z
    z /= 3
    return z

    tile = np.empty(19, np.float32)
    for i in range(19):
        tile[i] = x[i] + i
    with np.errstate(all="ignore"):
        return tile * tile, np.count_nonzero(tile).item()
""")
def test_statements_do_what_they_do_in_numpy(body):
    check(body)


@programs("""
    return x[k]  # here

    return (x + 1)[p - 1]  # here

    x[p + 17] = 0  # here

    return x[np.arange(n, n + 19)][:2].sum()  # here

    return (x[:n] + y[: n + 1]).sum()  # here

    return (x[: n - 2] + y[:2]).sum()  # here

    return x[: n + 17].sum()  # here

    return x[: n - 3].max()  # here

    return x[x > 99].min()  # here

    return k ** (k - 99)  # here

    return b + n * 100  # here

    return np.linalg.cholesky(-s @ s.T)  # here

    return np.bincount(p, minlength=2)  # here

    for i in range(n - 3):
        z = x + i
    return z  # here
""")
def test_run_time_errors_are_at_the_line(body):
    function, args = defined(body)
    fails(pir.kernel(function), *args)


@programs("""
    z = np.empty(19)
    z[:18] = x[1:]
    return z.sum()

    z = np.empty_like(x)
    z[f] = 1
    return (z + 1)[f].sum()

    z = np.empty(19)
    z[0] = 1.0
    return x + z

    z = np.ndarray((n, 2), np.int32)
    z[1:] = n
    return z

    z = np.empty(100_000, np.int32)
    z[n] = 1
    return z[n + 1]
""")
def test_an_unwritten_element_of_empty_is_an_error(body):
    function, args = defined(body)
    for meaning in (directly, on_chip):
        with pytest.raises(pir.RunError, match="is read before it is written"):
            meaning(pir.kernel(function), copies(args), {})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("np.sort(x)", "`np.sort` is not supported"),
        ("np.linalg.inv(s)", "`np.linalg.inv` is not supported"),
        ("np.fft.fft(x)", "`np.fft.fft` is not supported"),
        ("x.argsort()", "`argsort` of an array is not supported"),
        ("np.subtract.reduce(x)", "`np.subtract.reduce` is not supported"),
        ("np.sum(x, colour=1)", "`np.sum`.*'colour'"),
        ("m + w", r"\(5, 19\) and \(19, 3\)"),
        ("m @ m", r"\(5, 19\) and \(5, 19\)"),
        ("m[:, :1] @ w", r"\(5, 1\) and \(19, 3\)"),
        ("np.einsum('ij,jk', m, s)", r"\(5, 19\) and \(4, 4\)"),
        ("np.concatenate([m, w])", r"\(5, 19\) and \(19, 3\)"),
        ("m.reshape(4, 5)", r"\(5, 19\) cannot become \(4, 5\)"),
        ("m[f]", r"\(19,\) and \(5,\)"),
        ("m.sum(2)", "axis 2 is out of bounds"),
        ("x[x > 0]", "depends on data.*np.where"),
        ("x[x > 0][0]", "depends on data"),
        ("(x[x > 0] + y[y > 0]).sum()", "depends on data"),
        ("np.nonzero(x)", "`np.nonzero` depends on data"),
        ("np.where(f)", "depends on data"),
        ("np.zeros(k[0]).sum()", "must be known at compile time.*a slice"),
        ("x[: p[0]]", "must be known at compile time"),
        ("x * 1j", "no complex numbers"),
        ("x[0] + 2j", "no complex numbers"),
        ("x.astype(np.complex64)", "no complex numbers"),
        ("x[x]", "must hold integers"),
        ("b + 300", "300 does not fit"),
        ("k + np.array([2**40])", "does not fit an i32"),
        ("k**-1", "no negative power"),
        ("np.add(k, 0.5, out=k)", "cannot be written in place"),
        ("1 if x else 0", "a number is needed.*any"),
        ("max(x, y)", "np.maximum"),
        ("np.broadcast_to(x, (2, 19)).fill(0)", "read-only"),
    ],
)
def test_what_is_refused_is_named_at_its_line(line, message):
    function, args = defined(f"{line}  # here")
    refused(pir.kernel(function), *args, match=message)


@programs("""
    for _ in range(n):  # here
        x += 1
        x = x * 2

    z = s.T * 2
    flat = z.reshape(-1)  # here
    flat[0] = 0
    return z
""")
def test_a_write_that_would_tell_a_copy_from_a_view_is_refused(body):
    function, args = defined(body)
    refused(pir.kernel(function), *args, match=r"later write.*\.copy\(\)")


def test_a_mask_is_not_the_same_once_its_array_has_changed():
    @pir.kernel
    def stale(x):
        picked = x[x > 0]
        x[0] = -x[0]
        x[x > 0] = picked  # here

    refused(stale, DATA["x"].copy(), match="depends on data")


def test_arguments_in_fortran_order():
    def scaled(a):
        a[:, 0] *= 2
        return a.reshape(-1), a.T @ a

    matches_numpy(scaled, np.asfortranarray(DATA["g"]))


def test_arrays_mix_with_scratchpads_and_tasks():
    @pir.kernel
    def mixed(a, out):
        queue, tile = pir.fifo(pir.i32, 2), pir.sram(pir.i32, 5)

        def produce():
            for row in a:
                tile[:] = row * row
                queue.put(tile.sum())

        def consume():
            for i in range(3):
                out[i] = a[i] + queue.get()

        pir.parallel(produce, consume)
        return tile

    a = DATA["g"]
    for meaning in (directly, as_program, on_chip):
        out = np.zeros_like(a)
        assert meaning(mixed, [a, out], {})[0].tolist() == (a[-1] ** 2).tolist()
        assert out.tolist() == (a + (a * a).sum(1, keepdims=True)).tolist()
