import os
import re
from datetime import date

import pytest

from tests.accounts.hashes import BARE_DIGESTS, HASHES
from tests.support.app import PASSWORD, PHONE
from tests.support.command import onetime, run
from tests.tools.workbooks import save_workbook

PENDING = "PENDING_EMAIL_VERIFICATION"
CLEAN = "username,email,phone\nkim,kim@example.com,+821023456789\n이수,lee@example.com,\n"
EXCEL = (
    "Staff, March;;;\r\n;;;\r\n"
    "User Name;Team;E-Mail;Mobile\r\n"
    'Kim;"Sales; north";Kim@Example.com ;1023456789\r\n;;;\r\n'
    "이수;Ops;lee@example.com;\r\n\r\n"
)


@pytest.fixture
def run_import(served, tmp_path):
    def run_on(content, *options, encoding="utf-8"):
        path = tmp_path / "staff.csv"
        path.write_bytes(content.encode(encoding))
        return onetime("accounts", "import", path, "--url", served.stack.url, *options)

    return run_on


def accounts(served):
    stored = [item for item in served.stack.items() if item["pk"].startswith("account#")]
    found = [(a.get("username"), a.get("email"), a.get("phone"), a["status"]) for a in stored]
    return sorted(found, key=lambda account: account[0] or account[1])


@pytest.mark.parametrize(
    ("content", "encoding", "options"),
    [
        (CLEAN, "utf-8", []),
        (EXCEL, "utf-8-sig", []),
        (EXCEL, "cp949", ["--encoding", "cp949"]),
        (CLEAN.replace(",", "\t"), "utf-16", ["--encoding", "utf-16"]),
        ("\ufeff" + EXCEL, "utf-16-le", []),
        ("\ufeff" + CLEAN, "utf-16-be", []),
        (CLEAN.replace("+821023456789", "1023456789.0"), "utf-8", []),
        (CLEAN.replace("+821023456789", '"=""01023456789"""'), "utf-8", []),
    ],
    ids=["clean", "excel", "cp949", "utf-16", "bom-le", "bom-be", "float", "guarded"],
)
def test_a_file_as_excel_saves_it_reads_like_a_clean_one(
    served, run_import, content, encoding, options
):
    result = run_import(content, *options, encoding=encoding)

    assert result.status == 0
    assert "2 created" in result.output
    assert "Without a phone: 1." in result.output
    assert accounts(served) == [
        ("kim", "kim@example.com", "+821023456789", "ACTIVE"),
        ("이수", "lee@example.com", None, "ACTIVE"),
    ]
    served.drain()
    assert served.messages() == []


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (EXCEL, "cp949", "--encoding"),
        ("kim,kim@example.com\n", "utf-8", "no header row"),
        ("", "utf-8", "no header row"),
        ("email,E-mail\na@example.com,b@example.com\n", "utf-8", "two columns"),
        (CLEAN + 'park,"park@example.com\nchoi,choi@example.com\n', "utf-8", "row 4: a quote"),
    ],
)
def test_a_file_that_cannot_be_read_imports_nothing(served, run_import, content, encoding, cause):
    result = run_import(content, encoding=encoding)

    assert (result.status, accounts(served)) == (1, [])
    assert cause in result.output


def test_errors_are_listed_by_row_and_the_rest_is_imported(served, run_import):
    served.account(username="taken", email=None)
    rows = {
        "a,a@example.com,8.21023E+11,": "rounded",
        "b,not-an-address,,": "'not-an-address'",
        "g,,,": "nobody could log in",
        ",,010-2345-6789,": "neither",
        "KIM,c@example.com,,": "in row 2 as well",
        "taken,d@example.com,,": "Another account has this username",
        "e,e@example.com,,short": "12 to 128",
        "f,f@example.com,,pass,word and more": "more cells",
    }

    result = run_import(
        "\n".join(["login,email,phone,password", f"kim,,,{PASSWORD}", *rows]), "--json"
    )

    assert (result.status, result.json["created"]) == (1, 1)
    assert [error["row"] for error in result.json["errors"]] == list(range(3, 11))
    for error, cause in zip(result.json["errors"], rows.values(), strict=True):
        assert cause in error["error"]
    assert served.log_in(login="kim").status == 200


def test_running_it_again_changes_nothing_and_invites_nobody_twice(served, run_import):
    run_import(CLEAN, "--invite")

    again = run_import(CLEAN, "--invite", "--json")

    served.drain()
    assert (again.status, again.json["created"], again.json["existing"]) == (0, 0, 2)
    assert len(served.messages()) == 2


def test_a_number_that_a_second_run_does_not_apply_is_an_error(run_import):
    run_import(CLEAN)

    again = run_import(CLEAN.replace("+821023456789", "010-9999-8888"), "--json")

    assert [error["row"] for error in again.json["errors"]] == [2]


def test_a_dry_run_only_checks(served, run_import):
    result = run_import(EXCEL, "--dry-run", "--json")

    assert (result.json["valid"], result.json["ignored_columns"]) == (2, ["Team"])
    assert accounts(served) == []


@pytest.mark.slow
def test_three_thousand_accounts_import_from_an_excel_file(served, run_import):
    rows = (
        f"u{n};Ops;u{n}@example.com;{10_2000_0000 + n if n % 10 else ''}\r\n" for n in range(2998)
    )

    result = run_import(EXCEL + "".join(rows), "--json", encoding="utf-8-sig")

    assert (result.json["created"], result.json["without_phone"]) == (3000, 301)
    assert len(accounts(served)) == 3000


def test_a_workbook_reads_like_a_clean_file(served, tmp_path):
    table = [
        [],
        [None, "Staff"],
        [None, "Login", "Email", "Mobile", "Enabled"],
        [None, 1001, "kim@example.com", 1023456789, True],
        [None, "이수", "lee@example.com", "#N/A", False],
        [None, "#N/A", "a@example.com", None, True],
        [None, date(2026, 3, 4), "b@example.com", None, True],
        [None, 12345678901234567890, "c@example.com", None, True],
    ]
    path = save_workbook(tmp_path / "staff.xlsx", Empty=[], Notes=[["Hello"]], Staff=table)

    result = onetime("accounts", "import", path, "--url", served.stack.url, "--json")

    assert accounts(served) == [
        ("1001", "kim@example.com", PHONE, "ACTIVE"),
        ("이수", "lee@example.com", None, "SUSPENDED"),
    ]
    assert [error["row"] for error in result.json["errors"]] == [6, 7, 8]


def test_of_two_sheets_with_tables_one_has_to_be_chosen(tmp_path):
    sheets = {"Staff": [["email"], ["a@example.com"]], "Left": [["email"]]}
    command = "accounts", "import", save_workbook(tmp_path / "a.xlsx", **sheets), "--dry-run"

    assert "--sheet" in onetime(*command).output
    assert "no sheet 'Stuff'" in onetime(*command, "--sheet", "Stuff").output
    assert "1 valid" in onetime(*command, "--sheet", "Staff").output


def test_a_damaged_workbook_is_refused(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04 and no more")

    assert "as a workbook" in onetime("accounts", "import", tmp_path / "a.xlsx", "--dry-run").output


@pytest.mark.parametrize("heading", ["password", "password_hash"])
@pytest.mark.parametrize("quoted", [True, False])
def test_a_row_with_a_hash_that_cannot_be_taken_is_refused_and_the_hash_is_not_shown(
    served, run_import, heading, quoted
):
    hashes = HASHES + BARE_DIGESTS
    cells = ['"' + h.replace('"', '""') + '"' if quoted else h for h in hashes]
    cells = cells if quoted else [cell for cell in cells if '"' not in cell]
    rows = "".join(f"u{n}@example.com,{cell},\n" for n, cell in enumerate(cells))

    result = run_import(f"email,{heading},phone\n{rows}", "--json")

    assert accounts(served) == []
    # One that could be imported is refused by the stack, which has no least duration set.
    causes = [
        re.search("looks like a hash|accounts.failed_login_ms", error["error"])
        for error in result.json["errors"]
    ]
    assert list(map(bool, causes)) == [True] * len(cells)
    assert [hashed for hashed in hashes if hashed[-16:] in result.output] == []


def test_a_hash_in_another_column_is_not_shown(run_import):
    result = run_import(f"email,phone\nkim@example.com,{HASHES[0]}\n")

    assert (result.status, HASHES[0][-16:] in result.output) == (1, False)


@pytest.mark.parametrize("mark", ["****", "!" + "aB3x" * 10, "NULL"])
def test_a_mark_for_no_password_does_not_become_one(served, run_import, mark):
    assert run_import(f"email,password\nkim@example.com,{mark}\n").status == 0
    assert served.log_in(mark, "kim@example.com").status == 401


@pytest.mark.parametrize(
    ("heading", "statuses"),
    [
        ("enabled", {"true": "ACTIVE", "FALSE": "SUSPENDED", "": None, "maybe": None}),
        ("is_active", {"1": "ACTIVE", "0": "SUSPENDED", "t": "ACTIVE", "-1": None}),
        ("accountEnabled", {"True": "ACTIVE", "Disabled": "SUSPENDED"}),
        ("blocked", {"": "ACTIVE", "false": "ACTIVE", "true": "SUSPENDED", "x": None}),
        ("Block sign in (Yes/No) [accountEnabled] Required", {"No": "ACTIVE", "Yes": "SUSPENDED"}),
        ("deleted_at", {"NULL": "ACTIVE", "2026-01-05 10:00": "SUSPENDED", "#N/A": None}),
        ("emailVerified", {"true": "ACTIVE", "false": PENDING, "": PENDING, "soon": None}),
        ("Status [READ ONLY]", {"Active": "ACTIVE", "Suspended": "SUSPENDED", "0": None, "": None}),
        ("status", {"DEPROVISIONED": "SUSPENDED", "LOCKED_OUT": "SUSPENDED", "On leave": None}),
        ("UserStatus", {"CONFIRMED": "ACTIVE", "UNCONFIRMED": PENDING, "UNKNOWN": None}),
        ("상태", {"재직": "ACTIVE", "퇴사": "SUSPENDED"}),
    ],
)
def test_a_status_is_kept_or_is_an_error(served, run_import, heading, statuses):
    rows = "".join(f"u{n}@example.com,{cell}\n" for n, cell in enumerate(statuses))

    result = run_import(f"email,{heading}\n{rows}", "--json")

    assert [account[3] for account in accounts(served)] == list(filter(None, statuses.values()))
    assert len(result.json["errors"]) == list(statuses.values()).count(None)
    assert (served.event_types(), served.messages()) == ({"account.created"}, [])


COGNITO = (
    "cognito:username,email,email_verified,phone_number,phone_number_verified,"
    "cognito:mfa_enabled,enabled,UserStatus\n"
    f"a,a@example.com,true,{PHONE},true,false,false,CONFIRMED\n"
    f"b,b@example.com,false,{PHONE},true,false,true,CONFIRMED\n"
    f"c,c@example.com,true,{PHONE},false,false,true,CONFIRMED\n"
    "d,d@example.com,false,,,false,false,UNCONFIRMED\n"
)


def test_a_cognito_export_keeps_what_it_holds_against_each_account(served, run_import):
    assert [run_import(COGNITO).status for _ in range(2)] == [0, 0]

    assert accounts(served) == [
        ("a", "a@example.com", PHONE, "SUSPENDED"),
        ("b", "b@example.com", PHONE, PENDING),
        ("c", "c@example.com", None, "ACTIVE"),
        ("d", "d@example.com", None, "SUSPENDED"),
    ]
    assert [a["username"] for a in served.stack.items() if a.get("suspended_while_pending")] == [
        "d"
    ]
    assert (served.event_types(), served.messages()) == ({"account.created"}, [])


def test_the_suspended_are_not_invited(served, run_import):
    run_import(COGNITO, "--invite")

    served.drain()
    assert sorted(m["to"] for m in served.messages()) == ["b@example.com", "c@example.com"]


@pytest.mark.parametrize(
    "content",
    [
        "Email Address [Required],핸드폰 번호\nkim@example.com,010-2345-6789",
        "User Name,Mobile No.\nKim@Example.com,010-2345-6789",
        "userPrincipalName,mail,mobilePhone\nkim@example.com,Kim@example.com,+82 10 2345 6789",
        "user_id,email,phone_number\nauth0|5f7c,kim@example.com,'+821023456789",
        'Company,Acme\n"E-mail\naddress",Phone (optional)\nkim@example.com,010-2345-6789',
    ],
)
def test_other_systems_headings_are_found(served, run_import, content):
    assert run_import(content).status == 0
    assert accounts(served) == [(None, "kim@example.com", PHONE, "ACTIVE")]


def test_a_username_is_the_one_that_was_meant_or_an_error(served, run_import):
    names = ["1001.0", "'001234", "2.46281E+11", "1E+15", "#N/A", "#REF!", "1.001", "x@example.com"]
    rows = "".join(f"{name},u{n}@example.com\n" for n, name in enumerate(names))

    result = run_import(f"username,email\n{rows}", "--json")

    assert [account[0] for account in accounts(served)] == ["001234", "1001"]
    assert [error["row"] for error in result.json["errors"]] == [4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("heading", "cell", "holds"),
    [
        ("Reach", "010-2345-6789", "phone numbers"),
        ("", "+821023456789", "phone numbers"),
        ("Secret", HASHES[0], "hashes"),
        ("Legacy", BARE_DIGESTS[0], "hashes"),
        ("Standing", "Suspended", "a status"),
        ("LoginDisabled", "true", "a status"),
        ("userAccountControl", "514", "a status"),
        ("Contract", "2099-01-01", "a status"),
    ],
)
def test_an_unread_column_that_matters_stops_the_import(served, run_import, heading, cell, holds):
    content = f"email,{heading}\nkim@example.com,{cell}\n"

    result = run_import(content)

    assert (result.status, accounts(served)) == (1, [])
    assert (holds in result.output, "--column" in result.output) == (True, True)
    assert cell not in result.output
    assert run_import(content, "--column", f"ignore={heading or 'column 2'}").status == 0


def test_harmless_columns_do_not_stop_it(run_import):
    content = (
        "email,id,is_staff,State,MFA status,last_active,activated,Bank,Office\n"
        f"kim@example.com,{BARE_DIGESTS[0]},false,CA,Disabled,today,2026-01-05,KB,02-312-3456\n"
    )

    assert run_import(content).status == 0


def test_columns_can_be_named(served, run_import):
    content = "Who,Phone,Reach,Gone,Status\nkim@example.com,02-312-3456,010-2345-6789,yes,Intern\n"
    choices = ["email=who", "phone=Reach", "disabled=Gone", "ignore=Status"]

    assert run_import(content, *(f"--column={choice}" for choice in choices)).status == 0
    assert accounts(served) == [(None, "kim@example.com", PHONE, "SUSPENDED")]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [("phone", "FIELD=HEADING"), ("fax=phone", "The fields"), ("phone=Fax", "no column 'fax'")],
)
def test_a_wrong_column_option_imports_nothing(served, run_import, choice, cause):
    assert cause in run_import(CLEAN, "--column", choice).output
    assert accounts(served) == []


def test_a_second_run_adds_missing_numbers_and_changes_no_status(served, run_import):
    run_import("email,enabled\na@example.com,1\nb@example.com,0\nc@example.com,1\n")
    rows = f"a@example.com,1,{PHONE}\nb@example.com,1,{PHONE}\nc@example.com,0,{PHONE}\n"

    again = run_import(f"email,enabled,phone\n{rows}", "--json").json

    assert [account[2:] for account in accounts(served)] == [
        (PHONE, "ACTIVE"),
        (PHONE, "SUSPENDED"),
        (None, "ACTIVE"),
    ]
    assert (again["existing"], again["phones_added"], again["without_phone"]) == (2, 2, 0)
    assert [(e["row"], "not suspended" in e["error"]) for e in again["errors"]] == [(4, True)]
    assert (len(served.events("account.phone_changed")), served.messages()) == (2, [])


@pytest.mark.parametrize("column", ["Gesperrt\nja", "Actif\nnon", "Estado\nbaja", "状态\n禁用"])
def test_a_status_in_another_language_stops_the_import(served, run_import, column):
    heading, value = column.split("\n")

    result = run_import(f"email,{heading}\nkim@example.com,{value}\n")

    assert (result.status, "--column" in result.output, accounts(served)) == (1, True, [])


@pytest.mark.parametrize("options", [[], ["--json"], ["--column", "phone=none"]])
def test_terminal_escapes_stay_text(tmp_path, options):
    escapes = "\x1b[2J\x1b]0;title\x07\x9b31m\x08\u202e"
    path = tmp_path / "staff.csv"
    path.write_text(f"email,Team{escapes}\nkim{escapes},\n", encoding="utf-8")

    result = run("accounts", "import", path, "--dry-run", *options)

    shown = result.stdout + result.stderr
    assert ("x1b[2J" in shown, shown.replace("\n", "").isprintable()) == (True, True)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_terminal_that_lacks_a_script_still_gets_the_report(tmp_path, options):
    path = tmp_path / "staff.csv"
    path.write_text("이메일\nkim@example.com\n", encoding="utf-8")
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}

    result = run("accounts", "import", path, "--dry-run", *options, env=western)

    assert (result.returncode, "\\uc774" in result.stdout) == (0, True)
