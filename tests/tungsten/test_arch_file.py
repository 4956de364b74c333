import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tungsten.arch_file import CONFIGS, ArchError, chip_names, load_arch, memory_names
from tungsten.ops import OPS

REFERENCE = (CONFIGS / "reference.yaml").read_text()


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8", **overrides):
        (tmp_path / "chip.yaml").write_bytes(text.encode(encoding))
        return load_arch("chip.yaml", **overrides)

    return load


def test_the_shipped_chips():
    chips = {name: load_arch(name) for name in chip_names()}
    assert {name: (chip.cols, chip.rows, chip.peak_gbps) for name, chip in chips.items()} == {
        "reference": (20, 20, 128),
        "plasticine": (16, 8, 51.2),
        "hbm": (20, 20, 1024),
        "large": (64, 64, 1024),
        "tiny": (4, 4, 16),
    }


def test_a_memory_technology_keeps_the_channels():
    peaks = {name: round(load_arch(mem_tech=name.lower()).peak_gbps) for name in memory_names()}
    assert peaks == {
        "DDR3": 102,
        "DDR4": 128,
        "DDR4-2400": 154,
        "DDR4-3200": 203,
        "HBM": 256,
        "HBM2": 256,
        "ideal": 40 * 64,
    }


def test_options_override_the_file():
    arch = load_arch(rows=6, cols=7, fifo_depth=3, mem_channels=5)
    assert (arch.rows, arch.cols, arch.fifo_depth, arch.dram.channels) == (6, 7, 3, 5)
    assert arch.dags == arch.mcs == 12
    with pytest.raises(ArchError, match=r"rows must be from 1 to 256, not 0.* is 1"):
        load_arch(rows=0)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        str.upper,
        lambda text: text.replace(": ", " :   ").replace("\n", "  \n"),
        lambda text: text.replace("\n  ", "\n\t", 3),
        lambda text: text.replace(": ", ":\t").replace("\n  ", "\n\t"),
        lambda text: text.replace(": ", ":\u00a0"),
        lambda text: text.replace("fifo_depth", "Fifo Depth").replace("op_stages", "op-stages"),
        lambda text: re.sub(r": (\d+)\n", r': " \1.0 "\n', text),
        lambda text: text.replace("1e9", "1 GHz").replace("256KiB", "262144"),
        lambda text: text.replace("[pcu, pmu]", "pcu pmu"),
        lambda text: f"---\n{text}  device: {{hashed: Yes, dual_command: off}}\n...\n",
    ],
)
def test_a_file_as_people_type_it(load, retype):
    assert load(retype(REFERENCE)) == replace(load_arch(), name="chip")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(load, encoding):
    assert load("# caf\u00e9\nextends: reference\nrows: 6\n", encoding).rows == 6


def test_another_encoding_is_refused_at_its_line(load):
    with pytest.raises(ArchError, match=r"chip.yaml:2: .*save the file with the encoding UTF-8"):
        load("extends: reference\n# caf\u00e9\nrows: 6\n", "cp1252")


@pytest.mark.parametrize("name", ["a, b:c", "{x:1}", "a\tb", "a\u00a0b"])
def test_quoted_text_is_kept_as_it_is(load, name):
    assert load(f'extends: reference\nname: "{name}"\n').name == name


def test_extends_merges_key_by_key_and_is_relative_to_the_file(tmp_path):
    (tmp_path / "base.yaml").write_text(
        "extends: tiny\nname: base\npcu: {stages: 8}\ndram: {device: {timing: {cl: 20}}}\n"
    )
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "chip.yml").write_text("extends: ../base\nop_stages: {fdiv: 3}\n")
    arch = load_arch(tmp_path / "more" / "chip.yml")
    assert (arch.name, arch.rows, arch.pcu.stages, arch.pcu.counters) == ("chip", 4, 8, 16)
    assert (arch.stages_of("fdiv", 1), arch.stages_of("exp", 1)) == (3, 6)
    assert (arch.dram.device.timing.cl, arch.dram.device.timing.trcd) == (20, 14)


def test_changes_to_one_technology_do_not_reach_another(load):
    text = "extends: reference\ndram: {latency: 200000}\n"
    assert load(text, mem_tech="ddr4").dram.latency == 200_000
    assert load(text, mem_tech="ideal").dram == load_arch(mem_tech="ideal").dram


def test_a_memory_technology_of_ones_own(load, tmp_path):
    (tmp_path / "slow.yaml").write_text("extends: DDR4\ndevice: {tck_ns: 2}\n")
    assert load("extends: reference\ndram: {tech: slow.yaml}\n").peak_gbps == 64


def test_anchors_and_merge_keys(load):
    arch = load(
        "extends: reference\npcu: &deep {stages: 9, contexts: 2}\npmu: {<<: *deep, stages: 7}"
    )
    assert (arch.pcu.stages, arch.pmu.stages, arch.pmu.contexts) == (9, 7, 2)


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("rwos: 4", 2, "unknown key 'rwos'. Did you mean rows?"),
        ("pcu:\n  stage: 4", 3, "in pcu. Did you mean stages?"),
        ("mem_channels: 4", 2, "channels goes under dram"),
        ("rows: 4\ncols: 4\nROWS: 5", 4, "duplicate key rows: it is also on line 2"),
        ("rows: -4", 2, "the nearest valid value is 1"),
        ("rows: 1e9", 2, "the nearest valid value is 256"),
        ("rows: 4.4", 2, "the nearest is 4"),
        ("rows: yes", 2, "whole number"),
        ("rows:", 2, "rows has no value"),
        ("rows: [4]", 2, "single value"),
        ("lanes: 32", 2, "the nearest valid value is 16"),
        ("clock_hz: .nan", 2, "must be a number"),
        ("dram: DDR3", 2, "dram is a section, with the keys tech"),
        ("dram:\n  tech: DDR5", 3, "Did you mean DDR4 or DDR3"),
        ("pattern:\n  - [pcu, pmu]\n  - [pmu, pcuu]", 4, "Did you mean pcu?"),
        ("pattern: [[pcu, pmu], [pmu]]", 2, "rows of one length"),
        ("pattern: []", 2, "from 1 to 256 items"),
        ("pcu: {stages: 0}", 2, "the nearest valid value is 1"),
        ("sram:\n  banks: 15", 3, "the nearest valid value is 16"),
        ("sram:\n  bytes: 1000", 3, "the nearest valid value is 1024"),
        ("op_stages:\n  sqr: 2", 3, "Did you mean sqrt?"),
        ("dram:\n  device:\n    timing: {trfc: 9000}", 4, "no time between refreshes"),
        ("dram:\n  device:\n    mapping: [row, column]", 4, "[column, channel, rank,"),
        ("rows:4\ncols: 4", 2, "put a space after each colon"),
        ("pcu: {stages:4}", 2, "put a space after each colon"),
        ("pcu:\n  stages:4", 3, "put a space after each colon"),
        ("op_stages: {fdiv:4}", 2, "put a space after each colon"),
        ("op_stages:\n  fdiv:4", 3, "put a space after each colon"),
        ("rows 4\ncols: 4", 2, "not valid YAML"),
        ("pcu: {stages: 4\nrows: 4", 2, "not valid YAML"),
        ("rows: 4\x00", 2, "control character"),
        ("pattern: &self [*self]", 2, "single value"),
        ("rows: " + "[" * 600, 2, "nested too deeply"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, body, line, words):
    with pytest.raises(ArchError) as caught:
        load(f"extends: reference\n{body}\n")
    assert str(caught.value).startswith(f"chip.yaml:{line}: ")
    assert words in str(caught.value)


def test_yaml_never_runs_code(load, tmp_path):
    with pytest.raises(ArchError, match=r"chip.yaml:2: the tag .* is not allowed"):
        load("extends: reference\nrows: !!python/object/apply:os.mkdir [ran]\n")
    assert not (tmp_path / "ran").exists()


def test_a_cycle_of_extends(load, tmp_path):
    (tmp_path / "other.yaml").write_text("rows: 4\nextends: chip.yaml\n")
    with pytest.raises(
        ArchError, match=r"other.yaml:2: .*chip.yaml extends other.yaml extends chip"
    ):
        load("extends: other.yaml\n")


def test_missing_files_and_keys(load):
    with pytest.raises(ArchError, match="Did you mean reference"):
        load_arch("refrence")
    with pytest.raises(ArchError, match=r"chip.yaml:1: .*Did you mean tiny"):
        load("extends: tinny\n")
    with pytest.raises(ArchError, match=r"no value for network.p2p_latency\."):
        load(REFERENCE.replace("p2p_latency", "#"))
    with pytest.raises(ArchError, match="empty"):
        load("# nothing\n")


def test_every_operation_has_a_price_and_no_power_is_cheaper_than_exp():
    prices = load_arch().op_stages
    assert prices.keys() == {name for name, op in OPS.items() if not op.combines}
    assert min(prices["ipow"], prices["upow"], prices["fpow"]) >= prices["exp"]


def test_a_reduction_pays_its_operation_at_each_level(load):
    arch = load("extends: reference\nop_stages: {fadd: 4}\n")
    assert [arch.stages_of("reduce_fadd", lanes) for lanes in (2, 3, 16)] == [4, 8, 16]


def test_a_file_of_the_first_release_takes_added_keys_from_reference(load):
    """It extends nothing. Never edit it."""
    first = Path(__file__).with_name("chip_v1.yaml").read_text()
    assert load(first) == replace(load_arch(), name="chip")
    assert load(first.replace("op_stages", "#")).op_stages == load_arch().op_stages
    assert load(first.replace("exp: 6", "exp: 2")).op_stages == load_arch().op_stages | {"exp": 2}
