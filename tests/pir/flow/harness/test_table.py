import pytest

import pir
from pir.flow.harness import table


def test_text_in_a_table_is_never_a_formula(tmp_path):
    rows = [dict(app="A_0", status="failed", error='=cmd("x"),\n<b>', k="-1.5")]
    table.write_csv(tmp_path / "t.csv", list(rows[0]), rows)
    assert "'=cmd" in (tmp_path / "t.csv").read_text()
    assert ",-1.5" in (tmp_path / "t.csv").read_text()
    assert list(table.read_csv(tmp_path / "t.csv").rows.values()) == rows


NOW = [dict(app="A_0", status="passed", cycles=1200, pcu=1, pmu=2, dag=3, mc=4)]


@pytest.mark.parametrize(
    "saved",
    [
        "app,status,cycles,pcu\nA_0,passed,1000,2\n",
        "app;status;cycles;pcu\nA_0;passed;1.000;2\nTotal;;1.000;2\n",
        '"app";"status";"cycles";"pcu"\r"A_0";"passed";1\u202f000;2\r',
        "app\tstatus\tcycles\tpcu\t\t\nA_0\tpassed\t1000\t2\t\t\napp\tstatus\tcycles\tpcu\n",
        "\ufeffBaseline\r\n\r\nApp;Status;Cycles;PCU\r\nA_0; Passed;1,000;2.0\r\n;;;\r\n",
    ],
)
def test_a_difference_is_found_after_a_spreadsheet_saved_the_table(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved.encode())
    assert table.changes(tmp_path / "t.csv", NOW) == [
        ("A_0", "cycles", "1000", "1200", True),
        ("A_0", "pcu", "2", "1", False),
    ]


def test_a_damaged_figure_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("app,status,cycles\nA_0,passed,lots\n")
    with pytest.raises(pir.ConfigError, match=r"t.csv:2: cycles must be a whole number"):
        table.changes(tmp_path / "t.csv", NOW)


@pytest.mark.parametrize(("status", "worse"), [("passed", True), ("failed", False)])
def test_an_app_that_passed_must_not_be_gone(tmp_path, status, worse):
    (tmp_path / "t.csv").write_text(f"app,status\nA_0,passed\nB_0,{status}\n")
    assert table.changes(tmp_path / "t.csv", NOW) == [("B_0", "status", status, "absent", worse)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A_0,pased", "t.csv:2: status cannot be 'pased'. Did you mean passed"),
        ("A_0,passed\nGone_0,OK", "t.csv:3: status cannot be 'OK'"),
        ("A_0,", "t.csv:2: status cannot be ''"),
        ("A_0", "t.csv:2: status cannot be ''"),
        ("", "no rows to compare with"),
    ],
)
def test_a_saved_status_must_be_known(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(f"app,status\n{rows}\n")
    with pytest.raises(pir.ConfigError, match=message):
        table.changes(tmp_path / "t.csv", NOW)
