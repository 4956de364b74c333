"""The Black-Scholes prices of European options: a deep pipeline fed by six streams."""

import math

import numpy as np

import pir

PUT, CALL = 0, 1


@pir.func
def normal_cdf(x):
    """Formula 26.2.17 of Abramowitz and Stegun."""
    k = 1 / (1 + 0.2316419 * abs(x))
    series = 1.330274429
    for coefficient in pir.static((-1.821255978, 1.781477937, -0.356563782, 0.319381530)):
        series = series * k + coefficient
    tail = 0.39894228 * pir.exp(-0.5 * x * x) * series * k
    return tail if x < 0 else 1 - tail


@pir.func
def option_price(kind, spot, strike, rate, volatility, time):
    spread = volatility * pir.sqrt(time)
    d = ((rate + 0.5 * volatility * volatility) * time + pir.log(spot / strike)) / spread
    discounted = strike * pir.exp(-rate * time)
    call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread)
    return call + discounted - spot if kind == PUT else call


@pir.kernel
def black_scholes(kind, spot, strike, rate, volatility, time, price, *, ts, op, ip):
    n = len(price)
    for tile in pir.range(0, n, ts, par=op):
        # Each element is used once, so the arrays stream through with no scratchpad.
        for i in pir.range(tile, min(tile + ts, n), par=ip):
            price[i] = option_price(kind[i], spot[i], strike[i], rate[i], volatility[i], time[i])


def exact_prices(kind, *terms):
    spot, strike, rate, volatility, time = np.array(terms, np.float64)
    cdf = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * time) / (volatility * time**0.5)
    d2 = d1 - volatility * time**0.5
    sign = np.where(kind == CALL, 1, -1)
    return sign * (spot * cdf(sign * d1) - strike * np.exp(-rate * time) * cdf(sign * d2))


@pir.app(dict(N=131072, ts=256, op=1, ip=16))
def BlackScholes(N, **tuning):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 2, N, dtype=np.int32)
    ranges = (50, 150), (50, 150), (0.01, 0.1), (0.1, 0.6), (0.25, 2)
    terms = [rng.uniform(low, high, N).astype(np.float32) for low, high in ranges]
    return pir.Case(
        black_scholes,
        args=(kind, *terms, np.zeros(N, np.float32)),
        params=tuning,
        expect={"price": exact_prices(kind, *terms)},
        atol=1e-4,  # a price is a difference of terms near 100, each rounded to 24 bits
    )
