import pytest
from playwright.sync_api import expect

from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE

REFUSED = {
    "too_short": ["x7Kp2mQ9#vL"],
    "too_long": ["x7Kp2mQ9#vL" * 12],
    "common": [
        "password1234",
        "P@ssw0rd1234",
        "Summer2024!!!",
        "1q2w3e4r5t6y",
        "iloveyouforever",
        "1qaz@WSX3edc",
        "p a s s w o r d",
        "가나다라마바사아자차카타",
        "ｐａｓｓｗｏｒｄ１２３４",
        "Onetime2026!",
    ],
    "repetitive": [
        "aaaaaaaaaaaa",
        "a" * 128,
        "abcdefghijkl",
        "hunter2hunter2",
        "ㅋ" * 12,
        " " * 12,
    ],
    "login": [
        "minsu.park@example.com",
        "Minsu.Park2031!",
        "MinsuPark-1988",
        "parkminsu1234",
        "zephyrine_x77",
        "z3phyr1ne123",
    ],
}
ACCEPTED = [
    PASSWORD,
    "x7Kp2mQ9#vLw",
    "café au lait 2031",
    "minsu keeps nine odd kettles",
    "열두 글자가 넘는 긴 비밀번호",
]


def create(app, password):
    logins = {"username": "zephyrine", "email": "minsu.park@example.com", "email_verified": True}
    return app.admin("POST", "/accounts", logins | {"password": password})


@pytest.mark.parametrize("reason", REFUSED)
def test_a_password_from_a_strangers_list_is_refused_with_the_reason(app, reason):
    answers = {password: create(app, password).json for password in REFUSED[reason]}

    assert {p: (a.get("code"), a.get("reason")) for p, a in answers.items()} == dict.fromkeys(
        answers, ("WEAK_PASSWORD", reason)
    )


@pytest.mark.parametrize("password", ACCEPTED)
def test_others_are_accepted(app, password):
    assert create(app, password).status == 201


@pytest.mark.stack("[accounts]\nmin_password_length = 8")
def test_a_policy_of_eight_characters_takes_eight_random_ones(app):
    assert [create(app, password).status for password in ("password", "x7Kp2mQ9")] == [422, 201]


@pytest.mark.parametrize("weak", ["password1234", f"{EMAIL}1"])
@pytest.mark.parametrize("way", ["sign-up", "reset", "temporary password", "session"])
def test_a_refusal_does_not_cost_the_way_in(app, way, weak):
    if way == "sign-up":
        app.post("/v1/accounts", {"email": EMAIL})
    else:
        app.account()
        app.post("/v1/recovery/email", {"login": "kim"})
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    token = app.token()
    if way in ("sign-up", "reset"):
        replies = [app.confirm(token, password=new) for new in (weak, NEW_PASSWORD)]
    else:
        session = app.log_in(PASSWORD if way == "session" else app.code())
        replies = [
            app.me(session, "/password", current_password=PASSWORD, new_password=new)
            for new in (weak, NEW_PASSWORD)
        ]

    assert [reply.outcome for reply in replies] == ["WEAK_PASSWORD", 200]


def test_a_stored_password_keeps_working(app, monkeypatch):
    with monkeypatch.context() as before_the_rules:
        before_the_rules.setattr(
            "onetime.accounts.credentials.passwords.require_strong", lambda *_: None
        )
        app.account(password="password1234")

    assert app.log_in("password1234").status == 200


def test_the_links_page_gives_the_reason(served, page):
    served.post("/v1/accounts", {"email": EMAIL})
    page.goto(f"{served.stack.url}/verify-email#token={served.token()}")
    page.get_by_role("button", name="Continue").click()

    for password, reason in (("password1234", "too common"), ("short", "at least 12 characters")):
        page.get_by_label("New password").fill(password)
        page.get_by_role("button", name="Save the password").click()

        expect(page.locator("#choose [role=alert]")).to_contain_text(reason)
