import itertools

import pytest

from onetime.redeem import drawing
from tests.support.app import at_once, codes_in, limits, outcomes, with_captcha
from tests.support.calls import GRANT, NOTE_GUESS
from tests.support.faults import after, conflict, fault, lost_answer, outage


def issue_exactly(app, monkeypatch, code, **changes):
    monkeypatch.setattr(drawing.RandomDrawing, "code", lambda *_: code)
    app.coupons(**changes)


_numbers = itertools.count()


def miss(app, times, subject="guesser", **more):
    return [app.redeem(f"NOSUCH{next(_numbers)}", subject, **more) for _ in range(times)][-1]


def test_a_redemption_is_one_grant_event(app):
    (code,) = app.coupons()

    redeemed = app.redeem(code, order_id="o-1")

    assert (redeemed.status, redeemed["campaign"], redeemed["benefit"]) == (
        201,
        "spring",
        {"credit": 5},
    )
    (event,) = app.events("redemption.granted")
    told = {**redeemed.json, "subject": "user-1", "order_id": "o-1"}
    assert told.pop("status") == "granted"
    assert event.items() >= told.items()


def test_a_session_redeems_for_its_own_account_only(app):
    (code,) = app.coupons()
    path, token = app.account(), app.log_in()["token"]

    def redeem(bearer, **more):
        return app.post("/v1/redemptions", {"code": code, **more}, bearer=bearer).status

    assert [redeem(None), redeem(token, subject="other"), redeem(token, order_id="o")] == [
        401,
        422,
        422,
    ]
    assert app.redeem(code, None).status == 422
    assert redeem(token) == 201
    assert path.endswith(app.events("redemption.granted")[0]["subject"])


@pytest.mark.race
@pytest.mark.parametrize("uses", [1, 3])
def test_fifty_simultaneous_subjects_get_as_many_grants_as_the_code_has_uses(app, uses):
    (code,) = app.coupons(max_uses=uses)

    replies = at_once(50, lambda number: app.redeem(code, f"user-{number}"))

    assert outcomes(replies) == {201: uses, "CODE_INVALID": 50 - uses}
    assert (len(app.events()), app.totals()) == (uses, (1, uses))


def test_a_subject_racing_on_two_codes_gets_its_limit_and_spends_no_other_code(app):
    first, second = app.coupons(2, max_per_subject=1)

    with fault(app, GRANT, after(lambda: app.redeem(second)), once=True):
        assert app.redeem(first).outcome == "CODE_INVALID"

    assert app.redeem(first, "user-2").status == 201


def test_only_the_subject_who_redeemed_a_code_is_told_so(app):
    (code,) = app.coupons(max_uses=2)
    first = app.redeem(code)

    for _ in range(11):  # None of these is a miss.
        again = app.redeem(code)
    assert (again.outcome, again["redemption_id"]) == ("ALREADY_REDEEMED", first["redemption_id"])
    assert [app.redeem(code, subject).outcome for subject in ("b", "c")] == [201, "CODE_INVALID"]


def test_every_other_failure_has_one_answer_and_the_log_has_the_reason(app):
    used, revoked, live = app.coupons(3)
    app.redeem(used, "someone")
    assert app.admin("POST", "/redeem-codes/revoke", {"code": revoked.lower()})["uses"] == 0
    (expired,) = app.coupons(name="old", expires_at="2026-03-02T14:20:01Z")
    (paused,) = app.coupons(name="paused", size=1)
    app.admin("PATCH", "/campaigns/paused", {"paused": True})
    app.campaign("bound", bound=True)
    bound = codes_in(app.issue(campaign="bound", bindings=[{"subject": "b"}, {"order_id": "o"}]))
    app.advance(1)

    replies = [app.redeem(code) for code in ("NOSUCH", used, revoked, expired, paused, *bound)]
    replies.append(app.redeem(live, campaign="old"))

    assert {(reply.status, reply.text) for reply in replies} == {(400, replies[0].text)}
    reasons = "unknown used_up revoked expired paused other_subject other_order other_campaign"
    assert [
        line["reason"] for line in app.logs if line.get("code") == "CODE_INVALID"
    ] == reasons.split()
    app.admin("PATCH", "/campaigns/paused", {"paused": False})
    rightful = [app.redeem(paused), app.redeem(bound[0], "b"), app.redeem(bound[1], order_id="o")]
    assert outcomes([*rightful, app.redeem(live, campaign="spring")]) == {201: 4}


@pytest.mark.parametrize("typed", [" 7q2-m9a ", "７Ｑ２Ｍ９Ａ", "7Q2 M9A", "7Q2--M9A"])
def test_a_code_is_accepted_as_people_type_it(app, monkeypatch, typed):
    issue_exactly(app, monkeypatch, "7Q2M9A")

    assert app.redeem(typed).status == 201


@pytest.mark.parametrize(("alphabet", "status"), [("unambiguous", 201), ("base36", 400)])
def test_look_alikes_are_forgiven_only_where_they_mean_nothing_else(
    app, monkeypatch, alphabet, status
):
    issue_exactly(app, monkeypatch, "0A1B1C", alphabet=alphabet)

    assert app.redeem("oAIBlC").status == status


def test_what_is_not_ascii_is_not_folded_into_a_code(app, monkeypatch):
    issue_exactly(app, monkeypatch, "MESS12", alphabet="base36")

    assert app.redeem("Meß12").outcome == "CODE_INVALID"
    assert app.redeem("mess12").status == 201


def test_a_retry_under_the_same_key_is_the_same_redemption_whatever_has_happened_since(app):
    (code,) = app.coupons()
    first = app.redeem(code, key="k")
    assert app.redeem(code, key="k", order_id="o").outcome == "IDEMPOTENCY_CONFLICT"
    app.admin("PATCH", "/campaigns/spring", {"paused": True})

    assert app.redeem(code.lower(), key="k").json == first.json
    miss(app, 10, "user-1")
    assert app.redeem(code, key="k").json == first.json
    assert app.redeem(code, key="other").outcome == "RATE_LIMITED"
    assert len(app.events()) == 1


@pytest.mark.parametrize("effect", [lost_answer, conflict])
def test_trouble_at_the_table_is_never_reported_as_a_bad_code(app, effect):
    (code,) = app.coupons()

    with fault(app, GRANT, effect, once=True):
        assert app.redeem(code).status == 201


def test_redemptions_of_distinct_codes_write_no_common_item(app):
    written = []

    def note_keys(call, proceed):
        body = call.request.get_json(force=True)
        writes = [next(iter(action.values())) for action in body.get("TransactItems", [])]
        writes += [body] if "UpdateExpression" in body else []
        written[-1] |= {(write.get("Key") or write["Item"])["pk"]["S"] for write in writes}
        return proceed()

    for number, code in enumerate(app.coupons(2, max_per_subject=1)):
        written.append(set())
        with fault(app, "dynamodb:", note_keys):
            app.redeem(code, f"user-{number}")

    assert written[0]
    assert written[0].isdisjoint(written[1])


def test_totals_do_not_drift_and_a_repeated_event_keeps_its_id(app):
    codes = app.coupons(3)
    for code in codes[:2]:
        app.redeem(code)
    with fault(app, "dynamodb:Transact", outage):
        assert app.totals() == (3, 0)
    app.advance(30)
    assert app.totals() == (3, 2)

    app.redeem(codes[2])
    app.stack.sources.stream.rewind()

    assert app.totals() == (3, 3)
    assert len(app.events()) > 3
    assert len({event["id"] for event in app.events()}) == 3


class TestGuessing:
    def test_a_subject_has_ten_misses_an_hour_and_successes_are_free(self, app):
        codes = app.coupons(3)
        miss(app, 9)

        assert [app.redeem(code, "guesser").status for code in codes[:2]] == [201, 201]
        assert miss(app, 1).status == 400
        refused = app.redeem(codes[2], "guesser")
        assert (refused.outcome, refused["retry_after"]) == ("RATE_LIMITED", 40 * 60)

    def test_each_wrong_order_for_a_good_code_is_a_miss(self, app):
        app.campaign(bound=True)
        (code,) = codes_in(app.issue(bindings=[{"order_id": "order-11"}]))

        replies = [app.redeem(code, order_id=f"order-{number}") for number in range(12)]

        assert [reply.status for reply in replies[10:]] == [429, 429]

    @pytest.mark.race
    def test_a_cart_that_keeps_trying_its_stale_code_has_one_miss(self, app):
        stale, good = app.coupons(2)
        app.redeem(stale, "another")
        there = {"device_id": "d", "headers": {"X-End-User-IP": "192.0.2.1"}}

        tries = at_once(
            30, lambda n: app.preview([stale, stale.lower()][n % 2], "guesser", **there)
        )

        assert outcomes(tries) == {"CODE_INVALID": 30}
        assert miss(app, 8, **there).status == 400
        assert app.preview(good, "guesser", **there).status == 200
        assert [miss(app, 1, **there).status for _ in range(2)] == [400, 429]

    @limits(missed_redemptions_per_caller=(2, 2))
    def test_a_repeated_miss_counts_once_however_its_record_fares(self, app):
        with fault(app, NOTE_GUESS, lost_answer, once=True):
            app.preview("NOSUCH")
        app.preview("NOSUCH")

        assert [app.preview(code).status for code in ("NOSUCH", "OTHER1", "OTHER2")] == [
            400,
            400,
            429,
        ]

    @limits(missed_redemptions_per_caller=(2, 2))
    def test_a_miss_counts_even_if_it_cannot_be_remembered(self, app):
        with fault(app, NOTE_GUESS, outage):
            assert [miss(app, 1).status for _ in range(3)] == [503, 503, 429]

    def test_at_the_limit_a_real_code_cannot_be_told_by_the_work_done(self, app, monkeypatch):
        issue_exactly(app, monkeypatch, "ABCDEF")
        miss(app, 10)

        real, unknown = (app.redeem(code, "guesser", key="k") for code in ("ABCDEF", "ABCDEG"))

        assert real.everything == unknown.everything

    @pytest.mark.race
    def test_of_fifty_simultaneous_guesses_ten_are_judged(self, app):
        assert outcomes(at_once(50, lambda _: miss(app, 1))) == {
            "CODE_INVALID": 10,
            "RATE_LIMITED": 40,
        }

    @limits(missed_redemptions_per_caller=(2, 2), missed_redemptions_per_source=(2, 2))
    @pytest.mark.parametrize(
        "shared",
        [{"device_id": "d"}, {"session_id": "s"}, {"headers": {"X-End-User-IP": "192.0.2.1"}}],
    )
    def test_new_subjects_do_not_escape_their_device_session_or_source(self, app, shared):
        assert [miss(app, 1, f"user-{n}", **shared).status for n in range(3)] == [400, 400, 429]

    def test_a_stranger_cannot_use_up_a_device_by_naming_it(self, app):
        (code,) = app.coupons()
        app.account()
        app.account(username="lee", email=None)

        def redeem(code, login, ip):
            body = {"code": code, "device_id": "kims-phone"}
            return app.post("/v1/redemptions", body, bearer=tokens[login], ip=ip).status

        tokens = {login: app.log_in(login=login)["token"] for login in ("kim", "lee")}
        assert [redeem(f"NOSUCH{n}", "lee", "192.0.2.1") for n in range(11)] == [400] * 10 + [429]

        assert redeem(code, "kim", "192.0.2.2") == 201

    @pytest.mark.parametrize(
        "named",
        [
            pytest.param({}, marks=limits(missed_redemptions_per_stack=(3, 4))),
            pytest.param(
                {"campaign": "spring"}, marks=limits(missed_redemptions_per_campaign=(3, 4))
            ),
        ],
    )
    def test_mass_guessing_raises_the_alarm_and_stops_no_honest_first_try(self, app, named):
        (code,) = app.coupons()
        same_network = {"headers": {"X-End-User-IP": "192.0.2.1"}, **named}

        assert outcomes(miss(app, 1, f"bot-{n}", **same_network) for n in range(6)) == {
            "CODE_INVALID": 6
        }

        assert ["MassGuessing" in line for line in app.logged("redemption_missed")] == [
            False
        ] * 2 + [True] * 4
        assert miss(app, 1, "bot-0", **named).outcome == "RATE_LIMITED"
        assert app.redeem(code, "honest", **same_network).status == 201

    @with_captcha
    @limits(missed_redemptions_per_stack=(1, 100))
    def test_a_person_who_mistyped_during_an_attack_goes_on_with_a_captcha(self, app):
        (code,) = app.coupons()
        miss(app, 1, "honest")

        asked = app.redeem(code, "honest")

        assert app.redeem(code, "honest", captcha_token=app.solve(asked["action"])).status == 201
