import pytest

from tests.support.app import PASSWORD
from tests.support.command import onetime

CLEAN = "username,email,phone\nkim,kim@example.com,+821023456789\n이수,lee@example.com,\n"
EXCEL = (
    "Staff, March;;;\r\n;;;\r\n"
    "User Name;Team;E-Mail;Mobile\r\n"
    'Kim;"Sales; north";Kim@Example.com ;1023456789\r\n;;;\r\n'
    "이수;Ops;lee@example.com;\r\n\r\n"
)


@pytest.fixture
def run_import(served, tmp_path):
    def run(content, *options, encoding="utf-8"):
        path = tmp_path / "staff.csv"
        path.write_bytes(content.encode(encoding))
        return onetime("accounts", "import", path, "--url", served.stack.url, *options)

    return run


def accounts(served):
    stored = [item for item in served.stack.items() if item["pk"].startswith("account#")]
    return sorted((a["username"], a.get("email"), a.get("phone"), a["status"]) for a in stored)


@pytest.mark.parametrize(
    ("content", "encoding", "options"),
    [
        (CLEAN, "utf-8", []),
        (EXCEL, "utf-8-sig", []),
        (EXCEL, "cp949", ["--encoding", "cp949"]),
        (CLEAN.replace(",", "\t"), "utf-16", ["--encoding", "utf-16"]),
        (CLEAN.replace("+821023456789", "1023456789.0"), "utf-8", []),
        (CLEAN.replace("+821023456789", '"=""01023456789"""'), "utf-8", []),
    ],
    ids=["clean", "excel", "cp949", "utf-16", "float", "guarded"],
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

    again = run_import(CLEAN.replace("example.com,\n", "example.com,010-9999-8888\n"), "--json")

    assert [error["row"] for error in again.json["errors"]] == [3]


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
