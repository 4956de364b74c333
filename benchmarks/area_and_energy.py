"""Compares area and energy with published figures: python benchmarks/area_and_energy.py FOLDER

FOLDER holds plasticine_area.csv, dram_pj_per_bit_derived.csv and sram_cacti.csv.
docs/area-and-energy.md gives the method.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from msgspec.structs import replace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks.dram import as_in_dramsim3, measure
from pir.cost import energy
from pir.cost.area import chip_area
from pir.flow.harness.registry import find_app
from tungsten import load_arch
from tungsten.arch import BURST_BYTES

PAPER = {
    "pcu": {
        "registers": 6,
        "inputs": {"vector": 3, "scalar": 6},
        "outputs": {"vector": 3, "scalar": 5},
    },
    "pmu": {
        "stages": 4,
        "registers": 6,
        "inputs": {"vector": 3, "scalar": 4},
        "outputs": {"vector": 1, "scalar": 0},
    },
}
PARTS = {"fus": "units", "fifos": "buffers", "scratchpad": "sram"}
UNITS = {
    "interconnect": ("switches",),
    "memory_controller": ("dags", "mcs", "dram_channels"),
    "chip": ("",),
}
REQUESTS = 100_000


def area_row(unit, part):
    """Ours, for a row of the paper's table."""
    area = chip_area(load_arch("plasticine", set=PAPER), "static")
    prefix = UNITS.get(unit) or f"{unit}_{PARTS.get(part, part)}".removesuffix("total")
    total = sum(mm2 for name, mm2 in area.items() if name.startswith(prefix))
    return total if unit in UNITS else total / 64


def busy_chip(tiles=400):
    """The `cost` of a chain in which each tile of `plasticine` takes a vector in every cycle."""
    case = find_app("FullChip_0").case(stages=62, tiles=tiles, ts=512)
    config = pir.Config(arch="plasticine", net="static", mem_tech="ideal")
    return pir.simulate(case.kernel, *case.args, config=config, **case.params).state["cost"]


def dram_pj_per_bit(tech, pattern):
    dram = as_in_dramsim3(tech)
    arch, size = replace(load_arch(), dram=dram), REQUESTS * BURST_BYTES
    ours, written = measure(dram, pattern, REQUESTS), {"seq_write": 1, "copy": 0.5}.get(pattern, 0)
    traffic = {"read_bytes": size * (1 - written), "write_bytes": size * written}
    traffic["row_hit_rate"] = ours.row_hit_rate
    background = energy.background_pj(arch, traffic, size / ours.gbps)
    return (energy.commands_pj(arch, traffic) + sum(background.values())) / (8 * size)


def sram_figures(kib):
    arch = load_arch(set={"sram.bytes": 16 * 1024 * kib})
    return np.array([chip_area(arch, "static")["pmu_sram"], *energy.bank_pj(arch)])


def main(folder):
    def rows(name):
        return csv.DictReader((folder / name).read_text(encoding="utf-8-sig").splitlines())

    for row in rows("plasticine_area.csv"):
        ours, theirs = area_row(row["unit"], row["part"]), float(row["area_mm2"])
        print(f"{row['unit']:18}{row['part']:11}{ours:9.4f} mm2 {ours / theirs - 1:+6.1%}")
    cost = busy_chip(tiles=4000)
    print(f"busy: {cost['watts']:.1f} W, at {cost['utilisation']:.0%} utilisation")
    for row in rows("dram_pj_per_bit_derived.csv"):
        ours = dram_pj_per_bit(row["tech"], row["pattern"])
        bracket = [float(row[f"total_{end}_pj_per_bit"]) for end in ("low", "high")]
        beyond = ours / np.clip(ours, *bracket) - 1
        print(f"{row['tech']:10}{row['pattern']:12}{ours:6.2f} pJ a bit {beyond:+6.1%}")
    banks = {
        int(row["bank_kib"]): np.array([float(row[k]) for k in ("area_mm2", "read_pj", "write_pj")])
        for row in rows("sram_cacti.csv")
        if (row["node_nm"], row["device"], row["ports"]) == ("28", "itrs-lstp", "1RW")
    }
    for kib, theirs in banks.items():
        errors = sram_figures(kib) / sram_figures(16) / (theirs / banks[16]) - 1
        print(
            f"{kib:4} KiB: area {errors[0]:+.1%}, reads {errors[1]:+.1%}, writes {errors[2]:+.1%}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
