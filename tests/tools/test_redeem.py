import csv

import pytest

from onetime_tools import code_export
from onetime_tools.connection import Connection
from onetime_tools.spreadsheets import as_text
from tests.support.command import onetime


@pytest.mark.parametrize(
    ("size", "figures"),
    [
        (10_000, ["2,176,782,336", "2.27%", "54,933", "Choose length 7"]),
        (50_000, ["43.69%"]),
        (55_000, ["50.08%"]),
        (100_000, ["89.94%", "0.00459%", "Choose length 8"]),
        (1_000_000, ["0.0459%", "2,177"]),
    ],
)
def test_plan_does_the_arithmetic(size, figures):
    output = onetime("redeem", "plan", "--size", size, "--length", 6).output

    assert [figure for figure in figures if figure not in output] == []


@pytest.fixture
def redeem(served):
    def run(*arguments):
        return onetime("redeem", *arguments, "--url", served.stack.url)

    return run


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_campaign_is_created_and_its_codes_written_once(served, redeem, tmp_path):
    out = tmp_path / "codes.csv"
    terms = ["--benefit", '{"credit": 5}', "--expires-at", "2099-01-01", "--size", 5]
    assert redeem("create", "spring", *terms, "--method", "ff1", "--json").json["length"] == 6

    assert "room for 5" in redeem("issue", "spring", "--count", 6, "--out", out).output
    assert redeem("issue", "spring", "--count", 3, "--out", out).status == 0
    assert "exists" in redeem("issue", "spring", "--count", 1, "--out", out).output

    assert [served.redeem(row["code"]).status for row in rows(out)] == [201] * 3
    assert ([path.name for path in tmp_path.iterdir()], out.stat().st_mode & 0o777) == (
        ["codes.csv"],
        0o600,
    )


@pytest.mark.parametrize("batches_before", [0, 2])
def test_an_interrupted_run_resumes_without_a_lost_or_extra_code(
    served, redeem, tmp_path, monkeypatch, batches_before
):
    served.campaign(size=25)
    out, admin, answered = tmp_path / "codes.csv", Connection.admin, []
    monkeypatch.setattr(code_export, "BATCH_LIMIT", 10)

    def interrupt_once(self, method, *arguments, **options):
        answer = admin(self, method, *arguments, **options)
        answered.extend([answer] if method == "POST" else [])
        if method == "POST" and len(answered) == batches_before + 1:
            with out.open("a") as file:
                file.write("HALF-A-LI")
            raise KeyboardInterrupt
        return answer

    monkeypatch.setattr(Connection, "admin", interrupt_once)
    assert redeem("issue", "spring", "--count", 25, "--out", out).status != 0
    assert "another order" in redeem("issue", "spring", "--count", 20, "--out", out).output

    assert redeem("issue", "spring", "--count", 25, "--out", out).status == 0

    written = [row["code"].replace("-", "") for row in rows(out)]
    assert sorted(written) == sorted(
        {code["code"] for batch in answered for code in batch["codes"]}
    )
    assert served.totals() == (len(written), 0) == (25, 0)


def test_a_run_that_stopped_over_a_day_ago_mints_nothing(served, redeem, tmp_path, monkeypatch):
    served.campaign()
    command = "issue", "spring", "--count", 5, "--out", tmp_path / "codes.csv"
    with monkeypatch.context() as disk:
        disk.setattr(code_export.os, "fsync", lambda file: code_export.os.stat("/no/such/disk"))
        assert "cannot be written" in redeem(*command).output

    served.advance(86400)

    assert "over a day ago" in redeem(*command).output
    assert served.totals() == (5, 0)


def test_codes_are_bound_from_an_excel_file_and_the_export_stays_text(served, redeem, tmp_path):
    served.campaign(bound=True)
    source, out = tmp_path / "orders.csv", tmp_path / "codes.csv"
    source.write_bytes(
        "March;\r\nUser ID;Order No.\r\n=1+1;001234\r\n;\r\n김민수;\r\n".encode("utf-8-sig")
    )

    assert redeem("issue", "spring", "--bindings", source, "--out", out).status == 0

    first, second = rows(out)
    assert (first["subject"], first["order_id"], second["subject"]) == (
        "'=1+1",
        "'001234",
        "김민수",
    )
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    assert served.redeem(first["code"], "=1+1", order_id="001234").status == 201


@pytest.mark.parametrize(
    ("row", "cause"), [("a,1.23457E+15", "rounded"), (",,note", "neither"), ("a\x00,2", "control")]
)
def test_a_bad_binding_stops_the_run_before_any_code(served, redeem, tmp_path, row, cause):
    served.campaign(bound=True)
    (tmp_path / "orders.csv").write_text(f"subject,order_id,remark\na,1\n{row}\n")

    result = redeem(
        "issue", "spring", "--bindings", tmp_path / "orders.csv", "--out", tmp_path / "out.csv"
    )

    assert (result.output.startswith("Row 3"), cause in result.output) == (True, True)
    assert served.totals() == (0, 0)


@pytest.mark.parametrize(
    ("code", "cell"),
    [
        ("123E45", "123--E45"),
        ("001234", "001--234"),
        ("12DEC25", "12D--EC25"),
        ("7Q2M9A", "7Q2M9A"),
    ],
)
def test_a_code_that_looks_like_a_number_or_a_date_is_split(code, cell):
    assert code_export.code_cell(code) == cell


@pytest.mark.parametrize(
    "cell", ["=1+1", "+1", "-2", "@SUM(A1)", "\t=1", "1E5", "3/4", "1234567890123456"]
)
def test_a_cell_that_a_spreadsheet_would_change_is_marked_as_text(cell):
    assert as_text(cell) == f"'{cell}"
    assert [as_text(plain) for plain in ("1042", "user-7", "")] == ["1042", "user-7", ""]
