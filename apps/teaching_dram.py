"""Sums one field of many records. With a record in each row, every burst gives one useful word."""

import numpy as np

import pir


@pir.kernel
def field_sum(table, *, by_field):
    total = 0
    for i in pir.range(max(table.shape), par=16):
        total += table[3, i] if by_field else table[i, 3]
    return total


@pir.app(dict(by_field=False), dict(by_field=True))
def TeachDram(by_field):
    records = np.random.default_rng(0).integers(0, 100, (8192, 16), dtype=np.int32)
    return pir.Case(
        field_sum,
        args=(records.T.copy() if by_field else records,),
        params=dict(by_field=by_field),
        expect={"return": records[:, 3].sum()},
    )
