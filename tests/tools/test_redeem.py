import csv
import json
import os
from datetime import date, datetime

import pytest

from onetime_client import Onetime
from onetime_tools.command.files import code_export
from onetime_tools.command.files.spreadsheets import as_text
from tests.support.command import onetime
from tests.support.command import run as run_in_a_process
from tests.tools.workbooks import save_workbook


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
    output = onetime("redeem", "plan", "--size", size, "--length", 6, "--alphabet", "base36").output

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
    out, take, answered = tmp_path / "codes.csv", Onetime._take, []
    monkeypatch.setattr(code_export, "BATCH_LIMIT", 10)

    def interrupt_once(self, request):
        answer, method = take(self, request), request["method"]
        answered.extend([answer.json()] if method == "POST" else [])
        if method == "POST" and len(answered) == batches_before + 1:
            with out.open("a") as file:
                file.write("HALF-A-LI")
            raise KeyboardInterrupt
        return answer

    monkeypatch.setattr(Onetime, "_take", interrupt_once)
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


@pytest.fixture
def bind(served, redeem, tmp_path):
    """Issue a bound campaign's codes from this text or file into codes.csv."""
    served.campaign(bound=True)

    def issue(source, *options, out="codes.csv"):
        if isinstance(source, str):
            (tmp_path / "orders.csv").write_text(source, encoding="utf-8")
            source = tmp_path / "orders.csv"
        return redeem("issue", "spring", "--bindings", source, "--out", tmp_path / out, *options)

    return issue


@pytest.mark.parametrize(
    ("content", "subjects"),
    [
        ("user_id,role,last_event\n1,admin,login\n2,user,order\n3,user,refund\n", ["1", "2", "3"]),
        ("user,role,event\nkim,user,order\nlee,user,order_id\n", ["kim", "lee"]),
        ("user_id,,\nkim,user,order\n", ["kim"]),
        ("user_id;note\n1;a,user,order,b\n", ["1"]),
        ("User\nuser_id,note\n1,a\n", ["1"]),
        ("User,admin\nuser_id,order_id\n1,A\n", ["1"]),
        ("Order,2026-03-01\nuser,note\n1,a\n", ["1"]),
        ("user_id,2025,2026\n1,3,4\n", ["1"]),
    ],
)
def test_the_header_is_neither_a_title_nor_a_data_row(bind, tmp_path, content, subjects):
    assert bind(content).status == 0
    assert [row["subject"] for row in rows(tmp_path / "codes.csv")] == subjects


@pytest.mark.parametrize("first", ["1", "kim"])
def test_an_unknown_header_is_named_with_an_option(served, bind, tmp_path, first):
    content = f"member,role,event\n{first},user,order\nlee,admin,login\n"
    assert "--column subject=" in bind(content).output

    assert bind(content, "--column", "subject=member").status == 0

    assert served.redeem(rows(tmp_path / "codes.csv")[0]["code"], first).status == 201


def test_an_id_is_the_one_that_was_meant(served, bind, tmp_path):
    meant = {"1001.0": "1001", "'001234": "001234", "#1001": "#1001", "'tis": "'tis"}
    meant |= {"'1.001": "1.001", "u\u200b-7": "u-7", "123E45": "123E45", '="NULL"': "NULL"}
    meant |= {"👩\u200d🔬": "👩\u200d🔬", "u\u200d-8": "u-8"}

    assert bind("\n".join(["subject", *meant])).status == 0

    for row, subject in zip(rows(tmp_path / "codes.csv"), meant.values(), strict=True):
        assert served.redeem(row["code"], subject).status == 201


def test_an_id_that_is_lost_issues_nothing(served, bind):
    lost = ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#¡VALOR!", "####", "Err:502", "NULL"]
    lost += ["2.46281E+11", "1e+15", "1,001", "12345678901234568.0", "a\x1b[2J", "x" * 201]
    lost += ["Total", "합계", "```"]

    outputs = [bind(f"subject;order_id\na;1\nb;{cell}\n").output for cell in lost]

    assert [o for o in outputs if not (o.startswith("Row 3: order_id") and o.isprintable())] == []
    assert served.totals() == (0, 0)


def test_codes_are_bound_from_a_workbook(served, bind, tmp_path):
    table = [["User ID", "Order"], [1001, 246281000001]]
    for lost in ("#N/A", date(2026, 3, 4), 1234567890123456):
        assert "Row 3" in bind(save_workbook(tmp_path / "a.xlsx", A=[*table, [1, lost]])).output

    assert bind(save_workbook(tmp_path / "a.xlsx", A=table)).status == 0

    (row,) = rows(tmp_path / "codes.csv")
    assert served.redeem(row["code"], "1001", order_id="246281000001").status == 201


def test_an_export_has_no_formula_at_any_delimiter_and_reads_back(served, bind, tmp_path):
    ids = ["a;=1+1", "b|@SUM(1)", 'c; "-1', "d,=1", "=1;+2", "e;'=1", "'=1", "001234", "'007"]
    guarded = ['="' + subject.replace('"', '""') + '"' for subject in ids]
    bind("\n".join(["subject", *('"' + cell.replace('"', '""') + '"' for cell in guarded)]))

    assert bind(tmp_path / "codes.csv", out="again.csv").status == 0

    lines = (tmp_path / "codes.csv").read_text().splitlines()
    cells = [c for mark in ",;|\t" for row in csv.reader(lines, delimiter=mark) for c in row]
    assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))] == []
    for row, subject in zip(rows(tmp_path / "again.csv"), ids, strict=True):
        assert served.redeem(row["code"], subject).status == 201


TERMS = ["create", "spring", "--benefit", "1", "--size", 5]


@pytest.mark.parametrize(
    ("typed", "zone", "moment"),
    [
        ("2097-01-20", "Asia/Seoul", "2097-01-21T00:00:00+09:00"),
        ("2097-07-20", "America/New_York", "2097-07-21T00:00:00-04:00"),
        ("2097-01-20T18:00", "Asia/Seoul", "2097-01-20T18:00:00+09:00"),
        ("2097-01-20T00:00Z", "Asia/Seoul", "2097-01-20T09:00:00+09:00"),
    ],
)
def test_a_day_lasts_to_its_end_in_the_zone(served, redeem, typed, zone, moment):
    assert moment in redeem(*TERMS, "--expires-at", typed, "--timezone", zone).output

    stored = served.admin("GET", "/campaigns/spring")["expires_at"]
    assert datetime.fromisoformat(stored) == datetime.fromisoformat(moment)


@pytest.mark.parametrize(("day", "utc"), [("01-20", "01-21T05:00"), ("07-20", "07-21T04:00")])
def test_the_default_zone_is_the_machines_on_that_day(served, day, utc):
    options = "--expires-at", f"2097-{day}", "--url", served.stack.url, "--json"
    new_york = os.environ | {"TZ": "EST5EDT,M3.2.0,M11.1.0"}

    result = run_in_a_process("redeem", *TERMS, *options, env=new_york)

    assert json.loads(result.stdout)["expires_at"].startswith(f"2097-{utc}")


@pytest.mark.parametrize(
    ("typed", "zone", "cause"),
    [
        ("2097-01-20", "Seoul", "--timezone"),
        ("2097-01-20", "Asia", "--timezone"),
        ("01/02/2097", "UTC", "--expires-at"),
        ("2097-01-20+09:00", "UTC", "--expires-at"),
        ("9999-12-31", "UTC", "--expires-at"),
    ],
)
def test_an_expiry_that_is_not_understood_is_refused(typed, zone, cause):
    result = onetime("redeem", *TERMS, "--expires-at", typed, "--timezone", zone)

    assert (result.status, result.output.startswith(cause)) == (1, True)
