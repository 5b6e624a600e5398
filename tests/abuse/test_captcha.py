import pytest
from playwright.sync_api import expect

from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.turnstile import SITE_KEY, TurnstileStandIn
from tests.support.app import EMAIL, at_once, limits, outcomes, with_captcha


def send_later(app, *, solved=False, **more):
    app.advance(5)
    return app.send(**more, **({"captcha_token": app.solve("send_code")} if solved else {}))


@pytest.fixture
def out_of_sends(app):
    return [send_later(app) for _ in range(3)][-1]


def test_without_keys_nothing_asks_for_a_captcha_and_a_token_buys_nothing(app, out_of_sends):
    assert send_later(app, solved=True).outcome == "SEND_LIMIT_EXCEEDED"
    assert app.guess_wrong(out_of_sends, times=5)["attempts_left"] == 0
    assert app.get("/captcha?action=send_code").status == 404


@with_captcha
class TestSending:
    def test_the_fourth_sms_needs_a_captcha_and_the_seventh_has_to_wait(self, app, out_of_sends):
        assert (out_of_sends["sends_left"], out_of_sends["resend_in"]) == (0, 5)

        asked = send_later(app)
        assert (asked.status, asked.outcome) == (403, "CAPTCHA_REQUIRED")
        assert (asked["site_key"], asked["action"]) == (SITE_KEY, "send_code")

        sends = [send_later(app, solved=True) for _ in range(3)]
        assert all(sent.status == 201 and len(sent.table_calls) <= 4 for sent in sends)
        for solved, wait in ((True, 565), (False, 560)):
            seventh = send_later(app, solved=solved)
            assert (seventh.outcome, seventh["retry_after"]) == ("SEND_LIMIT_EXCEEDED", wait)
        assert len(app.messages()) == 6

    def test_no_captcha_lifts_the_pause(self, app):
        app.send()

        assert app.send(captcha_token=app.solve("send_code"))["retry_after"] == 5

    def test_a_bad_token_is_asked_for_again(self, app, out_of_sends):
        spent, stale = app.solve("send_code"), app.solve("send_code")
        assert send_later(app, captcha_token=spent).status == 201
        bad = [spent, app.solve("check_code"), app.solve("send_code", hostname="evil.example"), "x"]

        replies = [send_later(app, captcha_token=token) for token in bad]
        app.advance(300)
        replies.append(app.send(captcha_token=stale))

        assert outcomes(replies) == {"CAPTCHA_REQUIRED": 5}
        assert app.logged("fault") == []

    @pytest.mark.stack(AllowedOrigins="https://shop.example:8443")
    def test_a_token_from_the_teams_own_page_counts(self, app, out_of_sends):
        token = app.solve("send_code", hostname="shop.example")

        assert send_later(app, captcha_token=token).status == 201

    def test_a_replay_needs_no_second_captcha(self, app, out_of_sends):
        token = app.solve("send_code")
        first = send_later(app, captcha_token=token, key="k")

        assert send_later(app, captcha_token=token, key="k").json == first.json
        assert send_later(app, key="k").json == first.json

    @limits(messages_per_source=(1, 2))
    def test_a_counter_gives_way_to_a_captcha_up_to_its_ceiling(self, app):
        replies = [send_later(app, to=EMAIL, solved=bool(solved)) for solved in (0, 0, 1, 1, 0)]

        expected = [201, "CAPTCHA_REQUIRED", 201, "RATE_LIMITED", "RATE_LIMITED"]
        assert [reply.outcome for reply in replies] == expected

    @pytest.mark.race
    @limits(messages_per_source=(1, 100))
    def test_fifty_simultaneous_requests_cannot_share_a_token(self, app):
        app.send()
        token = app.solve("send_code")

        replies = at_once(50, lambda n: app.send(f"user{n}@example.com", captcha_token=token))

        assert outcomes(replies)[201] == 1

    @pytest.mark.stack(MailsPerHour="4")
    def test_the_second_half_of_a_budget_is_for_people_and_the_backend(self, app):
        first_half = [send_later(app, to=EMAIL).outcome for _ in range(3)]

        assert first_half == [201, 201, "CAPTCHA_REQUIRED"]
        assert send_later(app, to=EMAIL, solved=True).status == 201
        assert send_later(app, to=EMAIL, bearer=ADMIN_KEY).status == 201
        assert outcomes(send_later(app, to=EMAIL, solved=s) for s in (0, 1)) == {"RATE_LIMITED": 2}


@with_captcha
class TestGuessing:
    def test_the_fourth_guess_needs_a_captcha_and_is_still_one_table_call(self, app):
        sent = app.send()
        assert app.guess_wrong(sent, times=3)["attempts_left"] == 2

        asked = app.check(sent)
        verified = app.check(sent, captcha_token=app.solve(asked["action"]))

        assert asked.outcome == "CAPTCHA_REQUIRED"
        assert (verified.status, verified.table_calls) == (200, ["dynamodb:UpdateItem"])

    def test_no_captcha_revives_an_exhausted_code(self, app):
        sent = app.send()
        for _ in range(5):
            app.guess_wrong(sent, captcha_token=app.solve("check_code"))

        for token in (None, app.solve("check_code")):
            assert app.check(sent, captcha_token=token).outcome == "ATTEMPTS_EXCEEDED"


@with_captcha
class TestOutage:
    @pytest.mark.parametrize("trouble", ["refuse", "timeout"])
    def test_people_under_a_limit_never_notice_and_nobody_passes_one(self, app, trouble):
        app.faults["captcha"] = trouble

        sends = [send_later(app, solved=True) for _ in range(4)]
        guesses = [
            app.guess_wrong(sends[0], captcha_token=app.solve("check_code")) for _ in range(4)
        ]

        assert [reply.outcome for reply in sends] == [201, 201, 201, "SEND_LIMIT_EXCEEDED"]
        assert (sends[3]["reason"], sends[3]["retry_after"]) == ("captcha_down", 10)
        assert sends[3]["other_channels"] == []
        assert [reply.outcome for reply in guesses] == ["WRONG_CODE"] * 3 + ["UNAVAILABLE"]

    @pytest.mark.stack(MailsPerHour="2")
    def test_nobody_gets_into_the_second_half_of_a_budget(self, app):
        app.faults["captcha"] = "refuse"

        assert [send_later(app, to=EMAIL, solved=True).status for _ in range(2)] == [201, 429]

    def test_one_lost_verdict_is_asked_for_again_under_the_same_key(
        self, app, out_of_sends, monkeypatch
    ):
        judge, troubles = TurnstileStandIn._judge, ["ok", "timeout"]

        def lose_the_first(self, question):
            app.faults["captcha"] = troubles.pop()
            return judge(self, question)

        monkeypatch.setattr(TurnstileStandIn, "_judge", lose_the_first)

        assert send_later(app, solved=True).status == 201
        assert troubles == []

    @pytest.mark.stack(TurnstileSecretKey="mistyped")
    def test_a_wrong_secret_key_admits_nobody_and_is_logged_as_a_fault(self, app, out_of_sends):
        assert send_later(app, solved=True).outcome == "CAPTCHA_REQUIRED"
        assert app.logged("fault")[0]["reason"] == "captcha:wrong_secret_key"


@with_captcha
class TestWidgetPage:
    def test_it_hands_a_good_token_to_the_webview(self, served, page):
        page.add_init_script("window.onetimeCaptcha = {postMessage: (t) => document.title = t}")
        sent = served.send()
        served.guess_wrong(sent, times=3)

        page.goto(f"{served.stack.url}/captcha?action=check_code")
        page.frame_locator("iframe").get_by_label("I am human").check()
        expect(page).not_to_have_title("Onetime")

        assert served.check(sent, captcha_token=page.title()).status == 200

    @pytest.mark.parametrize(
        ("query", "status"),
        [("", 422), ("action=<script>", 422), ("action=a&origin=https://evil.example", 403)],
    )
    def test_it_takes_only_a_plain_action_and_an_allowed_origin(self, app, query, status):
        assert app.get(f"/captcha?{query}").status == status
