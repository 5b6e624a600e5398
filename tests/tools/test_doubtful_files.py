"""Files that could be read in two ways are read in the right one, or not at all."""

import time
from types import SimpleNamespace

import pytest

from onetime_tools.command.files.bindings import BINDINGS, read_bindings
from onetime_tools.command.files.sheet import Sheet
from onetime_tools.command.files.staff_columns import STAFF
from onetime_tools.command.files.staff_list import Person, StaffList
from onetime_tools.errors import CommandError
from tests.support.app import EMAIL, PHONE

BCRYPT = "$2b$12$" + "Nq3kT7wVb0xYc5LmR9sDeu" + "H1jP4aZ8fG2hK6nQ0tU3vW5yB7dF9gJ"


def read_staff(table, country):
    rows = dict(StaffList(table, country, int(time.time()), None))
    people = {row: person for row, person in rows.items() if isinstance(person, Person)}
    return SimpleNamespace(
        people=people, errors={row: str(rows[row]) for row in rows.keys() - people}
    )


@pytest.fixture
def sheet(tmp_path):
    def open_it(content, layout, *choices, encoding="utf-8"):
        (tmp_path / "list.csv").write_text(content.replace(" / ", "\n"), encoding=encoding)
        return Sheet(tmp_path / "list.csv", layout, choices, "utf-8", None)

    return open_it


@pytest.mark.parametrize(
    ("content", "subjects"),
    [
        ("user_id,event / 1,login / user,order / 2,login", ["1", "user", "2"]),
        ("user,tags / u1,a / u2,x|user|order / u3,b|c|d", ["u1", "u2", "u3"]),
        ("Order,March / user_id,name / u1,Kim", ["u1"]),
        ("Order, / user,prize / u1,pen", ["u1"]),
        ("user / 1001.000 / #ABCD", ["1001", "#ABCD"]),
    ],
)
def test_a_data_row_or_a_title_is_never_the_header(sheet, content, subjects):
    assert list(read_bindings(sheet(content, BINDINGS))) == [{"subject": s} for s in subjects]


@pytest.mark.parametrize(
    ("content", "choice"),
    [
        ("id,key,value / 1,user_id,5 / 2,order_id,7", "subject=user_id"),
        ("Winners,October / user,prize / ann,x", "subject=user"),
        ("user,2024,2025 / ann,1,2", "subject=user"),
    ],
)
def test_a_row_that_could_be_either_is_asked_about(sheet, content, choice):
    with pytest.raises(CommandError, match=f"could be data.*--column {choice}"):
        sheet(content, BINDINGS)

    assert len(list(read_bindings(sheet(content, BINDINGS, choice)))) == 1


@pytest.mark.parametrize(
    "column",
    [
        "state / active / ldap_blocked",
        "Account / Disabled by admin / Disabled by admin",
        "구분 / 재직 / 퇴사자",
        "Last status / Suspended / Suspended",
        *(f"{name} / Y / N" for name in ("use_yn", "del_yn", "삭제여부", "削除フラグ", "is_valid")),
        *(f"{name} / true / false" for name in ("退職", "ban", "frozen", "left_company")),
        "Candidate mobile / 010-2345-6789 / ",
    ],
)
def test_an_unread_status_or_number_stops_the_import(sheet, column):
    heading, first, second = column.split(" / ")
    content = f"email,{heading} / a@example.com,{first} / b@example.com,{second}"

    with pytest.raises(CommandError, match="--column"):
        read_staff(sheet(content, STAFF), "KR")


def test_so_does_a_second_column_with_a_number_that_a_row_lacks(sheet):
    content = f"email,mobile,phone / a@example.com,{PHONE}, / b@example.com,,010-9999-8888"

    with pytest.raises(CommandError, match="--column phone=phone"):
        read_staff(sheet(content, STAFF), "KR")


@pytest.mark.parametrize(
    "column",
    [
        "Approver / Kim",
        "Block / B",
        "Locker / 12",
        "Active Directory OU / Sales",
        "Name / 정지훈",
        "deleted_at / 0000-00-00 00:00:00",
        "locked / unlocked",
        "Email [Manager] / boss@example.com",
        "userPrincipalName / kim@corp.example.org",
    ],
)
def test_other_columns_change_nothing(sheet, column):
    heading, value = column.split(" / ")

    staff = read_staff(sheet(f"{heading},mail / {value},{EMAIL}", STAFF), "KR")

    assert [(p.details, p.suspended) for p in staff.people.values()] == [({"email": EMAIL}, False)]


@pytest.mark.parametrize(
    "password",
    [
        f"b'{BCRYPT}'",
        f"\u200b{BCRYPT}!",
        f"{BCRYPT}:salt",
        BCRYPT[1:],
        f"!!$6$saltsalt${BCRYPT[7:]}",
        f"$shiro1$SHA-256$500000$c2FsdA==${BCRYPT[7:]}",
        f"$A$005${BCRYPT[7:]}",
    ],
    ids=ascii,
)
def test_a_hash_is_known_whatever_is_around_it(app, sheet, password):
    staff = read_staff(sheet(f"email,password / {EMAIL},{password}", STAFF), "KR")

    assert "looks like a hash" in staff.errors[2]
    assert app.admin("POST", "/accounts", {"username": "kim", "password": password}).status == 422


def test_an_invisible_character_does_not_make_a_hash_a_password(app, sheet):
    staff = read_staff(sheet(f"email,password / {EMAIL},\u200b{BCRYPT}", STAFF), "KR")
    created = app.admin("POST", "/accounts", {"username": "kim", "password": f"\u200b{BCRYPT}"})

    assert staff.people[2].details == {"email": EMAIL, "password_hash": BCRYPT}
    assert created.status == 422


@pytest.mark.parametrize(
    ("password", "cause"),
    [("qUqP5cyxm6YcTAhz05Hph5gvu9M", "hash"), ("1.23456789012346E+18", "rounded")],
)
def test_what_is_probably_no_password_is_an_error(sheet, password, cause):
    assert cause in read_staff(sheet(f"email,password / {EMAIL},{password}", STAFF), "KR").errors[2]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_named(sheet, encoding):
    with pytest.raises(CommandError, match="--encoding"):
        sheet(f"email / {EMAIL}", STAFF, encoding=encoding)
