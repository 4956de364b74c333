import re

import pytest

import pir
from pir.flow.options.layers import layered
from pir.flow.options.pirconf import read_pirconf

CLEAN = "net=p2p\nmax_cycles=1000000\nretime=false\nmem_tech=DDR3\n"


@pytest.fixture
def pirconf(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def write(content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / ".pirconf").write_bytes(data)

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").replace("=", "\u00a0=\u00a0"),
        "# mine\n\n NET = P2P  # ideal\nMax-Cycles: 1e6\nretime\t=\tNo\n--mem-tech='DDR3'",
        'net="p2p"#ideal\nmax cycles=1,000,000\nretime=off#slow\nmem_tech=ddr3\n',
    ],
)
def test_a_pirconf_reads_as_people_type_it(pirconf, content):
    pirconf(content)
    config = read_pirconf()
    assert (config.net, config.max_cycles, config.retime) == ("p2p", 10**6, False)
    assert config.chip().dram.tech == "DDR3"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nett=p2p", "unknown option 'nett'. Did you mean net?"),
        ("net=hybird", "Did you mean hybrid?"),
        ("SEED=2", "duplicate key seed, already set on line 1"),
        ("row=0", "row must be at least 1"),
        ("debug", "expected key=value, not 'debug'. Write debug=True."),
        ("no-retime=yes", "Write retime=False."),
        ("debug=", "debug must be true or false"),
        ("mem_tech=DDR5", "Did you mean DDR"),
        ("arch=referense", "Did you mean reference?"),
    ],
)
def test_a_wrong_line_is_named(pirconf, line, message):
    pirconf(f"seed=1\n{line}\ncol=8\n")
    with pytest.raises(pir.ConfigError, match=rf"\.pirconf:2: .*{re.escape(message)}"):
        read_pirconf().chip()


def test_options_are_layered_weakest_first(pirconf):
    pirconf("row=4\ncol=4\nfifo_depth=4\n")

    @pir.kernel_config(col=6, fifo_depth=6)
    @pir.kernel
    def configured():
        pass

    @pir.kernel
    def plain():
        pass

    chip = layered(pir.Config(fifo_depth=8), configured).chip()
    assert (chip.lanes, chip.rows, chip.cols, chip.fifo_depth) == (16, 4, 6, 8)
    assert layered(None, plain).chip().cols == 4


def test_an_option_given_at_its_default_still_overrides(pirconf):
    pirconf("net=p2p\nmax_cycles=5")
    config = layered(pir.Config(net="hybrid", max_cycles="none"))
    assert (config.net, config.max_cycles) == ("hybrid", None)


@pytest.mark.parametrize(
    "options", [dict(enginee="fast"), dict(seed=1.5), dict(row=True), dict(gendir=3), dict(dot=7)]
)
def test_a_wrong_config_is_refused(options):
    with pytest.raises(pir.ConfigError, match=next(iter(options))):
        pir.Config(**options)


def test_kernel_config_goes_above_kernel():
    with pytest.raises(pir.ConfigError, match=r"test_config.py:\d+: .* above @pir.kernel"):

        @pir.kernel_config(debug=True)
        def bare():
            pass


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 2)])
def test_a_pirconf_that_is_not_utf8_is_refused_at_its_line(pirconf, encoding, line):
    pirconf("net=p2p\n# caf\u00e9\n".encode(encoding))
    with pytest.raises(pir.ConfigError, match=rf"pirconf:{line}: this is not UTF-8"):
        read_pirconf()
