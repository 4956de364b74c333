"""Query 6 of TPC-H: a filtered sum over four columns of a table."""

import numpy as np

import pir


@pir.func
def load_tile(column, start, count, size, width):
    tile = pir.sram(pir.i32, size)
    pir.copy(tile[:count], column[start : start + count], par=width)
    return tile


@pir.kernel
def tpchq6(dates, quantities, discounts, prices, *, ts, op, ip):
    n = len(dates)
    revenue = 0
    for i in pir.range(0, n, ts, par=op):
        m = min(ts, n - i)
        date_tile = load_tile(dates, i, m, ts, ip)
        quantity_tile = load_tile(quantities, i, m, ts, ip)
        discount_tile = load_tile(discounts, i, m, ts, ip)
        price_tile = load_tile(prices, i, m, ts, ip)
        for j in pir.range(m, par=ip):
            date, quantity = date_tile[j], quantity_tile[j]
            discount, price = discount_tile[j], price_tile[j]
            if 0 < date < 9999 and 0 <= discount <= 9999 and quantity < 24:
                revenue += price * discount
    return revenue


BASE = dict(N=1024, ts=64, op=1, ip=16)


@pir.app({0: BASE, 1: dict(BASE, ip=1), 3: dict(BASE, op=2, ip=1), 4: dict(BASE, op=4)})
def TPCHQ6(N, **tuning):
    rng = np.random.default_rng(0)
    dates, discounts = rng.integers(-1000, 11000, (2, N), dtype=np.int32)
    quantities, prices = rng.integers(1, 50, (2, N), dtype=np.int32)
    wanted = (dates > 0) & (dates < 9999) & (discounts >= 0) & (discounts <= 9999)
    wanted &= quantities < 24
    return pir.Case(
        tpchq6,
        args=(dates, quantities, discounts, prices),
        params=tuning,
        expect={"return": prices[wanted] @ discounts[wanted]},
    )
