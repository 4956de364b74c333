import pytest

from tungsten.arch_file import ArchError, load_arch


@pytest.mark.parametrize(
    "line",
    [
        r'name: "\U99999999"',
        r'name: "\U00110000"',
        r'name: "half \ud800"',
        r'"\udfff": 1',
        r'dram: {tech: "a\0b"}',
        "%YAML 1." + "9" * 5000,
    ],
    ids=lambda line: line[:20],
)
def test_an_escape_that_is_no_character_is_named_with_its_line(line, tmp_path):
    (tmp_path / "chip.yaml").write_text(f"extends: tiny\n{line}\n")
    with pytest.raises(ArchError, match=r"chip.yaml:2: .* no printable character"):
        load_arch(tmp_path / "chip.yaml")


def test_escapes_as_json_writes_them_are_read(tmp_path):
    (tmp_path / "chip.yaml").write_text(r'{"extends": "tiny", "name": "\u00e9\ud835\udf0b"}')
    assert load_arch(tmp_path / "chip.yaml").name == "\u00e9\U0001d70b"
