"""Each job of the console, in a real browser."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.console.console import empty_a_range
from tests.support.app import EMAIL, PHONE, US_PHONE
from tests.support.browser import click_again

pytestmark = pytest.mark.slow


def test_an_empty_stack_says_so_in_every_view(console):
    console.sign_in()

    console.look_up(PHONE)
    console.shows("No message to this address")
    console.look_up("kim", "Login")
    console.shows("No account has this login")
    console.look_up("7Q2M9AXK", "Redeem code")
    console.shows("No such code was issued")
    console.look_up("12")
    expect(console.alert).to_contain_text("start a phone number with +")
    console.open("Traffic")
    console.shows("No messages in the last 7 days")
    console.open("Blocks")
    console.shows("Nothing is blocked")
    console.shows("No allowance is empty")
    console.shows("No budget is spent")
    console.shows("No surge is running")
    console.open("Campaigns")
    console.shows("There are no campaigns")


def test_an_address_has_a_timeline_in_the_viewers_zone_and_a_next_step(console, served, page):
    served.guess_wrong(served.send(), times=2)
    served.block("KR")
    served.block("voice")  # It has no route, so its block stops nothing.
    sent_at = served.admin("POST", "/lookup", {"to": PHONE})["recipients"][0]["sends"][0]["at"]
    in_seoul = datetime.fromisoformat(sent_at).astimezone(ZoneInfo("Asia/Seoul"))
    zone = {"timezoneId": "Asia/Seoul"}
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", zone)
    console.sign_in("desk")

    console.look_up("010-2345-6789")

    expect(console.region("Timeline").get_by_role("listitem")).to_contain_text(
        ["The last of 2 wrong codes was entered.", f"{in_seoul:%H:%M:%S}A code by SMS was"]
    )
    expect(console.region("Timeline")).to_contain_text("Asia/Seoul")
    expect(console.region("Conclusions")).to_contain_text("3 attempts left")
    expect(console.region("Conclusions").get_by_text("are blocked")).to_have_text(
        ["Messages to numbers in KR are blocked. The block has no end."]
    )
    expect(console.region("Conclusions")).to_contain_text(
        "Next: Ask someone whose key has the blocks scope to lift the block"
    )
    assert [url for url in [*console.urls, page.url] if "/console" in url or "?" in url] == [
        f"{console.base_url}/console"
    ] * 2
    console.button("See blocks").click()
    expect(console.region("Blocks in force")).to_contain_text("South Korea (KR)")


@pytest.mark.stack("[brands.partner]")
def test_a_login_and_a_redeem_code_are_looked_up(console, served):
    served.account(brand="partner")
    served.log_in("a wrong guess")
    (code,) = served.coupons()
    served.redeem(code, "user-7", order_id="order-1042")
    console.sign_in("desk")

    console.look_up("KIM", "Login")
    expect(console.region("Conclusions")).to_contain_text("the password was wrong")
    expect(console.region("Account")).to_contain_text(EMAIL)
    expect(console.region("Account")).to_contain_text("partner")

    console.look_up(code.lower(), "Redeem code")
    expect(console.region("Conclusions")).to_contain_text("This code has no use left.")
    expect(console.region("Timeline")).to_contain_text(re.compile("redeemed.*user-7.*order-1042"))


@pytest.mark.stack(SmsDeliveryLogs="off")
def test_traffic_is_charted_by_day_and_country_with_what_is_stopped_marked(console, served, page):
    served.check(served.send(US_PHONE))
    served.send(EMAIL)
    empty_a_range(served)
    served.drain()
    console.page_lists_by_one()

    console.sign_in("desk", "Traffic")

    expect(console.region("By country").locator("tbody tr")).to_have_count(3)
    korea = page.get_by_role("row", name="South Korea")
    expect(korea).to_contain_text("Allowance empty in 1 range")
    expect(korea.get_by_role("cell")).to_have_text(["10", "0", "0%", "Unknown", "1"])
    expect(page.get_by_role("row", name="E-mail").get_by_role("cell").nth(3)).to_have_text("0")
    chart = page.get_by_role("img", name="Sent and confirmed by UTC day")
    sent, confirmed = (chart.locator(f"rect.{bar}").last for bar in ("sent", "confirmed"))
    assert round(sent.bounding_box()["height"] / confirmed.bounding_box()["height"]) == 12
    expect(chart.locator(".ran-out")).to_have_count(1)
    page.get_by_text("Show as a table").click()
    days, today = console.region("By day (UTC)").locator("tbody tr"), datetime.now(UTC)
    expect(days.first).to_contain_text(f"{today:%b} {today.day}Allowance ran out121")

    page.get_by_label("Period").select_option("Last 30 days")
    expect(days).to_have_count(30)
    page.get_by_label("Channel").select_option("E-mail")
    expect(console.region("By country").locator("tbody tr")).to_contain_text(["E-mail"])
    page.get_by_label("Country", exact=True).select_option("US")
    console.shows("No such messages in the last 30 days")
    page.get_by_label("Channel").select_option("SMS")
    expect(days.first.get_by_role("cell", include_hidden=True).nth(2)).to_have_text("100%")

    marks = console.region("By country").locator(".badge.bad")
    for country, prefixes, mark in [
        ("KR", ["+821099", "+5511"], "Partly blocked: +821099…"),
        ("KR", ["+821088"], "Partly blocked: 2 prefixes"),
        ("US", ["+1876"], "May be partly blocked: +1876…"),
        ("US", ["+1"], "Blocked"),
    ]:
        for prefix in prefixes:
            served.block(prefix)
        page.get_by_label("Country", exact=True).select_option(country)
        expect(marks).to_have_text([mark])


def test_blocking_asks_first_and_unblocking_lets_messages_go_again(console, served, page):
    console.sign_in("night")
    page.get_by_label("What to block").fill("+82 10")
    page.get_by_label("How long").select_option("For 24 hours")

    console.button("Block…").click()
    expect(console.dialog).to_contain_text("WhatsApp message to numbers that start with +8210")
    console.confirm("Cancel")
    assert served.listed("/blocks") == []

    console.button("Block…").click()
    console.confirm("Block")
    expect(page.get_by_role("status")).to_have_text("Blocked +8210… for 24 hours.")
    (block,) = served.listed("/blocks")
    since, until = (datetime.fromisoformat(block[name]) for name in ("since", "until"))
    assert (until - since).total_seconds() == 86400
    assert served.send().outcome == "DESTINATION_NOT_ALLOWED"

    console.button("Unblock +8210…").click()
    console.confirm("Unblock")
    console.shows("Nothing is blocked")
    assert served.send().status == 201


def test_a_target_that_would_match_nothing_is_refused_with_the_cause(console, served, page):
    console.sign_in("night")

    page.get_by_label("What to block").fill("Brazil")
    console.button("Block…").click()
    expect(console.alert).to_contain_text("That cannot be blocked. Enter a country")

    page.get_by_label("What to block").fill("zz")
    console.button("Block…").click()
    console.confirm("Block")
    expect(console.alert).to_have_text(
        "That cannot be blocked: no country has this ISO code (the United Kingdom's is GB). "
        "Nothing was changed."
    )
    expect(console.dialog.get_by_role("button")).to_have_text(["Close"])


def test_an_empty_allowance_is_refilled_under_that_name(console, served):
    empty_a_range(served)
    console.sign_in("night")

    console.button("Refill +82105550… for public requests").click()
    expect(console.dialog).to_contain_text("In an attack, leave it empty.")
    console.confirm("Refill")

    console.shows("No allowance is empty")
    assert served.send("+821055509999").status == 201


def test_campaigns_show_their_totals_and_one_is_paused_and_resumed(console, served):
    first, second, third = served.coupons(3)
    served.redeem(first)
    served.hold(second, "user-2")
    served.campaign("winter", starts_at="2098-01-01T00:00:00Z")
    served.drain()
    console.page_lists_by_one()
    console.sign_in("marketing")

    expect(console.region("spring")).to_contain_text("Issued3Redeemed1Held1Released0")
    expect(console.region("winter")).to_contain_text("Scheduled")

    console.button("Pause spring").click()
    console.confirm("Pause")
    expect(console.region("spring")).to_contain_text("Paused")
    assert served.preview(third, explain=True)["reason"] == "paused"

    console.button("Resume spring").click()
    console.confirm("Resume")
    expect(console.region("spring")).to_contain_text("Running")
    assert served.preview(third).status == 200


def test_a_lookup_shows_facts_that_are_filed_elsewhere_and_advice_that_fits(console, served):
    served.account()
    _, backup_codes = served.add_authenticator(served.log_in())
    for _ in range(2):
        served.log_in(login="kim", code=backup_codes[0])
    served.post("/v1/accounts", {"email": "lee@example.com"})
    served.send("02-2123-4567")
    served.faults["sms"] = "refuse"
    served.send(US_PHONE)
    served.drain()
    console.sign_in()

    for question, kind, words in [
        (EMAIL, "Address", "They also have 9 unused backup codes"),
        ("lee@example.com", "Login", "They have signed up, but have no account until"),
        ("02-2123-4567", "Address", "the number is a landline"),
        ("02-2123-4567", "Address", "no country code, so it was read as +82221234567"),
        (US_PHONE, "Address", "was not sent: the provider did not get it through."),
    ]:
        console.look_up(question, kind)
        expect(console.region("Conclusions")).to_contain_text(words)
    expect(console.region("Conclusions")).not_to_contain_text("InvalidParameter")
    expect(console.region("Timeline")).to_contain_text("InvalidParameter")


def test_a_channel_is_blocked_by_its_name_and_marked_where_it_stops_messages(console, served):
    served.send()
    served.send(EMAIL)
    served.block("sms")
    served.drain()
    console.sign_in(view="Blocks")

    console.page.get_by_label("What to block").fill("E-mail")
    console.button("Block…").click()
    click_again(console.dialog.get_by_role("button", name="Cancel"))
    console.confirm("Block")
    console.shows("Blocked E-mail")
    console.open("Traffic")

    rows = console.region("By country").get_by_role("row")
    expect(rows.filter(has_text="South Korea").locator(".badge")).to_have_text(["SMS blocked"])
    expect(rows.filter(has_text="any country").locator(".badge")).to_have_text(["E-mail blocked"])


def test_campaigns_go_by_the_stacks_clock_and_not_the_browsers(console, served, page):
    served.campaign()
    served.campaign("later", starts_at="2098-01-01T00:00:00Z")
    page.clock.set_fixed_time("2100-01-01T00:00:00Z")

    console.sign_in(view="Campaigns")

    expect(console.region("spring")).to_contain_text("Running")
    expect(console.region("later")).to_contain_text("Scheduled")
