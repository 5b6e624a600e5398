import pytest

from onetime.core.clock import DAY
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, PHONE, limits, outcomes, with_captcha, with_routes
from tests.support.calls import RESERVE
from tests.support.faults import after, fault

BACKEND = {"bearer": ADMIN_KEY}


def send_later(app, seconds=5, **more):
    app.advance(seconds)
    return app.send(**more)


def new_token(app, **more):
    return app.check(send_later(app, **more))["recipient_token"]


def fill_the_public_lane(app):
    while (sent := send_later(app)).status == 201:
        app.guess_wrong(sent, times=5)


def counts(app, token):
    """With the public lane full, only a token that counts gets a code."""
    fill_the_public_lane(app)
    return app.send(recipient_token=token).status == 201


@pytest.fixture(params=["backend", "token"])
def lane(app, request):
    return BACKEND if request.param == "backend" else {"recipient_token": new_token(app)}


@limits(sms_per_number_block=(7, 7))
def test_nothing_in_the_public_lane_reaches_another(app, lane):
    sent, code = app.send(purpose="payment", **lane), app.code()

    fill_the_public_lane(app)
    assert app.check(sent, code)["purpose"] == "payment"

    app.advance(600)
    fill_the_public_lane(app)
    for number in range(7):
        app.send(f"{PHONE[:-3]}{number:03}")
    assert app.send().status == 429
    again = app.send(**lane)
    assert (again.status, again["code_length"], again["sends_left"]) == (201, 6, 2)


def test_nothing_in_another_lane_shows_in_the_public_one(app, lane):
    for _ in range(6):
        app.guess_wrong(send_later(app, 200, **lane), times=5)

    here, untouched = app.send(), app.send("+821099998888")

    for field in ("code_length", "resend_in", "sends_left"):
        assert here[field] == untouched[field]


def test_in_every_lane_a_send_is_four_calls_a_check_one_and_a_success_one_event(app, lane):
    for _ in range(5):
        sent = send_later(app, **lane, headers={"X-End-User-IP": "192.0.2.1"})
        app.guess_wrong(sent)
        verified = app.check(sent)

        assert (verified.status, len(verified.table_calls)) == (200, 1)
        assert len(sent.table_calls) <= 4
    assert len(app.events("code.verified")) == 5 + ("recipient_token" in lane)


@with_routes
class TestAChannelThatWasNotTried:
    def test_after_three_lost_sms_one_call_need_not_wait(self, app):
        third = [send_later(app) for _ in range(3)][-1]
        fourth = send_later(app)

        assert (third["resend_in"], third["other_channel_in"]) == (590, 5)
        assert (fourth.status, fourth["other_channels"]) == (429, ["voice", "whatsapp"])
        call = app.send(channel="voice")
        assert (call["verification_id"], call["other_channel_in"]) == (
            third["verification_id"],
            585,
        )
        assert {send_later(app, channel=c).status for c in ("sms", "voice", "whatsapp")} == {429}
        assert app.check(call).status == 200

    def test_one_that_was_tried_in_the_window_gets_no_more(self, app):
        for channel in ("voice", "sms", "sms"):
            send_later(app, channel=channel)

        refused = send_later(app, channel="voice")

        assert (refused.status, refused["other_channels"]) == (429, ["whatsapp"])

    def test_one_that_no_provider_carried_was_not_tried(self, app):
        for _ in range(3):
            send_later(app)
        app.faults["voice"] = "refuse"
        assert send_later(app, channel="voice").outcome == "DELIVERY_FAILED"
        app.faults["voice"] = "ok"

        assert app.send(channel="voice").status == 201


class TestConfirmedSends:
    def test_they_leave_the_window(self, app):
        assert [app.check(send_later(app)).status for _ in range(6)] == [200] * 6

    def test_only_the_send_whose_code_was_used_does(self, app):
        app.check([send_later(app) for _ in range(3)][-1])

        fourth, fifth = send_later(app), send_later(app)

        assert fourth["sends_left"] == 0
        assert len(fourth.table_calls) <= 4
        assert (fifth.outcome, fifth["retry_after"]) == ("SEND_LIMIT_EXCEEDED", 580)

    def test_an_earlier_purposes_does_too(self, app):
        first, code = app.send(purpose="a", **BACKEND), app.code()
        for purpose in "bc":
            send_later(app, purpose=purpose, **BACKEND)
        app.check(first, code)

        assert [send_later(app, purpose=p, **BACKEND).status for p in "da"] == [201, 429]

    def test_two_sends_cannot_both_take_the_place_that_one_has_freed(self, app):
        first, code = app.send(purpose="a", **BACKEND), app.code()
        for purpose in "bc":
            send_later(app, purpose=purpose, **BACKEND)
        app.check(first, code)
        rival = after(lambda: app.send(purpose="e", **BACKEND))

        with fault(app, RESERVE, rival, once=True):
            assert send_later(app, purpose="d", **BACKEND).outcome == "SEND_LIMIT_EXCEEDED"


@pytest.mark.parametrize(("trouble", "seconds"), [("ok", 1), ("refuse", 5)])
@pytest.mark.parametrize("earlier", ["live", "used", "exhausted", "for another purpose"])
def test_a_refused_send_offers_the_earlier_code_only_if_that_works(app, earlier, trouble, seconds):
    sent = app.send(purpose="other" if "purpose" in earlier else "verify")
    if earlier == "used":
        app.check(sent)
    if earlier == "exhausted":
        app.guess_wrong(sent, times=5)
    app.faults["sms"] = trouble

    refused = send_later(app, seconds)

    offered = "Use it" in refused["detail"] or "still works" in refused["detail"]
    assert refused["code_is_live"] == offered == (earlier == "live")


class TestBackendsLane:
    def test_each_purpose_has_a_live_code_and_a_guess_is_judged_against_one(self, app):
        payment, payments_code = app.send(purpose="payment", **BACKEND), app.code()
        login = send_later(app, purpose="login", **BACKEND)

        assert login["sends_left"] == 1
        assert app.guess_wrong(login, times=4)["attempts_left"] == 1
        assert app.check(login, payments_code).outcome == "WRONG_CODE"
        assert app.check(payment, payments_code)["purpose"] == "payment"
        codes = app.admin("POST", "/lookup", {"to": PHONE})["recipients"][0]["codes"]
        assert [(code["lane"], code["purpose"], code["state"]) for code in codes] == [
            ("backend", "payment", "used"),
            ("backend", "login", "attempts_exceeded"),
        ]

    def test_a_repeat_is_the_same_answer_whatever_other_purposes_have_done(self, app):
        other, code = app.send(purpose="a", **BACKEND), app.code()
        first = send_later(app, key="k", **BACKEND)
        app.check(other, code)
        send_later(app, purpose="b", **BACKEND)

        assert send_later(app, key="k", **BACKEND).json == first.json
        assert app.send(key="k", purpose="c", **BACKEND).outcome == "IDEMPOTENCY_CONFLICT"
        assert app.send(purpose="c", **BACKEND).status == 201

    def test_misses_add_up_across_purposes_and_old_purposes_leave_the_item(self, app):
        for number in range(5):
            app.guess_wrong(send_later(app, 1600, purpose=f"order-{number}", **BACKEND), times=5)

        assert send_later(app, 1600, **BACKEND)["code_length"] == 8
        (item,) = [item for item in app.stack.items() if item["sk"] == "code#backend"]
        assert [name for name in item if name.startswith("code")] == ["code:verify"]

    @with_captcha
    def test_short_codes_cannot_be_collected_before_guessing_at_any(self, app):
        lengths = [
            send_later(app, to=EMAIL, purpose=p, captcha_token=app.solve("send_code"), **BACKEND)[
                "code_length"
            ]
            for p in "abcdef"
        ]

        assert lengths == [6, 6, 6, 6, 6, 8]


class TestRecipientToken:
    def test_a_bad_one_counts_as_none(self, app):
        own, others = new_token(app), new_token(app, to="+821099998888")
        bad = [others, "9" + own, own[:-1], "", "x", "한.글", "٣.a", "1" * 5000]

        assert app.send(recipient_token=bad[0], to=EMAIL).status == 201
        assert [counts(app, token) for token in (*bad, own)] == [False] * len(bad) + [True]

    def test_it_stops_counting_after_six_sends_without_a_success(self, app):
        token = new_token(app)
        app.faults["sms"] = "refuse"
        send_later(app, recipient_token=token)
        app.faults["sms"] = "ok"
        for _ in range(5):
            send_later(app, 600, recipient_token=token)

        assert [counts(app, token) for _ in range(2)] == [True, False]
        assert send_later(app, 60 * DAY, recipient_token=token).status == 201
        assert not counts(app, token)

    def test_a_success_renews_it(self, app):
        token = new_token(app)
        for _ in range(5):
            send_later(app, 600, recipient_token=token)
        new_token(app, recipient_token=token)

        app.advance(600)
        assert [counts(app, token) for _ in range(2)] == [True, True]

    def test_the_five_newest_devices_keep_theirs_however_often_one_logs_in(self, app):
        oldest, *others, phone = (new_token(app) for _ in range(6))
        for token in (oldest, *others):
            new_token(app, recipient_token=token)
        for _ in range(6):
            phone = new_token(app, recipient_token=phone)

        counting = []
        for token in (*others, phone, oldest):
            app.advance(600)
            counting.append(counts(app, token))

        assert counting == [True] * 5 + [False]

    def test_one_devices_success_does_not_renew_anothers(self, app):
        worn, own = new_token(app), new_token(app)
        for _ in range(6):
            send_later(app, 600, recipient_token=worn)

        new_token(app, recipient_token=own)

        assert not counts(app, worn)

    def test_it_stops_counting_once_its_device_has_used_a_newer_one(self, app):
        older = new_token(app)
        newer = app.check(app.send(recipient_token=older))["recipient_token"]

        assert [counts(app, token) for token in (older, newer, older)] == [True, True, False]

    def test_the_older_ones_holder_cannot_guess_at_the_newer_ones_code(self, app):
        older, newer = new_token(app), new_token(app)
        theirs = app.send(recipient_token=older)
        own = send_later(app, recipient_token=newer)

        assert outcomes(app.guess_wrong(theirs) for _ in range(5)) == {"EXPIRED": 5}
        assert app.check(own).status == 200

    def test_it_lasts_a_year(self, app):
        token = new_token(app)

        app.advance(365 * DAY - 60)
        assert counts(app, token)
        app.advance(60)
        assert not counts(app, token)

    def test_a_repeat_of_its_last_send_is_not_sent_again_in_the_public_lane(self, app):
        token = new_token(app)
        last = [send_later(app, 600, recipient_token=token, key=f"k{n}") for n in range(6)][-1]

        assert send_later(app, recipient_token=token, key="k5").json == last.json
        assert len(app.messages()) == 7


class TestASlowerRequestGetsInBetweenTheReadAndTheWrite:
    """The lane is read first only to save calls. The write has to refuse by itself."""

    def overtaken(self, app, by, **more):
        def one_that_began_earlier():
            app.advance(-5)
            assert app.send(**by).status == 201
            app.advance(5)

        with fault(app, RESERVE, after(one_that_began_earlier), once=True):
            return send_later(app, 10, **more)

    @pytest.mark.parametrize("earlier_sends", [0, 1])
    def test_and_sends_at_the_same_moment(self, app, earlier_sends):
        for _ in range(earlier_sends):
            app.send()

        with fault(app, RESERVE, after(app.send), once=True):
            assert send_later(app).outcome == "SEND_LIMIT_EXCEEDED"

    def test_and_takes_the_windows_last_place(self, app):
        send_later(app), send_later(app)

        assert self.overtaken(app, by={}).outcome == "SEND_LIMIT_EXCEEDED"

    def test_and_uses_a_newer_token(self, app):
        older = {"recipient_token": new_token(app)}
        newer = {"recipient_token": new_token(app, **older)}
        fill_the_public_lane(app)

        assert self.overtaken(app, by=newer, **older).outcome == "SEND_LIMIT_EXCEEDED"

    def test_and_makes_the_tokens_last_send(self, app):
        token = {"recipient_token": new_token(app)}
        for _ in range(5):
            send_later(app, 600, **token)
        fill_the_public_lane(app)

        assert self.overtaken(app, by=token, **token).outcome == "SEND_LIMIT_EXCEEDED"


def test_a_retry_that_comes_after_a_resend_sends_nothing(app):
    first = app.send(key="k")
    resent = send_later(app)

    assert send_later(app, key="k").json == first.json
    assert (len(app.messages()), app.check(resent).status) == (2, 200)
