import pytest

from onetime.core.clock import DAY, HOUR
from onetime_tools.local.feedback import mail_event
from tests.support.app import EMAIL, START, at_once, outcomes
from tests.support.calls import SAVE_LINK
from tests.support.faults import after, fault, lost_answer


def mailed(app, **more):
    created = app.link(**more)
    return created, app.token(more.get("to", EMAIL))


def delivery(app, created):
    return app.admin("GET", f"/links/{created['link_id']}")["delivery"]


def test_a_confirmed_link_is_heard_of_by_event_and_by_polling(app):
    created = app.link(" Kim@Example.com", purpose="billing")
    assert (created.status, app.link_status(created)) == (202, "pending")

    assert app.confirm(app.token()).json == {"status": "VERIFIED"}

    about = {"link_id": created["link_id"], "subject": "user-1", "purpose": "billing"}
    polled = app.admin("GET", f"/links/{created['link_id']}")
    assert polled.json == {**about, "status": "confirmed", "delivery": "delivered", "to": EMAIL}
    (event,) = app.events("link.confirmed")
    assert event.items() >= about.items()


def test_a_token_has_256_bits_and_rides_in_the_fragment(app):
    _, token = mailed(app)

    (mail,) = app.messages()
    assert len(token) == 43
    assert mail["link"] == f"{app.stack.url}/verify-email#token={token}"
    assert f'<a ses:no-track href="{mail["link"]}"' in mail["html"]
    assert "only the newest works" in mail["text"]


@pytest.mark.stack(LinkUrl="https://shop.example/confirm?a=1&b=2")
def test_a_team_can_point_links_at_its_own_page(app):
    _, token = mailed(app, locale="ko")

    (mail,) = app.messages()
    assert mail["link"] == f"https://shop.example/confirm?a=1&b=2#token={token}"
    assert "24시간" in mail["text"]


@pytest.mark.race
def test_twenty_simultaneous_confirmations_give_one_success_and_one_event(app):
    _, token = mailed(app)

    assert outcomes(at_once(20, lambda _: app.confirm(token))) == {200: 1, "LINK_INVALID": 19}
    assert len(app.events()) == 1


def test_a_confirmation_that_is_overtaken_fails(app):
    _, token = mailed(app)

    with fault(app, SAVE_LINK, after(lambda: app.confirm(token)), once=True):
        assert app.confirm(token).outcome == "LINK_INVALID"

    assert len(app.events()) == 1


def test_a_confirmation_whose_answer_is_lost_is_still_a_success(app):
    _, token = mailed(app)

    with fault(app, SAVE_LINK, lost_answer, once=True):
        assert app.confirm(token).status == 200


@pytest.mark.parametrize(("seconds", "status"), [(DAY - 1, "confirmed"), (DAY, "expired")])
def test_a_link_lives_24_hours(app, seconds, status):
    created, token = mailed(app)
    app.advance(seconds)

    assert (app.confirm(token).status == 200) == (status == "confirmed")
    mailed(app)
    assert app.link_status(created) == status


def test_an_expired_link_stays_expired_until_it_is_forgotten(app):
    expired, _ = mailed(app)
    app.advance(DAY)

    for number in range(22):
        _, token = mailed(app, to=f"kim{number}@example.com")
        app.advance(1)
    assert app.link_status(expired) == "expired"
    app.confirm(token)
    assert app.link_status(expired) == "expired"

    app.advance(7 * DAY)
    assert app.admin("GET", f"/links/{expired['link_id']}").outcome == "NOT_FOUND"


def test_a_bounce_names_its_link_and_leaves_the_earlier_one_working(app):
    first, token = mailed(app)
    app.advance(60)
    app.faults["email"] = "drop"

    bounced = app.link()

    (event,) = app.events("delivery.failed")
    assert (event["link_id"], event["subject"]) == (bounced["link_id"], "user-1")
    assert [delivery(app, link) for link in (first, bounced)] == ["delivered", "failed"]
    assert app.confirm(token).status == 200


@pytest.mark.parametrize(("first_to", "status"), [(EMAIL, 200), ("mistyped@example.com", 400)])
def test_a_transient_bounce_revives_no_link_at_another_address(app, first_to, status):
    _, token = mailed(app, to=first_to)
    app.advance(60)
    mailed(app)
    sent = app.admin("POST", "/lookup", {"to": EMAIL})["recipients"][0]["sends"][-1]
    event = mail_event(sent["provider_id"], EMAIL, START + 60, "Bounce")
    event["detail"]["bounce"]["bounceType"] = "Transient"

    app.stack.invoke("record_mail_feedback", event)

    assert app.confirm(token).status == status


@pytest.mark.parametrize(
    ("provider", "wait"),
    [
        ("refuse", 0),
        ("drop", 0),
        pytest.param("ok", 0, marks=pytest.mark.stack("[links]\ngrace = 120"), id="grace"),
        pytest.param("ok", 0, marks=pytest.mark.stack(MailsPerHour="2"), id="budget"),
        pytest.param("ok", DAY - 1, marks=pytest.mark.stack(MailsPerHour="2"), id="late"),
    ],
)
def test_a_corrected_address_ends_the_earlier_link_whatever_becomes_of_its_mail(
    app, provider, wait
):
    first, token = mailed(app, to="mistyped@example.com")
    app.link("lee@example.com", "user-2")
    app.drain()
    app.faults["email"] = provider

    assert app.link().status == 202

    assert app.link_status(first) == "superseded"
    app.advance(wait)
    app.drain()
    assert (app.confirm(token).outcome, app.link_status(first)) == ("LINK_INVALID", "superseded")


def test_a_correction_stops_the_mistyped_mail_that_has_not_left(app):
    app.link("mistyped@example.com")
    app.link()

    assert app.confirm(app.token()).status == 200
    assert app.messages("mistyped@example.com") == []


def test_a_correction_can_be_taken_back_with_a_new_link(app):
    _, old = mailed(app)
    mailed(app, to="mistyped@example.com")
    app.advance(60)

    _, new = mailed(app)

    assert [app.confirm(token).status for token in (old, new)] == [400, 200]


def test_a_links_delivery_can_be_followed(app):
    created = app.link()
    assert delivery(app, created) == "queued"
    app.run_another_worker()
    assert delivery(app, created) == "accepted"
    app.drain()
    assert delivery(app, created) == "delivered"

    app.faults["email"] = "refuse"
    refused = app.link("kim@example.org")
    app.drain()
    assert delivery(app, refused) == "failed"


def test_a_confirmation_can_be_retried_under_the_same_key(app):
    _, token = mailed(app)

    replies = [app.confirm(token, key=key).outcome for key in ("k", "k", "other", None)]

    assert (replies, len(app.events())) == ([200, 200, "LINK_INVALID", "LINK_INVALID"], 1)


def test_only_the_newest_link_works_even_at_another_address(app):
    first, old = mailed(app)
    _, new = mailed(app, to="kim@example.org")

    assert (app.link_status(first), app.confirm(old).outcome) == ("superseded", "LINK_INVALID")
    assert app.confirm(new).status == 200


def test_other_subjects_and_purposes_have_their_own_links(app):
    tokens = []
    for more in ({}, {"subject": "user-2"}, {"purpose": "billing"}):
        tokens.append(mailed(app, **more)[1])
        app.advance(60)

    assert outcomes(map(app.confirm, tokens)) == {200: 3}


@pytest.mark.stack("[links]\ngrace = 120")
@pytest.mark.parametrize(
    ("seconds", "order", "statuses"),
    [(119, (0, 1), [200, 400]), (119, (1, 0), [200, 400]), (120, (0, 1), [400, 200])],
)
def test_within_a_grace_period_the_first_success_closes_the_other(app, seconds, order, statuses):
    tokens = [mailed(app)[1]]
    app.advance(60)
    tokens.append(mailed(app)[1])
    app.advance(seconds)

    assert [app.confirm(tokens[which]).status for which in order] == statuses


def test_a_refused_mail_leaves_the_earlier_link_and_costs_no_wait(app):
    _, token = mailed(app)
    app.advance(60)
    app.faults["email"] = "refuse"

    refused = app.link()

    (event,) = app.events("delivery.failed")
    assert (event["link_id"], event["subject"]) == (refused["link_id"], "user-1")
    assert app.link_status(refused) == "expired"
    assert app.link().status == 202
    assert app.confirm(token).status == 200


def test_an_address_gets_one_link_a_minute_and_five_an_hour(app):
    app.link()
    app.advance(59)
    refused = app.link(subject="user-2")
    assert (refused.outcome, refused["retry_after"]) == ("SEND_LIMIT_EXCEEDED", 1)

    for seconds in (1, 60, 60, 60):
        app.advance(seconds)
        assert app.link().status == 202
    app.advance(60)
    assert app.link()["retry_after"] == HOUR - 300
    app.advance(HOUR - 300)
    assert app.link().status == 202


@pytest.mark.race
def test_of_twenty_simultaneous_requests_one_link_is_mailed(app):
    replies = at_once(20, lambda number: app.link(subject=f"user-{number}"))
    app.drain()

    assert outcomes(replies) == {202: 1, "SEND_LIMIT_EXCEEDED": 19}
    assert len(app.messages()) == 1


@pytest.mark.race
def test_a_repeat_under_the_same_key_is_the_same_link(app):
    twins = at_once(5, lambda _: app.link(key="k"))
    app.advance(HOUR)

    assert len({reply.text for reply in [*twins, app.link(key="k")]}) == 1
    assert app.link(key="k", subject="user-2").outcome == "IDEMPOTENCY_CONFLICT"
    app.drain()
    assert len(app.messages()) == 1


def test_an_anonymous_failure_has_one_answer_and_the_log_has_the_reason(app):
    _, superseded = mailed(app)
    app.advance(60)
    _, used = mailed(app)
    app.confirm(used)
    _, expired = mailed(app, to="kim@example.org")
    app.advance(DAY)

    replies = [app.confirm(token) for token in ("x", superseded, used, expired)]

    assert len({(reply.status, reply.text) for reply in replies}) == 1
    reasons = [line["reason"] for line in app.logs[-4:]]
    assert reasons == ["unknown_token", "superseded", "confirmed", "expired"]


def test_a_post_from_a_foreign_page_does_not_spend_the_token(app):
    _, token = mailed(app)

    foreign = app.confirm(token, headers={"Origin": "https://evil.example"})

    assert foreign.outcome == "ORIGIN_NOT_ALLOWED"
    assert app.confirm(token).status == 200


def test_an_unknown_link_is_not_found(app):
    assert app.admin("GET", f"/links/{'x' * 3000}").outcome == "NOT_FOUND"


@pytest.mark.stack(AppName="<i>Shop</i>\r\nBcc: x@example.com")
def test_markup_and_line_breaks_stay_text(app):
    subject = '<script>"\r\n:now #pk'
    app.link(subject=subject)
    app.confirm(app.token())
    app.post("/v1/accounts", {"email": EMAIL})

    assert app.events()[0]["subject"] == subject
    mail = app.messages()[-1]
    assert mail["subject"] == "Finish signing up for <i>Shop</i> Bcc: x@example.com"
    assert "<i>" not in mail["html"] + app.get("/verify-email").text
