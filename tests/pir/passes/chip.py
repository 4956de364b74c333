"""Runs a kernel on the chip and holds it to its direct call."""

import numpy as np

import pir


def ints(*shape, low=-50, high=50, seed=0):
    return np.random.default_rng(seed).integers(low, high, shape, dtype=np.int32)


def zeros(*shape, dtype=np.int32):
    return np.zeros(shape, dtype)


def agree(kernel, *args, config=None, **params):
    """The run, after checking its value, its arrays and its links' counts."""
    direct, chip = ([a.copy() if isinstance(a, np.ndarray) else a for a in args] for _ in range(2))
    value = kernel(*direct, **params)
    run = pir.simulate(
        kernel, *chip, config=pir.Config(**{"net": "p2p", **(config or {})}), **params
    )
    assert run.value == value
    for wanted, got in zip(direct, chip, strict=True):
        np.testing.assert_array_equal(got, wanted)
    for name, module in run.state["modules"].items():
        assert module.get("sent") == module.get("expected", module.get("sent")), name
    return run


def memory(run, name):
    return next(m for m in run.design.blueprint.memories if m.name == name)


def bank_stalls(run):
    return sum(m.get("waits", {}).get("bank", 0) for m in run.state["modules"].values())


def chip_file(folder, text):
    """The path of a chip that differs from `reference` by this YAML."""
    path = folder / f"chip{len(list(folder.iterdir()))}.yaml"
    path.write_text(f"extends: reference\n{text}\n")
    return str(path)
