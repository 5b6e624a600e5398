"""The lookup's plain words, which the console and the command share."""

import pytest

from onetime_tools.local.provision import ADMIN_KEY
from tests.console.console import KEYS, empty_a_range
from tests.support.app import EMAIL, NEW_PASSWORD, NO_ALLOWANCES, PASSWORD, PHONE, US_PHONE
from tests.support.command import onetime
from tests.support.keys import store_keys

ASK_AGAIN = "They can ask for a new code."


def story(app, key="desk", **question):
    store_keys(app, KEYS)
    app.drain()
    body = (question or {"to": PHONE}) | {"explain": True}
    return app.post("/v1/admin/lookup", body, bearer=f"otk_{key}")["story"]


def concluded(app, key="desk", **question):
    return [(c["text"], c["next_step"]) for c in story(app, key, **question)["conclusions"]]


def timeline(app, **question):
    return [happening["text"] for happening in story(app, **question)["timeline"]]


def test_there_is_a_story_only_if_one_is_asked_for(app):
    assert app.admin("POST", "/lookup", {"to": PHONE})["story"] is None


def test_a_code_is_followed_through_wrong_guesses_a_resend_and_its_confirmation(app):
    app.guess_wrong(app.send(), times=5)
    assert concluded(app) == [
        (
            "The newest code stopped working after 5 wrong codes.",
            "They can ask for a new code in 5 seconds.",
        )
    ]

    app.advance(30)
    resent = app.send()
    app.guess_wrong(resent)
    app.advance(30)
    assert concluded(app)[0][0] == (
        "The newest code has 4 attempts left after 1 wrong code, and expires in about 10 minutes."
    )

    app.check(resent)
    app.advance(3600)
    assert concluded(app)[0][0] == "The newest code was confirmed."
    assert timeline(app) == [
        "A code was confirmed, after 1 wrong code.",
        "A code by SMS was delivered.",
        "The last of 5 wrong codes was entered.",
        "A code by SMS was delivered.",
    ]


def test_a_code_is_called_expired_only_from_its_deadline(app):
    app.send()

    app.advance(599)
    assert concluded(app)[0][0].endswith("The code expires in 1 second.")
    app.advance(1)
    assert concluded(app) == [("The newest code expired without being confirmed.", ASK_AGAIN)]
    assert timeline(app)[0] == "A code expired without being confirmed."


@pytest.mark.parametrize(
    ("to", "fault", "text", "step"),
    [
        (PHONE, "drop", "monthly spend limit was reached", "raise that limit"),
        (PHONE, "refuse", "was not sent: the provider did not get it through.", "onetime doctor"),
        (EMAIL, "drop", "the mail bounced for good", "Read the address back"),
    ],
)
def test_a_message_that_did_not_arrive_has_its_cause(app, to, fault, text, step):
    app.faults["email" if "@" in to else "sms"] = fault
    app.send(to)

    ((told, next_step),) = concluded(app, to=to)

    assert text in told
    assert step in next_step


def test_a_full_window_says_how_long_to_wait(app):
    for _ in range(4):
        app.send()
        app.advance(60)

    assert concluded(app)[0] == (
        "A request for a code was refused: too many codes had been sent in a short time.",
        "They can ask for a new code in about 6 minutes.",
    )
    app.advance(360)
    assert concluded(app) == [
        (
            "The newest code by SMS was delivered. The code expires in about 2 minutes.",
            f"Have them look among filtered messages and unknown senders. {ASK_AGAIN}",
        )
    ]


def test_a_confirmation_is_told_once_however_many_codes_follow_it(app):
    app.check(app.send())

    for _ in range(3):
        app.advance(60)
        app.send()
        assert timeline(app).count("A code was confirmed.") == 1


def test_recovery_is_not_advised_for_an_account_that_has_no_address(app):
    app.account(email=None, phone=None)
    app.log_in("a wrong guess", "kim")

    assert concluded(app, login="kim")[0][1].endswith("Then they can recover it.")


def test_a_blocks_next_step_depends_on_the_key_and_on_whether_it_still_holds(app):
    app.send()
    app.advance(600)
    app.block("KR", seconds=7200)
    app.block("US")
    app.send()

    assert concluded(app) == [
        (
            "Messages to numbers in KR are blocked. The block ends in about 2 hours.",
            "Ask someone whose key has the `blocks` scope to lift the block if it is no longer "
            "needed.",
        ),
        (
            "The newest code expired without being confirmed.",
            "They can ask for a new code once the block has ended.",
        ),
    ]
    assert concluded(app, "on-call")[0][1] == "Lift the block if it is no longer needed."
    app.advance(7200)
    assert concluded(app)[0][1] == ASK_AGAIN


def test_an_empty_allowance_points_to_the_list_that_has_it(app):
    empty_a_range(app)

    (found,) = story(app, "on-call", to="+821055500010")["conclusions"]

    assert (found["see"], "Refill the allowance" in found["next_step"]) == ("blocks", True)
    assert [entry["country"] for entry in app.listed("/blocks")] == ["KR"]


ASKERS = {"app": {}, "backend": {"bearer": ADMIN_KEY}}


@pytest.mark.parametrize("repeater", ASKERS)
@pytest.mark.parametrize("crowd", ASKERS)
class TestOneNumbersRepeats:
    """The app's codes and the backend's are limited apart, so only the crowded one is held back."""

    def held_back_and_sent(self, app, neighbours, asker):
        for number in range(neighbours):
            assert app.send(f"{PHONE[:-3]}{number:03}", **asker).status == 201
        app.advance(5)
        (found,) = app.admin("POST", "/lookup", {"to": PHONE})["recipients"]
        return found["held_back"] and found["held_back"]["reason"], app.send(**asker).status

    def test_in_a_range(self, app, repeater, crowd):
        app.send(**ASKERS[repeater])

        found = self.held_back_and_sent(app, 7, ASKERS[crowd])

        assert found == (("number_repeats", 429) if repeater == crowd else (None, 201))

    @pytest.mark.stack(
        NO_ALLOWANCES + "[limits]\nsms_per_number_block = { limit = 40, with_captcha = 40 }"
    )
    def test_in_a_block(self, app, repeater, crowd):
        for _ in range(10):
            app.check(app.send(**ASKERS[repeater]))
            app.advance(5)

        found = self.held_back_and_sent(app, 28, ASKERS[crowd])

        assert found == (("sms_per_number_block", 429) if repeater == crowd else (None, 201))


def test_the_backends_unconfirmed_code_does_not_make_the_apps_next_one_a_repeat(app):
    app.send(bearer=ADMIN_KEY)
    app.advance(5)
    app.check(app.send())
    for number in range(7):
        app.send(f"{PHONE[:-3]}{number:03}")
    app.advance(5)

    (found,) = app.admin("POST", "/lookup", {"to": PHONE})["recipients"]

    assert (found["held_back"], app.send().status) == (None, 201)


@pytest.mark.parametrize("asker", ASKERS)
def test_a_limit_is_named_only_where_the_person_asks(app, asker):
    assert [app.send(**ASKERS[asker]).status for _ in range(2)] == [201, 429]
    for number in range(10):
        app.send(f"{PHONE[:-3]}{number:03}", bearer=ADMIN_KEY)
    app.advance(30)

    said = str(concluded(app))

    if asker == "backend":
        assert "A new code for your backend would be refused now" in said
    else:
        assert ("would be refused" in said, ASK_AGAIN in said) == (False, True)
    assert app.send(**ASKERS[asker]).status == (429 if asker == "backend" else 201)


def test_a_link_is_followed_from_the_queue_to_its_confirmation(app):
    app.post("/v1/accounts", {"email": EMAIL})
    queued = app.admin("POST", "/lookup", {"to": EMAIL, "explain": True})["story"]["conclusions"]
    assert [found["text"] for found in queued] == ["The queue still has 1 request for it."]
    assert concluded(app, to=EMAIL)[0][1].startswith("Have them look in the spam folder.")

    app.advance(7 * 86400 - 60)
    assert concluded(app, to=EMAIL)[0][0] == "The newest link has expired."

    app.link()
    app.confirm(app.token())
    assert concluded(app, to=EMAIL)[0][0] == "The newest link was confirmed."


def test_an_accounts_obstacle_comes_first_and_in_place_of_advice_that_cannot_work(app):
    path = app.account()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": US_PHONE})
    assert concluded(app, login="kim")[0][0] == (
        "A recovery by SMS led to no message: the number was not the one on the account."
    )

    app.admin("PATCH", path, {"status": "SUSPENDED"})
    found = concluded(app, "on-call", login="kim")

    assert found[0][1].startswith("Ask someone whose key has the `accounts` scope to reinstate")
    assert [text for text, _ in found if "recovery" in text] == []


def test_a_redeem_code_is_followed_through_a_hold_a_release_and_a_pause(app):
    (code,) = app.coupons()
    held = app.hold(code)
    assert concluded(app, redeem_code=code)[0][1].startswith("A checkout holds a use.")

    app.advance(10)
    app.release(held)
    assert concluded(app, redeem_code=code)[0][0].startswith("This code can be redeemed")
    app.admin("PATCH", "/campaigns/spring", {"paused": True})
    assert "`campaigns` scope to resume it" in concluded(app, redeem_code=code)[0][1]
    assert timeline(app, redeem_code=code) == [
        "A use was released, and given back.",
        "The code was held for a checkout.",
    ]


def test_a_subjects_authenticator_is_told_of(app):
    enrolment = app.admin("POST", "/authenticators", {"subject": "user-1", "label": "kim"})
    assert concluded(app, subject="user-1")[0][0] == "No authenticator app has been confirmed."

    app.admin("POST", "/authenticators/check", {"subject": "user-1", "code": app.totp(enrolment)})

    assert concluded(app, subject="user-1")[0][1] == "They can use a backup code, and have 10 left."


def test_the_command_prints_the_same_sentences(served):
    served.guess_wrong(served.send(), times=5)
    served.block("sms")
    told = story(served, "on-call")

    output = onetime("lookup", PHONE, "--url", served.stack.url).output

    sentences = [c[part] for c in told["conclusions"] for part in ("text", "next_step")]
    sentences += [happening["text"] for happening in told["timeline"]]
    assert len(sentences) == 6
    assert [sentence for sentence in sentences if sentence not in output] == []


def told(app, **question):
    return [text for text, _ in concluded(app, **question)]


def test_a_link_that_has_ended_early_is_not_one_to_look_for(app):
    app.account()
    app.post("/v1/recovery/email", {"login": EMAIL})
    app.link("lee@example.com")
    app.drain()

    app.me(app.log_in(), "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
    app.link("park@example.com")

    for to in (EMAIL, "lee@example.com"):
        assert told(app, to=to)[0].startswith("The newest link here has been replaced, or has")


def test_a_used_temporary_password_is_not_one_to_look_for(app):
    app.account()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    assert told(app) == ["The newest temporary password by SMS was delivered."]

    app.log_in(app.code())

    assert told(app) == ["The newest temporary password has been used, or has ended."]


def test_a_temporary_password_that_went_to_a_provisional_number_is_one_to_look_for(app):
    app.account()
    proof = app.proof(US_PHONE, purpose="change_phone")
    app.me(app.log_in(), "/phone", proof=proof, password=PASSWORD)
    app.advance(60)

    app.post("/v1/recovery/sms", {"login": "kim", "phone": US_PHONE})

    texts = [text for text, _ in concluded(app, to=US_PHONE)]
    assert texts == ["The newest temporary password by SMS was delivered."]
    found = app.admin("POST", "/lookup", {"login": "kim"})
    assert [recipient["to"] for recipient in found["recipients"]] == [EMAIL, US_PHONE, PHONE]


def test_an_earlier_code_counts_after_a_failed_resend(app):
    sent = app.send()
    app.advance(60)
    app.faults["sms"] = "refuse"
    app.send()
    assert told(app)[1] == "An earlier code still works for about 9 minutes."

    app.check(sent)

    assert told(app) == [
        "The newest code did not get through, but an earlier one was then confirmed."
    ]


def test_another_lanes_exhausted_code_is_not_hidden_by_a_confirmation(app):
    app.guess_wrong(app.send(purpose="pay", bearer=ADMIN_KEY), times=5)
    app.advance(5)

    app.check(app.send())

    assert told(app)[0].endswith("from another request, stopped working after 5 wrong codes.")


def test_a_suspension_shows_by_the_recovery_number_and_not_after_it_has_ended(app):
    path = app.account(status="SUSPENDED")
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    assert told(app)[0].startswith("The account is suspended")

    app.admin("PATCH", path, {"status": "ACTIVE"})

    assert "The account is active, and nothing on record keeps its owner out." in told(
        app, login="kim"
    )


def test_an_account_without_a_password_and_a_lapsed_hold_are_called_that(app):
    app.account(password=None)
    (code,) = app.coupons()
    app.hold(code)
    app.drain()
    app.advance(600)

    assert told(app, login="kim")[0] == "The account has no password."
    assert timeline(app, redeem_code=code)[0] == "The hold lapsed, and its use was given back."


def sign_up(app):
    app.post("/v1/accounts", {"email": EMAIL})
    app.drain()


def test_a_second_sign_up_is_told_of_though_the_first_ones_link_was_confirmed(app):
    sign_up(app)
    app.confirm(app.token(), password=PASSWORD)
    app.advance(86_400)
    sign_up(app)

    text, step = concluded(app, to=EMAIL)[0]
    assert "“You already have an account” in place of a link" in text
    assert (
        step
        == "Have them log in. If they still cannot log in, have them recover the account by e-mail."
    )

    sign_up(app)
    assert {step for _, step in concluded(app, to=EMAIL)[:2]} == {step}

    app.advance(60)
    app.post("/v1/recovery/email", {"login": EMAIL})
    app.confirm(app.token(), password=NEW_PASSWORD)
    assert told(app, to=EMAIL) == ["The newest link was confirmed."]


@pytest.mark.parametrize("later", [0, 86_400])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/recovery/email", {"login": "kim"}),
        ("/v1/recovery/sms", {"login": "kim", "phone": PHONE}),
        ("/v1/accounts", {"email": EMAIL}),
        ("/v1/links/resend", {"email": EMAIL}),
        ("/v1/codes", {"channel": "email", "to": EMAIL, "purpose": "log_in"}),
    ],
)
def test_a_suspended_accounts_owner_is_not_told_to_try_again(app, path, body, later):
    account = app.account()
    app.post(path, body)
    app.drain()
    app.admin("PATCH", account, {"status": "SUSPENDED"})
    app.advance(later)

    found = concluded(app, login="kim")

    steps = [step for text, step in found if not text.startswith("No message")]
    assert len(steps) == 2
    assert [step for step in steps if "reinstate" not in step] == []


def test_a_suspension_does_not_stop_a_code_login_with_its_recovery_number(app):
    app.account(status="SUSPENDED")
    app.send(PHONE, purpose="log_in")

    assert "reinstate" not in concluded(app, to=PHONE)[1][1]


def test_a_suspension_does_not_stop_the_backends_own_links(app):
    app.account(status="SUSPENDED")
    app.link()

    assert concluded(app, to=EMAIL)[1][1].endswith("a new link in 60 seconds.")


def test_a_new_sign_up_link_is_not_advised_once_the_address_has_an_account(app):
    sign_up(app)
    app.account()
    app.advance(86_400)

    ((text, step),) = concluded(app, to=EMAIL)
    assert (text, step[:17]) == ("The newest link has expired.", "Have them log in.")


def test_a_new_reset_link_is_not_advised_once_the_address_has_no_account(app):
    account = app.account()
    app.post("/v1/recovery/email", {"login": EMAIL})
    app.drain()

    app.admin("DELETE", account)

    assert concluded(app, to=EMAIL)[0][1].startswith("No account has this address now.")


def test_a_job_that_waits_its_turn_says_when_it_is_due(app):
    app.account()
    for old, new in [(PASSWORD, NEW_PASSWORD), (NEW_PASSWORD, PASSWORD)] * 3:
        app.me(app.log_in(old), "/password", current_password=old, new_password=new)
        app.drain()
        app.advance(60)

    assert (
        "The queue still has 1 request for it. The next is due in about 54 minutes.",
        "Look again then. A message waits for its turn, or for a spent budget.",
    ) in concluded(app, to=EMAIL)


def test_a_job_that_is_long_overdue_is_not_one_to_wait_for(app):
    app.post("/v1/accounts", {"email": EMAIL})
    app.stack.clock.advance(3 * 3600)

    (found,) = app.admin("POST", "/lookup", {"to": EMAIL, "explain": True})["story"]["conclusions"]

    assert found["text"].endswith("The oldest was due about 3 hours ago.")
    assert "`onetime doctor`" in found["next_step"]


@pytest.mark.parametrize("to", [EMAIL, PHONE])
def test_a_lookup_by_address_shows_a_lockout_under_the_username(app, to):
    app.account()
    for _ in range(6):
        app.log_in("a wrong guess", "kim")

    assert told(app, to=to)[0] == "A login was refused: too many logins had failed."


def test_a_refusal_is_no_conclusion_once_they_have_logged_in(app):
    app.account()
    app.log_in("a wrong guess")
    app.advance(1)

    app.log_in()

    assert told(app, login="kim")[0].startswith("The account is active")


@pytest.mark.parametrize("field", ["to", "login"])
def test_a_sign_up_that_is_not_confirmed_is_not_called_no_account(app, field):
    sign_up(app)
    app.log_in()

    assert told(app, **{field: EMAIL})[0].startswith("They have signed up, but")


@pytest.mark.parametrize(
    ("question", "warns"),
    [
        ({"to": "010-2345-6789"}, True),
        ({"to": "010-2345-6789", "country": "KR"}, False),
        ({"to": "＋82 10 2345 6789"}, False),
    ],
)
def test_a_number_without_a_country_says_how_it_was_read(app, question, warns):
    warning = f"The number has no country code, so it was read as {PHONE}."

    assert (warning in told(app, **question)) is warns


def test_an_account_that_has_only_asked_for_an_address_is_not_taken_for_its_holder(app):
    app.account()
    app.me(app.log_in(), "/email", email="lee@example.com", password=PASSWORD)
    app.advance(1)
    app.log_in("a wrong guess")

    found = story(app, to="lee@example.com")

    texts = [each["text"] for each in (*found["conclusions"], *found["timeline"])]
    assert [text for text in texts if "login" in text or "session" in text] == []


def test_a_refusal_is_no_conclusion_once_they_have_reset_the_password(app):
    app.account()
    app.log_in("a wrong guess")
    app.advance(1)

    app.post("/v1/recovery/email", {"login": EMAIL})
    app.confirm(app.token(), password=NEW_PASSWORD)

    assert told(app, login="kim")[0].startswith("The account is active")
