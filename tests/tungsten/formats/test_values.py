import pytest

from tungsten.formats import values


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 20 ", 20),
        ("020", 20),
        ("20.0", 20),
        ("-3", -3),
        ("0x14", 20),
        ("1_000", 1000),
        ("1,000,000", 10**6),
        ("1e9", 10**9),
        ("1.5E+3", 1500),
        ("10k", 10_000),
        ("256KiB", 256 * 1024),
        ("256 kb", 256 * 1024),
        ("0.25MiB", 256 * 1024),
        ("9007199254740993", 2**53 + 1),
    ],
)
def test_whole_numbers(text, number):
    assert values.parse_int(text) == number


@pytest.mark.parametrize("text", ["", "many", "1.5", "1,5", "1e999999999", "inf", "nan", "2 GHz"])
def test_what_is_no_whole_number(text):
    with pytest.raises(ValueError, match="whole number"):
        values.parse_int(text)


def test_a_suffix_follows_the_unit():
    assert values.parse_int("256K", "B") == 256 * 1024
    assert values.parse_float("800 MHz", "Hz") == 8e8
    assert values.parse_float("1.25ns", "ns") == 1.25


def test_switches():
    assert all(values.parse_bool(text) for text in ("yes", " TRUE", "On", "1"))
    assert not any(values.parse_bool(text) for text in ("No", "false ", "OFF", "0"))
    with pytest.raises(ValueError, match="Did you mean true"):
        values.parse_bool("ture")


def test_choices():
    assert values.parse_choice(" ddr4_2400", ["DDR4", "DDR4-2400"]) == "DDR4-2400"
    assert values.nearest("hybird", ["static", "hybrid", "p2p"]) == ["hybrid"]
    assert values.suggest("zzz", ["static", "p2p"]) == " The choices are static, p2p."
