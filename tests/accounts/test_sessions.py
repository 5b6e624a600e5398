"""Sessions are listed and ended, end after a year, and say how they began."""

import pytest

from onetime.core.clock import DAY, HOUR
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    START,
    claims_in,
    with_code_login,
)
from tests.support.calls import COUNT_ENDING, FREE_PLACE
from tests.support.faults import after, fault


@pytest.fixture
def path(app):
    return app.account()


def on(app, device):
    app.advance(1)
    return app.log_in(headers={"User-Agent": device})


def listed(app, session):
    return app.get("/v1/me/sessions", bearer=session["token"])["items"]


def end(app, session, other=None, **options):
    which = f"/{claims_in(other)['sid']}" if other else ""
    return app.request("DELETE", f"/v1/me/sessions{which}", bearer=session["token"], **options)


def works(app, session):
    statuses = {app.me(session).status, app.refresh(session).status}
    assert statuses in ({200}, {401})
    return statuses == {200}


def test_the_list_has_each_open_session_once_with_the_latest_login_first(app, path):
    phone, gone, laptop = (on(app, name) for name in ("Phone", "Gone", "Laptop" + "!" * 300))
    app.post("/v1/sessions/revoke", {"refresh_token": gone["refresh_token"]})
    app.advance(600)
    app.refresh(phone)

    mine = listed(app, laptop)

    assert [(s["device"][:6], s["current"]) for s in mine] == [("Laptop", True), ("Phone", False)]
    assert len(mine[0]["device"]) == 200
    assert (mine[1]["id"], mine[1]["amr"]) == (claims_in(phone)["sid"], ["pwd"])
    assert (mine[1]["created_at"], mine[1]["last_used_at"]) == (
        "2026-03-02T14:20:01Z",
        "2026-03-02T14:30:03Z",
    )
    assert app.listed(f"{path}/sessions", limit=1) == [s | {"current": False} for s in mine]


def test_a_page_reads_past_sessions_that_have_ended(app, path):
    kept = on(app, "Kept")
    for _ in range(7):
        on(app, "Ended")
    end(app, kept)

    assert app.admin("GET", f"{path}/sessions?limit=2")["items"][0]["device"] == "Kept"


def test_an_owner_ends_a_lost_phones_session_and_no_other(app, path):
    lost, laptop = on(app, "Phone"), on(app, "Laptop")

    assert end(app, laptop, lost).status == 204

    assert end(app, laptop, lost).status == 404
    assert end(app, lost, laptop).status == 401
    assert (works(app, lost), works(app, laptop)) == (False, True)
    (event,) = app.events("session.ended")
    assert (event["session_id"], event["actor"]) == (claims_in(lost)["sid"], "owner")


def test_another_accounts_session_is_not_found(app, path):
    other = app.account(username="lee", email="lee@example.com", phone=None)
    kim, lee = app.log_in(), app.log_in(login="lee")

    assert end(app, lee, kim).status == 404
    assert app.admin("DELETE", f"{other}/sessions/{claims_in(kim)['sid']}").status == 404
    assert works(app, kim)


def test_ending_the_others_spares_this_one_and_the_owners_recovery(app, path):
    first, second, own = (on(app, name) for name in "ABC")
    app.post("/v1/recovery/email", {"login": EMAIL})
    link = app.token()

    assert end(app, own).status == 204

    assert [works(app, each) for each in (first, second)] == [False, False]
    own = app.refresh(own)
    assert [s["current"] for s in listed(app, own)] == [True]
    assert app.confirm(link, password=NEW_PASSWORD).status == 200
    assert not works(app, own)


def test_a_spared_session_ends_when_another_ends_the_rest(app, path):
    first = app.log_in()
    end(app, first)
    second = app.log_in()

    end(app, second)

    assert (works(app, first), works(app, second)) == (False, True)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_stolen_session_cannot_keep_ending_the_owners_logins(app, path, one_by_one):
    stolen, answers = app.log_in(), []
    for _ in range(4):
        owners = on(app, "Owner")
        answers.append(end(app, stolen, owners if one_by_one else None))

    assert [answer.outcome for answer in answers] == [204, 204, 204, "RATE_LIMITED"]
    assert answers[-1]["retry_after"] == HOUR - 3
    assert (answers[-1]["reason"], "Log in" in answers[-1]["detail"]) == ("session_endings", True)
    assert end(app, owners).status == 204
    assert not works(app, stolen)


def test_an_owner_who_clears_out_old_sessions_meets_no_limit(app, path):
    old = [app.log_in() for _ in range(5)]
    app.advance(HOUR)
    own = app.log_in()

    assert [end(app, own, each).status for each in old] == [204] * 5
    assert [end(app, own).status for _ in range(4)] == [204, 204, 204, 429]
    app.advance(HOUR)
    assert end(app, app.refresh(own)).status == 204


def test_an_ending_that_is_overtaken_is_judged_again(app, path):
    own, rival, *others = (app.log_in() for _ in range(6))
    end(app, own, others[0]), end(app, own, others[1])

    with fault(app, COUNT_ENDING, after(lambda: end(app, own, others[2])), once=True):
        assert end(app, own, others[3]).status == 429
    with fault(app, COUNT_ENDING, after(lambda: end(app, others[3], rival)), once=True):
        assert end(app, rival, others[3]).status == 401


def test_ending_a_pending_accounts_sessions_leaves_its_invitation(app):
    path = app.account(email_verified=False)
    link = app.token()

    assert app.admin("DELETE", f"{path}/sessions").status == 204
    assert app.confirm(link).status == 200


@pytest.mark.slow
def test_the_lookup_finds_a_session_behind_hundreds_that_have_ended(app, path):
    kept = on(app, "Kept")
    device = app.add_passkey(kept)
    for _ in range(205):
        app.log_in_by_passkey(device)
    end(app, kept)

    assert [s["device"] for s in app.admin("POST", "/lookup", {"login": "kim"})["sessions"]] == [
        "Kept"
    ]


def test_the_backend_ends_one_or_all_and_the_password_still_logs_in(app, path):
    first, second = app.log_in(), app.log_in()
    end(app, second)
    third = app.log_in()

    assert app.admin("DELETE", f"{path}/sessions/{claims_in(third)['sid']}").status == 204
    assert (app.me(second).status, works(app, third)) == (200, False)
    assert app.admin("DELETE", f"{path}/sessions").status == 204

    assert (works(app, first), works(app, second)) == (False, False)
    assert app.listed(f"{path}/sessions") == []
    assert [e["actor"] for e in app.events("session.ended")] == ["owner", "admin", "admin"]
    assert works(app, app.log_in())


def test_a_session_stays_listed_for_a_year_of_refreshes_and_then_ends(app, path):
    session = app.log_in()
    for days in [*[28] * 13, 1]:
        app.advance(days * DAY - 60)
        session = app.refresh(session)
        (entry,) = (i for i in app.stack.items() if i["pk"].startswith("list#sessions#"))
        assert entry["ttl"] > app.stack.clock.now() + 30 * DAY
        assert claims_in(session)["auth_time"] == START

    assert (session["expires_in"], claims_in(session)["exp"]) == (14 * 60, START + 365 * DAY)
    app.advance(14 * 60)
    assert not works(app, session)
    assert app.listed(f"{path}/sessions") == []


def test_a_change_of_password_is_no_new_login(app, path):
    session = app.log_in()
    app.advance(HOUR - 1)

    changed = app.me(session, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)

    assert (claims_in(changed)["auth_time"], claims_in(changed)["amr"]) == (START, ["pwd"])
    assert len(listed(app, changed)) == 1


@with_code_login
def test_a_token_says_how_its_holder_logged_in(app):
    app.account(phone_login=True)
    methods = [claims_in(app.log_in_by_code(to))["amr"] for to in (EMAIL, PHONE)]
    enrolment, _ = app.add_authenticator(app.log_in())

    assert methods == [["email"], ["sms"]]
    assert claims_in(app.log_in(code=app.totp(enrolment)))["amr"] == ["pwd", "otp", "mfa"]


def test_the_backends_claims_reach_the_next_token_and_replace_none_of_its_own(app):
    claims = {"role": "관리자", "sub": "root", "teams": [1, 2.5, None], "z": "a\u200db"}
    path = app.account(claims=claims)
    session = app.log_in()
    assert claims_in(session)["claims"] == app.me(session)["claims"] == claims
    assert claims_in(session)["sub"] != "root"

    app.admin("PATCH", path, {"phone": None})
    session = app.log_in()
    app.admin("PATCH", path, {"claims": {"role": "user"}})
    session = app.refresh(session)
    assert claims_in(session)["claims"] == {"role": "user"}
    app.admin("PATCH", path, {"claims": None})
    assert "claims" not in claims_in(app.refresh(session))


def test_claims_are_a_small_json_object(app, path):
    def refusal(text):
        reply = app.admin("PATCH", path, data=f'{{"claims": {text}}}'.encode())
        return reply.json.get("detail")

    assert refusal(f'{{"a": "{"x" * 1016}"}}') is None
    assert "1025 bytes" in refusal(f'{{"a": "{"한" * 339}"}}')
    for text in ('["admin"]', '"admin"', '{"a": NaN}', '{"a": 1e999}'):
        assert "`claims`" in refusal(text)


def test_the_start_of_a_refresh_token_ends_its_session_and_does_nothing_else(app):
    app.account()
    sessions = app.log_in(), app.log_in()
    ending, trying = ({"refresh_token": each["refresh_token"].split(".")[0]} for each in sessions)

    assert app.post("/v1/sessions/revoke", ending).status == 204

    assert [app.me(each).status for each in sessions] == [401, 200]
    assert app.post("/v1/sessions/refresh", trying).outcome == "UNAUTHORIZED"


def test_ending_a_session_with_an_empty_id_does_not_end_them_all(app):
    app.account()
    mine, other = app.log_in(), app.log_in()

    refused = app.request("DELETE", "/v1/me/sessions/", bearer=mine["token"])

    assert (refused.outcome, app.me(other).status) == ("INVALID_REQUEST", 200)


def test_a_session_that_is_ended_while_its_password_is_checked_changes_nothing(app):
    account, session = app.account(), app.log_in()

    def end_it():
        app.admin("DELETE", f"{account}/sessions/{claims_in(session)['sid']}")

    with fault(app, FREE_PLACE, after(end_it), once=True):
        change = app.me(session, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)

    assert (change.outcome, app.log_in().status) == ("UNAUTHORIZED", 200)
