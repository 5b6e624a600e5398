"""An operator stops messages at once, with no deploy."""

import pytest

from onetime.support import blocking
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, PHONE, US_PHONE, with_routes
from tests.support.calls import SAVE_BLOCKS
from tests.support.command import onetime
from tests.support.faults import after, fault

EVERYONE = [
    (PHONE, "sms"),
    ("+821099998888", "voice"),
    (US_PHONE, "sms"),
    (EMAIL, "email"),
    ("lee@mail.example.com", "email"),
    ("lee@notexample.com", "email"),
]


@with_routes
@pytest.mark.parametrize(
    ("typed", "target", "stopped"),
    [
        ("SMS", "sms", [0, 2]),
        ("voice", "voice", [1]),
        ("email", "email", [3, 4, 5]),
        (" kr ", "KR", [0, 1]),
        ("+82 10-23", "+821023", [0]),
        ("＋1 (202)", "+1202", [2]),
        ("@Example.COM", "@example.com", [3, 4]),
        ("@bücher.example.com", "@xn--bcher-kva.example.com", []),
    ],
)
def test_a_block_stops_its_target_and_nothing_else(app, typed, target, stopped):
    made = app.block(typed)

    replies = [app.send(to, channel=channel) for to, channel in EVERYONE]

    assert (made.status, made["target"], made["until"]) == (201, target, None)
    assert [r.outcome for r in replies] == [
        "DESTINATION_NOT_ALLOWED" if n in stopped else 201 for n in range(6)
    ]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("UK", "GB"),
        ("Brazil", "a country"),
        ("example.com", "@example.com"),
        ("5511", "+5511"),
        ("+", "calling code"),
        ("+999", "calling code"),
        ("+82010", "leave out the 0"),
        ("+52155", "leave out the 1"),
        ("@", "mail domain"),
        ("kim@example.com", "a target is"),
        ("", "a target is"),
    ],
)
def test_a_target_that_would_match_nothing_is_refused(app, typed, cause):
    refused = app.block(typed)

    assert (refused.status, cause in refused["detail"]) == (422, True)


def test_it_holds_at_once_for_everyone_and_lifts_by_itself(app):
    token = app.check(app.send())["recipient_token"]
    app.block("KR", seconds=7200)

    for seconds in (0, 7199):
        app.advance(seconds)
        for sender in ({}, {"recipient_token": token}, {"bearer": ADMIN_KEY, "trusted": True}):
            assert app.send(**sender).outcome == "DESTINATION_NOT_ALLOWED"
    app.advance(1)

    assert (app.send().status, app.admin("GET", "/blocks")["items"]) == (201, [])


def test_a_code_that_has_left_can_still_be_repeated_and_checked(app):
    sent = app.send(key="k")
    app.block("sms")

    assert app.send(key="k").json == sent.json
    assert app.check(sent).status == 200


def test_it_stops_queued_messages_which_are_then_reported(app):
    app.account()
    link = app.link()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.block("@example.com"), app.block("+8210")

    assert [event["reason"] for event in app.events("delivery.failed")] == ["blocked"] * 2
    assert app.messages() == []
    assert app.admin("GET", f"/links/{link['link_id']}")["delivery"] == "failed"


def test_requests_for_a_job_are_refused_alike_with_or_without_an_account(app):
    app.account()
    app.block("@example.com"), app.block("KR")

    def asked(email, login):
        return [
            app.post("/v1/accounts", {"email": email}).text,
            app.post("/v1/links/resend", {"email": email}).text,
            app.post("/v1/recovery/sms", {"login": login, "phone": PHONE}).text,
            app.link(email).text,
        ]

    assert asked(EMAIL, "kim") == asked("nobody@example.com", "nobody")
    assert all("DESTINATION_NOT_ALLOWED" in text for text in asked(EMAIL, "kim"))
    assert {
        app.post("/v1/recovery/email", {"login": login}).status for login in ("kim", "nobody")
    } == {202}


@with_routes
def test_other_channels_are_offered_only_where_they_can_be_taken(app):
    app.block("sms")

    assert app.send()["other_channels"] == ["voice", "whatsapp"]
    assert "channel" not in app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE}).text


def test_a_repeat_is_one_block_and_lifting_it_twice_is_harmless(app):
    first, second = app.block("KR", seconds=60), app.block("kr")
    assert first["id"] == second["id"]
    assert app.admin("GET", "/blocks")["items"] == [second.json]

    assert [app.admin("DELETE", f"/blocks/{first['id']}").status for _ in range(2)] == [204, 204]
    assert app.send().status == 201
    assert app.admin("DELETE", "/blocks/KR").outcome == "NOT_FOUND"


def test_two_operators_lose_neither_block(app):
    app.block("voice")

    with fault(app, SAVE_BLOCKS, after(lambda: app.block("US")), once=True):
        app.block("BR")

    assert {entry["target"] for entry in app.admin("GET", "/blocks")["items"]} == {
        "voice",
        "US",
        "BR",
    }


def test_the_list_has_a_limit_which_lapsed_blocks_do_not_use(app, monkeypatch):
    monkeypatch.setattr(blocking, "_MOST_BLOCKS", 2)
    app.block("BR", seconds=5), app.block("US")

    assert app.block("ID").status == 422
    app.advance(5)
    assert app.block("ID").status == 201


@pytest.mark.stack("[allowances]\nrange.start = 1")
@pytest.mark.parametrize("limit", [1, 2, 3])
def test_pages_run_from_blocks_on_to_empty_allowances(app, limit):
    app.block("BR"), app.block("ID")
    for to in ("+821023450000", "+821023450001", "+821099990000", "+821099990001"):
        app.send(to)
    found, cursor = [], ""

    while cursor is not None:
        page = app.admin("GET", f"/blocks?limit={limit}&cursor={cursor}")
        found, cursor = found + page["items"], page["next_cursor"]
        assert len(page["items"]) <= limit

    assert sorted(entry["target"] for entry in found) == ["+82102345", "+82109999", "BR", "ID"]


@pytest.mark.stack("[allowances]\nrange.start = 1")
def test_the_commands_block_list_and_lift(served):
    def run(*arguments):
        return onetime(*arguments, "--url", served.stack.url)

    assert "Nothing is blocked" in run("blocks").output
    assert "US until 20" in run("block", "us", "--for", "1h30m").output
    served.send(), served.send("+821023450000")
    assert served.send(US_PHONE).status == 403
    assert [entry["target"] for entry in run("blocks", "--json").json] == ["US", "+82102345"]

    assert "Lifted" in run("unblock", "US").output
    assert "Refilled" in run("unblock", "+82 10 2345").output
    assert [served.send(to).status for to in (US_PHONE, "+821023450000")] == [201, 201]
    for arguments, cause in [
        (["unblock", "US"], "no block"),
        (["block", "UK"], "GB"),
        (["block", "US", "--for", "2"], "its unit"),
        (["block", "US", "--for", "1.5h"], "its unit"),
    ]:
        result = run(*arguments)
        assert (result.status, cause in result.output) == (1, True)


@with_routes
def test_blocking_one_channel_to_phones_names_those_that_stay_open(served):
    said = [
        onetime("block", channel, "--url", served.stack.url).output.partition("\n")[2]
        for channel in ("email", "sms", "voice", "whatsapp")
    ]

    assert [line.removeprefix("This does not stop ").partition(",")[0] for line in said] == [
        "",
        "voice or whatsapp",
        "whatsapp",
        "",
    ]
