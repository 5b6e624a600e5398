"""The lookup's advice, tested by following it.

Each case gets a person stuck, and names the ways out that the advice must give. Each way is then
taken alone, and the person must get through. A sentence that no way accounts for fails the test.
"""

import re

import pytest

from onetime.core.building import built
from onetime.delivery import feedback
from onetime.delivery.history import Report
from onetime.delivery.refusals import Refusals
from onetime.providers import port, solapi, twilio
from onetime.storage.table import Table
from onetime.support.story import causes
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.switches import OVERLAYS
from tests.console.console import empty_a_range, spend_budget
from tests.console.ways_out import (
    DAY,
    OTHER_EMAIL,
    REMARKS,
    WAYS,
    Person,
    after_the_block,
    app_code,
    ask_again,
    backup_code,
    by_email,
    by_sms,
    by_the_earlier_address,
    by_the_new_address,
    choose_another,
    lift,
    log_in,
    new_address,
    other_address,
    other_channel,
    other_network,
    refill,
    reinstate,
    remove_the_app,
    right_login,
    secure,
    set_the_number,
    solve,
    surge,
    through_the_backend,
    use_the_newest,
)
from tests.support.app import (
    EMAIL,
    PASSWORD,
    PHONE,
    US_PHONE,
    limits,
    routed,
    with_captcha,
    with_code_login,
)

LANDLINE, UNLISTED = "+82221234567", "+5511987654321"
with_calls = pytest.mark.stack((OVERLAYS / "calls.toml").read_text("utf-8"))

CASES, CAUSES_COVERED = [], set()


def case(cause, *ways, marks=()):
    """`cause` is a stored reason, or else some words of the conclusion whose advice is followed."""
    CAUSES_COVERED.add(cause)
    text = causes.OF_ONETIME[cause].text if cause in causes.OF_ONETIME else cause

    def register(get_stuck):
        for taken in ways:
            name = f"{get_stuck.__name__}, {cause[:30]}, {taken.__name__}"
            CASES.append(pytest.param(get_stuck, text, ways, taken, id=name, marks=marks))
        return get_stuck

    return register


def unconfirmed_codes(person, count, pause=5):
    for _ in range(count):
        assert person.app.send(person.to).status == 201
        person.app.advance(pause)


@case("send_pause", ask_again)
def asks_twice(person):
    unconfirmed_codes(person, 1, pause=1)
    person.is_stuck()


@case("send_window", ask_again)
@case("it needed a solved captcha", solve, marks=with_captcha)
def fills_the_window(person):
    unconfirmed_codes(person, 3, pause=16)
    person.is_stuck()


@case("captcha_down", ask_again, marks=with_captcha)
def meets_a_captcha_that_is_down(person):
    unconfirmed_codes(person, 3)
    person.app.faults["captcha"] = "timeout"
    person.request["captcha_token"] = person.app.solve("send_code")
    person.is_stuck()


@case("stopped working after 5 wrong codes", ask_again)
def mistypes(person):
    person.app.guess_wrong(person.app.send(), times=5)


@case("expired without being confirmed", ask_again)
def waits_too_long(person):
    unconfirmed_codes(person, 1, pause=600)


@case("by SMS was delivered", ask_again)
def cannot_find_the_message(person):
    unconfirmed_codes(person, 3)
    person.app.drain()


@case("number_repeats", ask_again, refill)
@case("expired without being confirmed", ask_again)
def has_used_up_the_numbers_allowance(person):
    unconfirmed_codes(person, 7, pause=600)


@case("range_allowance", ask_again, refill)
def has_busy_neighbours(person):
    empty_a_range(person.app)
    person.to = "+821055500010"


@case("country_allowance", ask_again, refill, marks=pytest.mark.stack("allowances.country.start=1"))
@case("sms_budget", ask_again, surge, marks=pytest.mark.stack(SmsPerHour="1"))
@case("sms_per_number_block", ask_again, marks=limits(sms_per_number_block=(1, 1)))
@case("messages_per_source", other_network, marks=limits(messages_per_source=(1, 1)))
@case("source_allowance", other_network, marks=pytest.mark.stack("allowances.source.start=1"))
def comes_after_someone_else(person):
    person.app.send("+821023456700")
    person.is_stuck()


@case("email_budget", ask_again, surge, marks=pytest.mark.stack(MailsPerHour="5"))
def meets_a_spent_mail_budget(person):
    spend_budget(person.app, "user{}@example.com")
    person.to = EMAIL
    person.is_stuck()


@case("requests_per_inbox", ask_again, marks=limits(requests_per_inbox=(1, 1)))
def has_a_busy_inbox(person):
    person.app.send("kim+shop@example.com")
    person.to = EMAIL
    person.is_stuck()


@case("are blocked", lift)
def is_blocked(person):
    person.app.block("KR")
    person.is_stuck()


@case("blocked", ask_again)
def was_blocked(person):
    person.app.block("KR", seconds=60)
    person.is_stuck()
    person.app.advance(60)


@case("destination_not_allowed", other_address, marks=with_calls)
def lives_in_an_unlisted_country(person):
    person.to = UNLISTED
    person.is_stuck()


@case("destination_not_allowed", other_channel)
def asks_on_a_channel_that_is_off(person):
    person.request["channel"] = "voice"
    person.is_stuck()


@case("invalid_phone_landline", other_address)
@case("invalid_phone_landline", other_channel, marks=with_calls)
def has_a_landline(person):
    person.to = LANDLINE
    person.is_stuck()


@case("template_lacks_about", other_channel, marks=routed(whatsapp="meta"))
def pays_by_whatsapp(person):
    person.request = {"channel": "whatsapp", "about": "Pay $5", "bearer": ADMIN_KEY}
    person.is_stuck()


@case("sending_reserved", through_the_backend, marks=pytest.mark.stack(PublicSending="false"))
def signs_up_past_the_backend(person):
    person.to, person.wants = EMAIL, "sign_up"
    person.is_stuck()
    person.login = None


@case("mail_pace", ask_again)
def asks_for_too_many_links(person):
    person.to, person.wants = EMAIL, "confirm_a_link"
    for _ in range(5):
        person.app.link()
        person.app.drain()
        person.app.advance(60)
    person.is_stuck()


@case("by e-mail was delivered", ask_again)
@case("They have signed up", ask_again)
def has_not_opened_the_sign_up_mail(person):
    person.to, person.login, person.wants = EMAIL, EMAIL, "sign_up"
    person.app.post("/v1/accounts", {"email": EMAIL})
    person.app.drain()


@case("The newest link has expired", ask_again)
def opens_the_sign_up_mail_too_late(person):
    has_not_opened_the_sign_up_mail(person)
    person.app.advance(DAY)


@case("inbox_has_the_link", use_the_newest)
def signs_up_twice(person):
    has_not_opened_the_sign_up_mail(person)
    person.is_stuck()


@case("inbox_has_the_notice", log_in, by_email, by_sms)
@case("in place of a link", log_in, by_email, by_sms)
def signs_up_with_an_account(person):
    person.has_an_account()
    for _ in range(2):
        person.app.post("/v1/accounts", {"email": EMAIL})
        person.app.drain()


@case("not_pending", log_in, by_email, by_sms)
def asks_for_a_needless_link(person):
    person.has_an_account()
    person.app.post("/v1/links/resend", {"email": EMAIL})
    person.app.drain()


@case("login_taken", choose_another)
def wants_anothers_address(person):
    person.app.account()
    person.app.account(username="lee", email="lee@example.com", phone=None)
    person.app.me(person.app.log_in(login="lee"), "/email", email=EMAIL, password=PASSWORD)
    person.app.drain()
    person.to = EMAIL


def forgets(person, times=1, **account):
    person.has_an_account(**account)
    person.password = "a wrong guess"
    for _ in range(times):
        person.is_stuck()


@case("wrong_password", by_email, by_sms)
@case("wrong_password", by_email, marks=pytest.mark.stack("recovery.sms = false"))
def forgets_the_password(person):
    forgets(person)


@case("failed_logins_per_login_and_source", by_email, by_sms)
@case("failed_logins_per_login", by_email, by_sms, marks=limits(failed_logins_per_login=(2, 2)))
@case("failed_logins_per_source", by_email, by_sms, marks=limits(failed_logins_per_source=(2, 2)))
def is_locked_out(person):
    forgets(person, times=6)


@case("failed_logins_per_device", by_email, by_sms)
def is_locked_out_on_their_device(person):
    person.has_an_account()
    token = person.app.log_in()["device_token"]
    for _ in range(6):
        person.app.log_in("a wrong guess", "kim", device_token=token)


@case("wrong_password", new_address)
def forgets_it_with_a_number_in_an_unlisted_country(person):
    forgets(person, email=None, phone=UNLISTED)


@case("wrong_password", by_email)
def forgets_it_while_sms_is_blocked(person):
    person.app.block("sms")
    forgets(person)


@case("destination_not_allowed", by_email)
def recovers_by_a_number_in_an_unlisted_country(person):
    person.has_an_account(phone=UNLISTED)
    person.to, person.wants = UNLISTED, "recover_by_sms"
    person.is_stuck()


def resets_at_a_dead_inbox(person, **account):
    person.has_an_account(**account)
    person.app.faults["email"], person.wants = "drop", "recover_by_email"
    person.is_stuck()
    person.app.faults["email"] = "ok"


@case("bounced for good", by_sms)
def has_a_reset_bounce(person):
    resets_at_a_dead_inbox(person)


@case("bounced for good", new_address)
def has_a_reset_bounce_and_no_phone(person):
    resets_at_a_dead_inbox(person, phone=None)


@case("wrong_phone", by_email, by_sms)
def gives_another_number(person):
    person.has_an_account()
    person.to, person.wants = US_PHONE, "recover_by_sms"
    person.is_stuck()


@case("no_phone", by_email)
def recovers_by_sms_without_a_phone(person):
    person.has_an_account(phone=None)
    person.wants = "recover_by_sms"
    person.is_stuck()


@case("no_email", by_sms)
def recovers_by_email_without_an_inbox(person):
    person.has_an_account(email=None)
    person.wants = "recover_by_email"
    person.is_stuck()


def asks_for_temporary_passwords(person, *pauses):
    person.has_an_account()
    person.wants = "recover_by_sms"
    for pause in pauses:
        person.app.advance(pause)
        person.app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        person.app.drain()


@case("phone_has_the_password", use_the_newest)
@case("password by SMS was delivered", ask_again)
def recovers_twice(person):
    asks_for_temporary_passwords(person, 0, 1)


@case("password_still_works", use_the_newest, ask_again)
def recovers_again_and_again(person):
    asks_for_temporary_passwords(person, 0, 60, 60, 60)


@case("The temporary password has expired", log_in, by_email, by_sms)
def uses_a_temporary_password_too_late(person):
    asks_for_temporary_passwords(person, 0)
    person.app.advance(DAY)


@case("The account has no password", by_email, by_sms)
def has_no_password(person):
    person.has_an_account(password=None)


@case("until its e-mail address is confirmed", by_email)
def was_invited(person):
    person.has_an_account(email_verified=False)
    person.app.drain()
    person.app.advance(DAY)


@case("The account is suspended", reinstate)
def is_suspended(person):
    person.has_an_account(status="SUSPENDED")
    person.is_stuck()


@case("No account has this login", right_login)
def mistypes_the_login(person):
    person.has_an_account()
    person.login = "kym"
    person.is_stuck()


@case("no_active_account", right_login)
def logs_in_with_another_address(person):
    person.app.account()
    person.to = OTHER_EMAIL
    person.app.log_in(login=OTHER_EMAIL)


@case("no_account", right_login)
def recovers_with_another_address(person):
    person.app.account()
    person.to = OTHER_EMAIL
    person.app.post("/v1/recovery/email", {"login": OTHER_EMAIL})
    person.app.drain()


@case(
    "sign_up_closed", right_login, marks=[with_code_login, pytest.mark.stack(PublicSignUp="false")]
)
def logs_in_by_a_code_to_another_address(person):
    person.app.account()
    person.to, person.wants = OTHER_EMAIL, "log_in_by_code"
    person.is_stuck()


@case("login_replaced", by_the_earlier_address, by_the_new_address, secure)
def logs_in_with_a_replaced_address(person):
    person.account = person.app.account()
    person.app.me(person.app.log_in(), "/email", email=OTHER_EMAIL, password=PASSWORD)
    person.app.confirm(person.app.token(OTHER_EMAIL))
    person.login, person.wants = EMAIL, "log_in"
    person.is_stuck()


@case("login_replaced", by_the_earlier_address, by_the_new_address, secure, marks=with_code_login)
def logs_in_by_a_code_to_a_replaced_address(person):
    logs_in_with_a_replaced_address(person)
    person.to, person.wants = EMAIL, "log_in_by_code"
    person.is_stuck()


@case("wrong_password", after_the_block)
def forgets_it_while_their_only_address_is_blocked(person):
    person.app.block("sms")
    forgets(person, email=None)


@case("number_moved", set_the_number, marks=with_code_login)
def has_a_number_that_another_account_proved(person):
    app = person.app
    person.account = app.account(username=None, email=None, phone_login=True)
    app.advance(184 * DAY)
    app.account(username="lee", email="lee@example.com", phone=None)
    proof = app.fresh_proof(PHONE, "change_phone")
    app.me(app.log_in(login="lee"), "/phone", proof=proof, password=PASSWORD)
    person.wants = "log_in_by_code"
    person.is_stuck()


@case("proof:used", ask_again, marks=with_code_login)
def uses_a_proof_twice(person):
    proof, person.wants = person.app.fresh_proof(PHONE), "log_in_by_code"
    assert [person.app.post("/v1/sessions", {"proof": proof}).status for _ in "12"] == [200, 400]


@case("proof:ended", ask_again, marks=with_code_login)
def is_logged_out_everywhere_meanwhile(person):
    account, proof = person.app.account(), person.app.fresh_proof()
    person.app.admin("DELETE", f"{account}/sessions")
    person.app.post("/v1/sessions", {"proof": proof})
    person.to, person.wants = EMAIL, "log_in_by_code"


def enters(person, *codes):
    for code in codes:
        person.app.advance(1)
        person.app.log_in(login="kim", **{"code": code} if code else {})


@case("code_required", app_code, backup_code)
def stops_at_the_second_factor(person):
    person.has_an_app()
    enters(person, None)


@case("wrong_code", app_code, backup_code)
def mistypes_the_apps_code(person):
    person.has_an_app()
    enters(person, "00000")


@case("already_used", app_code, backup_code)
def uses_a_backup_code_twice(person):
    person.has_an_app()
    enters(person, person.backup_codes[0], person.backup_codes[0])


@case("authenticator", app_code, backup_code)
@case("After wrong codes", app_code, backup_code)
def mistypes_the_apps_code_often(person):
    person.has_an_app()
    enters(person, *["00000"] * 6)


@case("authenticator", app_code, remove_the_app)
@case("After wrong codes", app_code, remove_the_app)
def has_no_backup_code_left(person):
    person.has_an_app()
    enters(person, *person.backup_codes, *["00000"] * 6)


def planted(reason):
    """Store a reason that only a race or a day's traffic would, as the code that meets it does."""

    def overtaken(person):
        has_not_opened_the_sign_up_mail(person)
        person.app.advance(60)
        found = person.app.admin("POST", "/lookup", {"to": EMAIL})
        built(Refusals).note("sign_up", [found["correlation_id"]], reason)

    return overtaken


for reason in ("expired", "account_changed", "change_withdrawn", "link_gone", "link_expired"):
    case(reason, ask_again)(planted(reason))
case("link_superseded", use_the_newest)(planted("link_superseded"))
case("reserve_messages_per_address", ask_again)(planted("reserve_messages_per_address"))


def reported(reason):
    def hears_nothing(person):
        person.app.send()
        person.app.drain()
        now, sent = person.app.stack.clock.now(), person.app.sends()[-1]
        report = Report(provider_id=sent["provider_id"], fate="failed", reason=reason, at=now)
        built(Table).put(report.recording("marker", now))
        person.app.advance(5)

    return hears_nothing


@case("has opted out", other_channel, marks=with_calls)
def has_opted_out_in_an_empty_range(person):
    unconfirmed_codes(person, 6, pause=600)
    reported("opted_out")(person)


PROVIDER_WAYS = {"again": ask_again, "other_way": other_channel, "right_address": other_address}
FOR_THE_OPERATOR = set()
for reason, cause in causes.OF_PROVIDERS.items():
    if step := re.search(r"{next\.(\w+)}", cause.step):
        case(cause.text, PROVIDER_WAYS[step[1]], marks=with_calls)(reported(reason))
    else:
        FOR_THE_OPERATOR.add(reason)
case("the provider did not get it through", ask_again)(reported("InvalidParameter"))


@pytest.mark.parametrize(("get_stuck", "cause", "ways", "taken"), CASES)
def test_whoever_follows_the_advice_gets_through(app, get_stuck, cause, ways, taken):
    person = Person(app)
    get_stuck(person)
    sentences = person.advice(cause).removesuffix(".").split(". ")
    known = [REMARKS, *(WAYS[each.__name__][0] for each in ways)]
    assert [s for s in sentences if not any(re.fullmatch(k, s) for k in known)] == []

    said = next(filter(None, (re.fullmatch(WAYS[taken.__name__][0], s) for s in sentences)))
    taken(person, said)

    assert getattr(person, person.wants)()


def test_every_reason_of_our_own_has_a_case():
    # The first is told as the account's suspension, and the second leaves nothing to do.
    assert set(causes.OF_ONETIME) - CAUSES_COVERED == {"not_active", "link_confirmed"}


def test_what_only_the_operator_can_mend_says_so():
    steps = [causes.OF_PROVIDERS[reason].step.lower() for reason in FOR_THE_OPERATOR]

    assert [step for step in steps if "whoever runs the stack" not in step] == []


def test_every_reason_that_a_providers_adapter_names_has_a_sentence():
    tables = (port._AWS_REASONS, twilio._REASONS, solapi._REASONS, feedback._SMS_REASONS)

    assert {reason for table in tables for reason in table.values()} <= set(causes.OF_PROVIDERS)
