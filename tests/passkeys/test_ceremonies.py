"""What WebAuthn asks of a relying party, through the account's operations."""

import pytest

from onetime.core.clock import MINUTE
from onetime.passkeys.relying_party import CHALLENGE_LIFE
from tests.support.app import at_once, claims_in, outcomes
from tests.support.calls import SPEND_CHALLENGE
from tests.support.faults import after, fault
from tests.support.passkeys import BACKED_UP, ELIGIBLE, PRESENT, SYNCED, VERIFIED, Device

SITE, ANDROID = "https://example.com", "android:apk-key-hash:" + "A" * 43
pytestmark = pytest.mark.stack(PasskeyDomain="example.com", PasskeyOrigins=f"{SITE}, {ANDROID}")

FAULTS = {
    "another origin": ({"origin": "https://example.net"}, "origin_not_listed"),
    "a subdomain": ({"origin": "https://blog.example.com"}, "origin_not_listed"),
    "another port": ({"origin": f"{SITE}:8443"}, "origin_not_listed"),
    "plain HTTP": ({"origin": "http://example.com"}, "origin_not_listed"),
    "another app": ({"origin": ANDROID[:-1] + "B"}, "origin_not_listed"),
    "a frame": ({"crossOrigin": True}, "passkey_invalid"),
    "a frame in our own page": ({"crossOrigin": True, "topOrigin": SITE}, "passkey_invalid"),
    "a top origin alone": ({"topOrigin": "https://example.net"}, "passkey_invalid"),
    "another RP ID": ({"rp_id": "example.net"}, "passkey_invalid"),
    "no user verification": ({"flags": PRESENT}, "passkey_invalid"),
    "no user presence": ({"flags": VERIFIED}, "passkey_invalid"),
    "an impossible backup": ({"flags": PRESENT | VERIFIED | BACKED_UP}, "passkey_invalid"),
    "another ceremony": ({"type": "payment.get"}, "passkey_invalid"),
    "a challenge of its own": ({"challenge": "bm9uY2UuOTk5OTk5OTk5OS54"}, "challenge_ended"),
}


@pytest.fixture
def session(app):
    app.account()
    return app.log_in()


@pytest.fixture
def device(app, session):
    return app.add_passkey(session, Device(SITE))


def refusal(reply):
    return reply.outcome, reply.json.get("reason")


def log_in(app, answer, **options):
    return app.post("/v1/sessions", {"passkey": answer}, **options)


@pytest.mark.parametrize("algorithm", ["EdDSA", "ES256", "RS256"])
def test_each_offered_algorithm_logs_in_with_nothing_typed(app, session, algorithm):
    opened = app.log_in_by_passkey(app.add_passkey(session, Device(SITE, algorithm)))

    assert app.me(opened).json == app.me(session).json
    assert claims_in(opened)["amr"] == ["passkey", "mfa"]
    assert len(opened.table_calls) <= 4


def test_the_options_ask_for_a_discoverable_passkey_that_verifies_its_user(app, session, device):
    options = app.offer_passkey(session)["options"]

    assert options["authenticatorSelection"]["residentKey"] == "required"
    assert options["authenticatorSelection"]["userVerification"] == "required"
    assert [each["alg"] for each in options["pubKeyCredParams"]] == [-8, -7, -257]
    assert options["user"]["id"] == device.user_handle
    assert [each["id"] for each in options["excludeCredentials"]] == [
        app.get("/v1/me/passkeys", bearer=session["token"])["items"][0]["credential_id"]
    ]


def test_asking_for_a_challenge_names_nobody_and_touches_no_table(app, device):
    offer = app.post("/v1/passkeys/options")

    assert offer.table_calls == []
    assert not offer["options"].get("allowCredentials")
    assert offer["options"]["challenge"] != app.post("/v1/passkeys/options")["options"]["challenge"]
    assert device.user_handle.startswith(offer["user_handle_prefix"])


def test_each_fault_is_refused_in_both_ceremonies_and_uses_nothing_up(app, session, device):
    to_make, to_use, new = (
        app.offer_passkey(session),
        app.post("/v1/passkeys/options"),
        Device(SITE),
    )

    for name, (wrong, why) in FAULTS.items():
        made = app.me(session, "/passkeys", credential=new.make(to_make, **wrong))
        used = log_in(app, device.use(to_use, **wrong))
        assert refusal(made) == ("INVALID_REQUEST", why), name
        assert refusal(used) == ("INVALID_CREDENTIALS", why), name

    assert app.me(session, "/passkeys", credential=new.make(to_make)).status == 201
    assert log_in(app, device.use(to_use)).status == 200


def test_honest_differences_between_devices_log_in_and_are_recorded(app, session, device):
    def recorded(**differences):
        assert app.log_in_by_passkey(device, **differences).status == 200
        (item,) = app.get("/v1/me/passkeys", bearer=session["token"])["items"]
        return item["counter"], item["backup_eligible"], item["backed_up"]

    assert recorded(counter=7) == recorded(counter=7) == (7, True, True)
    assert recorded(counter=3, flags=PRESENT | VERIFIED) == (3, False, False)
    assert recorded(flags=PRESENT | VERIFIED | ELIGIBLE) == (0, True, False)
    assert recorded(origin=ANDROID, androidPackageName="com.example") == (0, True, True)
    assert recorded(flags=SYNCED, crossOrigin=False, other_keys="é") == (0, True, True)


@pytest.mark.stack(PasskeyOrigins="")
def test_the_domains_own_origin_is_the_default(app, device):
    assert app.log_in_by_passkey(device).status == 200
    assert app.log_in_by_passkey(device, origin="https://www.example.com").status == 401


def test_an_algorithm_that_was_not_offered_and_an_overlong_id_are_refused(app, session):
    offer = app.offer_passkey(session)

    def add(**kind):
        return app.me(session, "/passkeys", credential=Device(SITE, **kind).make(offer))

    assert refusal(add(algorithm="ES384")) == ("INVALID_REQUEST", "passkey_invalid")
    assert "1023" in add(credential_id=b"x" * 1024)["detail"]
    assert add(credential_id=b"x" * 1023).status == 201


def test_a_forgery_a_wrong_handle_and_an_unknown_passkey_get_one_answer(app, device):
    app.account(username="lee", email="lee@example.com", phone=None)
    other = app.add_passkey(app.log_in(login="lee"), Device(SITE), to="lee@example.com")
    unknown, forged = Device(SITE), device.forged()
    seen = [app.log_in_by_passkey(forged), app.log_in_by_passkey(unknown)]
    for device.user_handle in (other.user_handle, None):
        seen.append(app.log_in_by_passkey(device))

    assert refusal(seen[0]) == ("INVALID_CREDENTIALS", "passkey_unknown")
    assert [reply.everything for reply in seen] == [seen[0].everything] * 4


@pytest.mark.parametrize("in_a_race", [False, True])
def test_a_credential_id_that_is_taken_stays_its_owners(app, session, in_a_race):
    app.account(username="lee", email="lee@example.com", phone=None)
    theirs, device = app.log_in(login="lee"), Device(SITE)
    copied = device.forged().make(app.offer_passkey(theirs, "lee@example.com"))
    made = device.make(app.offer_passkey(session))

    def add_first():
        assert app.me(session, "/passkeys", credential=made).status == 201

    if in_a_race:
        with fault(app, SPEND_CHALLENGE, after(add_first), once=True):
            refused = app.me(theirs, "/passkeys", credential=copied)
    else:
        add_first()
        refused = app.me(theirs, "/passkeys", credential=copied)

    assert refusal(refused) == ("INVALID_REQUEST", "passkey_taken")
    assert app.me(app.log_in_by_passkey(device))["username"] == "kim"


def test_whatever_is_no_answer_at_all_is_refused_with_its_cause(app, session, device):
    good = app.passkey_answer(device)
    cut = [good | {"response": good["response"] | {name: "AAAA"}} for name in good["response"]]

    for answer in ({}, {"response": 5}, good | {"rawId": None}, good | {"response": {}}, *cut):
        assert log_in(app, answer).outcome == "INVALID_CREDENTIALS"
        assert app.me(session, "/passkeys", credential=answer).outcome == "INVALID_REQUEST"
    assert "`passkey`" in log_in(app, "text")["detail"]
    assert log_in(app, good).status == 200


@pytest.mark.parametrize(("seconds", "status"), [(CHALLENGE_LIFE - 1, 200), (10 * MINUTE, 401)])
def test_a_challenge_lasts_ten_minutes(app, device, seconds, status):
    answer = app.passkey_answer(device)
    app.advance(seconds)

    assert log_in(app, answer).status == status


def test_a_challenge_works_once_whichever_passkey_answers_it(app, session, device):
    second, offer = app.add_passkey(session, Device(SITE)), app.post("/v1/passkeys/options")
    answer = device.use(offer)

    with fault(app, SPEND_CHALLENGE, after(lambda: log_in(app, answer)), once=True):
        overtaken = log_in(app, answer)

    for reply in (overtaken, log_in(app, answer), log_in(app, second.use(offer))):
        assert refusal(reply) == ("INVALID_CREDENTIALS", "challenge_ended")


def test_a_retry_gets_the_same_session_until_that_has_moved_on(app, device):
    answer = app.passkey_answer(device)
    first = log_in(app, answer, key="k")
    app.advance(30)

    again = log_in(app, answer, key="k")

    assert (again["refresh_token"], claims_in(again)) == (first["refresh_token"], claims_in(first))
    assert log_in(app, answer, key="another").status == 401
    app.refresh(first)
    assert log_in(app, answer, key="k").status == 401


@pytest.mark.race
def test_fifty_simultaneous_uses_of_one_answer_give_one_session(app, session, device):
    answer = app.passkey_answer(device)

    replies = at_once(50, lambda number: log_in(app, answer, key=f"key {number}"))

    assert outcomes(replies) == {200: 1, "INVALID_CREDENTIALS": 49}
    assert len(app.get("/v1/me/sessions", bearer=session["token"])["items"]) == 2
