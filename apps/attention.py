"""Scaled dot-product attention in tiles, with a running softmax and no N by N matrix."""

import math

import numpy as np

import pir


@pir.kernel
def attention(q, k, v, out, *, tq, tk, op, ip):
    n, width = q.shape
    for first in pir.range(0, n, tq, par=op):
        rows = min(tq, n - first)
        q_tile = pir.sram(pir.f32, tq, width)
        q_tile[:rows, :] = q[first : first + rows, :]
        # For each query so far: the top score, and two sums weighted by exp(score - top).
        top, mass = pir.sram(pir.f32, tq), pir.sram(pir.f32, tq)
        mixed = pir.sram(pir.f32, tq, width)
        top[:] = -math.inf
        mass[:] = 0
        mixed[:, :] = 0
        for key in range(0, len(k), tk):
            keys = min(tk, len(k) - key)
            k_tile, v_tile = pir.sram(pir.f32, tk, width), pir.sram(pir.f32, tk, width)
            k_tile[:keys, :] = k[key : key + keys, :]
            v_tile[:keys, :] = v[key : key + keys, :]
            for i in range(rows):
                scores = pir.sram(pir.f32, tk)
                tile_top = -math.inf
                for j in range(keys):
                    score = 0.0
                    for d in pir.range(width, par=ip):
                        score += q_tile[i, d] * k_tile[j, d]
                    score *= width**-0.5
                    scores[j] = score
                    tile_top = max(tile_top, score)
                old_top = top[i]
                new_top = max(old_top, tile_top)
                top[i] = new_top
                fade = pir.exp(old_top - new_top)

                weights = pir.sram(pir.f32, tk)
                tile_mass = 0.0
                for j in pir.range(keys, par=ip):
                    weight = pir.exp(scores[j] - new_top)
                    weights[j] = weight
                    tile_mass += weight
                mass[i] = fade * mass[i] + tile_mass
                for d in range(width):
                    total = 0.0
                    for j in pir.range(keys, par=ip):
                        total += weights[j] * v_tile[j, d]
                    mixed[i, d] = fade * mixed[i, d] + total
        for i in range(rows):
            for d in pir.range(width, par=ip):
                out[first + i, d] = mixed[i, d] / mass[i]


@pir.app(dict(N=128, D=32, tq=32, tk=32, op=1, ip=16), dict(N=100, D=24, tq=16, tk=48, op=2, ip=16))
def Attention(N, D, **tuning):
    q, k, v = np.random.default_rng(0).standard_normal((3, N, D), dtype=np.float32)
    weights = np.exp(q.astype(np.float64) @ k.T / math.sqrt(D))
    return pir.Case(
        attention,
        args=(q, k, v, np.zeros_like(q)),
        params=tuning,
        expect={"out": weights @ v / weights.sum(axis=1, keepdims=True)},
        atol=1e-5,
    )
