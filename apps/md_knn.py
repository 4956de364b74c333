"""Lennard-Jones forces from each atom's nearest neighbours: MachSuite's `md_knn`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.kernel
def md_knn(x, y, z, near, fx, fy, fz, *, op, ip):
    atoms, neighbours = near.shape
    # Neighbours are scattered, and a scratchpad gathers far faster than DRAM does.
    px, py, pz = pir.sram(pir.f32, atoms), pir.sram(pir.f32, atoms), pir.sram(pir.f32, atoms)
    px[:] = x[:]
    py[:] = y[:]
    pz[:] = z[:]
    for n in pir.range(atoms, par=op):
        own_x, own_y, own_z = px[n], py[n], pz[n]
        sum_x, sum_y, sum_z = 0.0, 0.0, 0.0
        for k in pir.range(neighbours, par=ip):
            m = near[n, k]
            dx, dy, dz = own_x - px[m], own_y - py[m], own_z - pz[m]
            u = 1 / (dx * dx + dy * dy + dz * dz)
            cube = u * u * u
            force = u * cube * (1.5 * cube - 2)
            sum_x += dx * force
            sum_y += dy * force
            sum_z += dz * force
        fx[n], fy[n], fz[n] = sum_x, sum_y, sum_z


def shaken_lattice(atoms):
    """Positions, as three rows, that keep atoms a little more than 1 apart."""
    side = int(np.ceil(atoms ** (1 / 3)))
    sites = np.array(np.unravel_index(np.arange(atoms), (side, side, side)))
    return (1.5 * sites + np.random.default_rng(0).uniform(0, 0.4, sites.shape)).astype(np.float32)


@pir.app(dict(N=256, K=16, op=1, ip=16))
def MDKNN(N, K, data=None, **tuning):
    if data:
        axes = [(np.float32, 256)] * 3
        *positions, near = read_inputs(data, *axes, (np.int32, 256, 16))
        forces = read_answers(data, *axes)
    else:
        if K >= N:
            raise pir.ConfigError(f"N={N} atoms cannot each have K={K} neighbours")
        positions = shaken_lattice(N)
        gaps = positions[:, :, None].astype(np.float64) - positions[:, None, :]
        near = (gaps**2).sum(axis=0).argsort(axis=1)[:, 1 : K + 1].astype(np.int32)
        d = np.take_along_axis(gaps, near[None], axis=2)
        u = 1 / (d**2).sum(axis=0)
        forces = (d * u**4 * (1.5 * u**3 - 2)).sum(axis=2)
    return pir.Case(
        md_knn,
        args=(*positions, near, *np.zeros((3, len(near)), np.float32)),
        params=tuning,
        expect=dict(zip(("fx", "fy", "fz"), forces, strict=True)),
        rtol=0,
        atol=5e-6,
    )
