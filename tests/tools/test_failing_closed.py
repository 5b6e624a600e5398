"""No list of people opens an account that it had closed, and an ordinary one still passes."""

import json
import os
import pty
import subprocess
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.app import EMAIL, PASSWORD, PHONE
from tests.support.command import ONETIME, onetime
from tests.tools.exports import APP_SECRET, as_csv, as_lines
from tests.tools.workbooks import save_workbook

PEOPLE = ["a@example.com", "b@example.com", "c@example.com"]


@pytest.fixture
def dry_run(tmp_path):
    def run_on(content, *options):
        (path := tmp_path / "list").write_text(content, encoding="utf-8")
        return onetime("accounts", "import", path, "--dry-run", "--json", *options)

    return run_on


@pytest.fixture
def run_import(served, tmp_path):
    def run_on(content, *options):
        (path := tmp_path / "list").write_text(content, encoding="utf-8")
        return onetime("accounts", "import", path, "--url", served.stack.url, "--json", *options)

    return run_on


def with_column(column):
    """Make records from a heading and its values, with slashes between."""
    heading, *values = column.split("/")
    return [{"email": email, heading: v} for email, v in zip(PEOPLE, values, strict=False)]


@pytest.mark.parametrize("form", [as_csv, as_lines])
@pytest.mark.parametrize(
    "column",
    [
        "Employed/yes/no",
        "Employed/no (left in May)/yes/contract",
        "Employed/Y/N/TBD",
        "Employed/1/0/tbd",
        "Employed/✓/✗/sick",
        "Has position/yes/no",
        "Last day in office/ /2024-01-01",
        "Vertragsende/2020-01-01/2020-02-02",
        "Out/ /May 2024",
        "구분/재직중/퇴사함",
        "区分/正社員/退職者",
        "Access/Granted/None",
        "2-Step Verification/Enrolled/Not enrolled",
        "Zatrudniony/tak/nie",
        "Работает/да/нет",
        "재직여부/O/X",
        "OK/✓/",
        "Gone/x/",
        "Staff/Y/N",
        "Registered/yes/no",
        "valid/1/0",
        "kind/0/1/2",
        "Vertrag/2099-01-01/2099-01-01",
        "Out/ /2020-05-01",
        "Out/ /31.12.2020",
        "Out/ /3. März 2020",
        "Out/ /Dec 31, 2020",
        "Out/ /2020년 12월 31일",
        "Out/ /20201231",
        "Out/ /1609372800",
        "Out/current/2020-05-01",
        "Last working day/2020-05-01/2020-06-01",
        "Last day of employment/ /2020-03-31",
        "Last Date of Employment/ /2020-03-31",
        "Employment (last date)/ /2020-03-31",
        "LASTDAYOFEMPLOYMENT/ /2020-03-31",
        "Final employment date/2020-03-31/2020-04-30",
        "Employment Last Work Date/ /2020-03-31",
        "Employment date (last)/ /2020-03-31",
        "Last date as employee/2020-03-31/2020-04-30",
        "Last employee date/2020-03-31/2020-04-30",
        "Final date with employer/2020-03-31/2020-04-30",
        "Termination date/2020-05-01",
        "ban_reason/ /abuse",
        "Employment/Current/Former",
        "Group/Sales/Leavers",
        "OU/Sales/Disabled Users",
        f"Key/{APP_SECRET}/",
        "Key/jbsw y3dp ehpk 3pxp/",
        "Backup codes/1234 5678/",
        "uses_webauthn/yubikey/",
        'Extra/{"hold":true}/',
    ],
)
def test_a_column_that_could_restrict_someone_stops_the_import(dry_run, form, column):
    records = with_column(column)
    heading = list(records[0])[1]

    stopped = dry_run(form(records))

    assert (stopped.status, "Nothing was imported" in stopped.output) == (1, True)
    assert f"ignore={heading}" in stopped.output
    assert dry_run(form(records), "--column", f"ignore={heading}").status == 0


@pytest.mark.parametrize(
    "column",
    [
        "Name/Sim/No/Left",
        "Last name/No",
        "Department/Disabled Services/Sales",
        "Notes/left in 2020, came back/ /yes",
        "Hire date/2099-01-01/ /2020-01-05",
        "Hire date/2020-03-01/TBD/Jan 2020",
        "Employee last login/2020-03-01/",
        "Employment last updated/2020-03-01/",
        "Employment Start Date/2020-03-01/",
        "입사년월일/2020-03-01/",
        "Employee Type/Permanent/Contract",
        "Role/Fraud Analyst/Alumni Relations",
        "HR Notes/Former intern/",
        "Shift/Normal/Night",
        "Company/ACME CORP EAST ASIA",
        "Date of joining/2020-01-05/",
        "hired_on/2020-01-05/",
        "Start Date/2020-01-05/2099-01-01",
        "입사일/2020. 1. 5./",
        "入社日/2020年1月5日/",
        "Eintrittsdatum/05.01.2020/",
        "Data zatrudnienia/2020-01-05/2021-02-03",
        "Birthday/1990-01-05/",
        "last_login_at/1609372800/",
        "Employee No./2019001234/2019001235",
        "Badge ID/A7K2M9QX4B7C3D5E/",
        "#/1/2/3",
        "Country/NO/NO",
        "Gender/F/F",
        "Job/Engineer/Designer",
        "Manager/yes/no",
        "Emergency contact/010-9999-8888/",
    ],
)
def test_an_ordinary_column_passes(dry_run, column):
    records = with_column(column)

    assert dry_run(as_csv(records)).json["valid"] == len(records)


@pytest.mark.parametrize(("heading", "status"), [("Zustand", 1), ("Role", 0), ("Abteilung", 0)])
def test_a_long_list_shows_a_status_in_any_words(dry_run, heading, status):
    people = [{"email": f"u{n}@example.com", heading: "drin" if n else "raus"} for n in range(10)]

    assert dry_run(as_csv(people)).status == status


def test_a_word_that_can_be_said_of_the_ban_or_of_the_person_is_an_error(dry_run):
    assert dry_run(f"email,banned\n{EMAIL},active").json["valid"] == 0


def _in(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()


@pytest.mark.parametrize("options", [[], ["--column", "disabled=banned_until"]])
def test_a_ban_holds_until_it_is_sure_to_be_over(dry_run, options):
    standing = [
        *("2126-02-02 14:04:29+00", "9999-12-31", "9999-12-31T23:59:59.9999999-12:00", _in(1)),
        *("294276-12-31 23:59:59+00", "infinity", "forever", "never", "true", "-1", "7"),
        *("31/12/99", "Dec 2126", "2020-01-01 - 2126-01-01"),
        *(
            "4925714669",
            "4925714669000",
            "02/03/2126",
            "2 Feb 2126",
            "2126년 2월 2일",
            "3. Mai 2126",
        ),
    ]
    over = [
        *("2020-02-02 14:04:29+00", _in(-1), "1580652269", "1580652269000", "02/03/2020"),
        *("Sun Feb 02 2020 14:04:29 GMT+0900 (KST)", "2020. 2. 2.", "3. März 2020"),
        *("", "NULL", "false", "0", "0001-01-01T00:00:00Z"),
    ]

    def is_suspended(end):
        content = as_csv([{"email": EMAIL, "banned_until": end}])
        return dry_run(content, *options).json["suspended"]

    assert [end for end in standing if not is_suspended(end)] == []
    assert [end for end in over if is_suspended(end)] == []


def test_a_workbooks_dates_count(tmp_path):
    rows = [[PEOPLE[0], datetime(2126, 2, 2)], [PEOPLE[1], datetime(2020, 2, 2)]]  # noqa: DTZ001
    path = save_workbook(tmp_path / "a.xlsx", A=[["email", "Contract"], *rows])
    command = "accounts", "import", path, "--dry-run", "--json"

    assert "--column" in onetime(*command).output
    for field, statuses in [("disabled_until", "SA"), ("enabled_until", "AS")]:
        shown = onetime(*command, "--column", f"{field}=Contract").json["preview"]
        assert "".join(row["status"][0] for row in shown) == statuses
    (lost,) = onetime(*command, "--column", "enabled_until=Contract").json["lost"]
    assert (lost["what"], lost["rows"]) == ("an end date that is still to come", [2])


@pytest.mark.parametrize("cells", [("true", "false"), ("true", "gone"), ("gone", "true")])
def test_a_person_who_is_listed_again_as_barred_gets_no_account(dry_run, cells):
    report = dry_run(as_csv([{"email": EMAIL, "enabled": cell} for cell in cells])).json

    assert (report["valid"], len(report["errors"])) == (0, 2)


@pytest.mark.parametrize(
    ("country", "numbers", "meant"),
    [
        ("US", ["12025550172", "447400123458", "6592345678"], ["+12025550172"]),
        ("US", ["12025550172", "6592345678"], ["+12025550172"]),
        ("US", ["2025550172", "447400123458", "6592345678"], ["+12025550172"]),
        ("US", ["6592345678"], []),
        ("US", ["2025550172", "6592345678"], ["+12025550172", "+16592345678"]),
        ("US", ["(659) 234-5678", "65 9234 5678"], ["+16592345678"] * 2),
        ("IN", ["6592345678", "447400123458"], []),
        ("KR", ["821023456789", "1023456789"], [PHONE] * 2),
    ],
)
def test_a_number_with_no_plus_is_never_another_number(dry_run, country, numbers, meant):
    content = as_csv(with_column("/".join(["phone", *numbers])))

    report = dry_run(content, "--country", country).json

    assert [row["phone"] for row in report["preview"]] == meant
    assert all("international_phone=phone" in error["error"] for error in report["errors"])


def test_a_column_can_be_said_to_have_country_codes(dry_run):
    numbers = ["12025550172", "447400123458", "6592345678"]
    content = as_csv(with_column("/".join(["phone", *numbers])))

    report = dry_run(content, "--country", "US", "--column", "international_phone=phone").json

    assert [row["phone"] for row in report["preview"]] == [f"+{number}" for number in numbers]


@pytest.mark.parametrize("form", [as_csv, as_lines])
def test_an_apostrophe_before_every_text_is_not_part_of_it(served, run_import, form):
    person = {"id": "e-7", "login": "kim", "email": "o'k@example.com", "phone": PHONE}
    person |= {"password": PASSWORD, "status": "active", "locale": "ko"}

    assert run_import(form([{name: f"'{value}" for name, value in person.items()}])).status == 0

    (account,) = served.listed("/accounts")
    assert [account[name] for name in ("account_id", "email", "phone", "locale")] == [
        *("e-7", "o'k@example.com", PHONE, "ko")
    ]
    assert served.log_in(login="kim").status == 200


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (f"username,email_addresses\nkim,{EMAIL}|other@example.com", []),
        (json.dumps({"data": [{"email_addresses": [EMAIL, "other@example.com"]}]}), []),
        (json.dumps([{"contact": {"mail": EMAIL}}]), ["--column", "email=contact.mail"]),
        (f"Kim,{EMAIL},Sales", ["--column", "email=column 2"]),
        (f"email\n'{EMAIL}'\n", []),
    ],
)
def test_an_address_is_found_wherever_it_is_kept(dry_run, content, options):
    assert [row["email"] for row in dry_run(content, *options).json["preview"]] == [EMAIL]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"email": "a@example.com"}\n\n{"email": ', "line 3 is not JSON"),
        ('[\n{"email": "a@example.com"},\n]', "is not JSON"),
        ('["a@example.com"]', "JSON objects"),
        (json.dumps({"users": [{"email": EMAIL}], "banned": [EMAIL]}), "'banned'"),
        (json.dumps({"users": [{"email": EMAIL}], "enabled": False}), "'enabled'"),
        ('[{"a":' * 100_000, "JSON objects"),
        ('{"people": [{"name": "Kim"}]}', "--column username="),
        (json.dumps([{"email": EMAIL, **{f"f{n}": 1 for n in range(2000)}}]), "2,000"),
        (
            json.dumps([{"username": "a", "credentials": [{"type": "otp", "secretData": "{"}]}]),
            "Keyc",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_cannot_be_read_names_the_cause(dry_run, content, cause):
    refused = dry_run(content)

    assert (refused.status, cause in refused.output) == (1, True)


LIST = f"email,phone,password\n{EMAIL},{PHONE},{PASSWORD}"


@pytest.mark.parametrize(
    "change",
    [{"phone": None}, {"email": "new@example.com", "phone": None}, {"status": "SUSPENDED"}, None],
    ids=["number removed", "address changed", "suspended", "deleted"],
)
@pytest.mark.parametrize("made_by", ["the import", "the backend"])
def test_running_it_again_undoes_no_later_change(served, run_import, change, made_by):
    if made_by == "the backend":
        served.account(username=None)
    run_import(LIST)
    path = f"/accounts/{served.listed('/accounts')[0]['account_id']}"
    served.admin("PATCH" if change else "DELETE", path, change)
    for address in (EMAIL, PHONE):
        served.admin("POST", "/erasures", {"to": address})
    before = served.listed("/accounts")

    assert (run_import(LIST).status, served.listed("/accounts")) == (0, before)


def test_only_the_deleted_are_brought_back_and_only_on_request(served, run_import):
    content = "id,email\n1,a@example.com\n2,b@example.com"
    run_import(content)
    served.admin("DELETE", "/accounts/1")
    served.admin("PATCH", "/accounts/2", {"email": "c@example.com"})

    assert run_import(content).json["deleted_since"] == 1
    assert run_import(content, "--recreate").json["created"] == 1
    assert [account["email"] for account in served.listed("/accounts")] == [PEOPLE[0], PEOPLE[2]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (f"username,phone\nkim,{PHONE}", ["--phone-login"]),
        (f"username,email\nkim,{EMAIL}", []),
        (f"id,email\n7,{EMAIL}", []),
    ],
)
def test_a_deleted_person_is_known_by_any_login_or_by_their_id(
    served, run_import, content, options
):
    run_import(f"id,username,phone\n7,kim,{PHONE}")
    served.admin("DELETE", "/accounts/7")

    assert run_import(content, *options).json["deleted_since"] == 1


def test_a_number_does_not_go_to_whoever_has_the_id_now(served, run_import):
    run_import(f"id,username,password\n7,kim,{PASSWORD}")
    served.admin("DELETE", "/accounts/7")
    path = served.account(account_id="7", username="another", phone=None)

    run_import(f"id,username,phone\n7,kim,{PHONE}")

    assert served.admin("GET", path)["phone"] is None


def test_an_id_that_is_not_the_persons_is_an_error(run_import):
    run_import("id,email\n1,a@example.com")

    errors = run_import("id,email\n1,b@example.com\n2,a@example.com").json["errors"]

    assert "Another account has this account_id" in errors[0]["error"]
    assert "exists with the id 1" in errors[1]["error"]


def test_a_namesake_is_not_taken_for_the_one_who_is_there(run_import):
    run_import("username,email\nkim,a@example.com")

    (error,) = run_import("username,email\nkim,b@example.com").json["errors"]

    assert "Another account has this username" in error["error"]


@pytest.mark.parametrize(
    ("answers", "statuses"),
    [(b"what\nenabled\ny\n", ["SUSPENDED"]), (b"\n", []), (b"ignore\n\n", [])],
)
def test_a_terminal_is_asked(served, tmp_path, answers, statuses):
    (path := tmp_path / "staff.csv").write_text(f"email,Employed,2fa\n{EMAIL},no,yes\n")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answers)

    command = [ONETIME, "accounts", "import", path, "--url", served.stack.url]
    subprocess.run(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, timeout=300)

    assert b"The column Employed seems to hold" in os.read(keyboard, 10_000)
    assert [account["status"] for account in served.listed("/accounts")] == statuses
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.slow
@pytest.mark.parametrize("form", [as_csv, as_lines])
def test_memory_does_not_grow_with_the_file(tmp_path, form):
    peaks = []
    for count in (2000, 2000, 12_000):
        people = [{"id": n, "email": f"u{n}@example.com", "Job": f"j{n}"} for n in range(count)]
        (path := tmp_path / "list").write_text(form(people))
        tracemalloc.start()
        assert onetime("accounts", "import", path, "--dry-run", "--json").json["valid"] == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[2] < peaks[1] + 300_000
