"""Spent budgets, and the surge that raises them."""

from datetime import datetime

import pytest
from playwright.sync_api import expect

from onetime_tools.local.app import served_stack
from tests.console.console import spend_budget
from tests.support.app import EMAIL, NO_ALLOWANCES, PHONE, US_PHONE
from tests.support.invariants import watched

pytestmark = [pytest.mark.slow, pytest.mark.stack(NO_ALLOWANCES, SmsPerHour="10", MailsPerHour="5")]

KOREAN_NUMBERS, US_NUMBERS, MAILBOXES = "+82102{:03}5678", "+12025550{:03}", "kim{}@example.com"


@pytest.fixture
def served(stack_options):
    """On a stopped clock, so that no budget renews in the middle of a test."""
    with served_stack(**stack_options) as stack, watched(stack) as app:
        yield app


def surges(served):
    return [item for item in served.listed("/blocks") if item["kind"] == "surge"]


def test_a_surge_asks_first_and_lets_messages_go_until_it_is_ended(console, served, page):
    spend_budget(served, KOREAN_NUMBERS)
    console.sign_in("launch")
    expect(console.tabs).to_have_text(["Blocks"])
    expect(page.get_by_role("heading", level=2).first).to_have_text("Spent budgets")
    expect(console.region("Spent budgets").get_by_role("listitem")).to_contain_text(
        ["Messages to phonesBudgethourly"]
    )
    page.get_by_label("Multiply by").select_option("5 times")
    page.get_by_label("Duration").select_option("For 2 hours")

    console.button("Start surge…").click()
    expect(console.dialog).to_contain_text("can spend up to 5 times as much as usual")
    console.confirm("Cancel")
    assert surges(served) == []

    console.button("Start surge…").click()
    console.confirm("Start")
    expect(page.get_by_role("status")).to_have_text("Started a surge of 5 times for 2 hours.")
    expect(console.region("Surge")).to_contain_text("5 times the usual budgets")
    console.shows("No budget is spent")
    (surge,) = surges(served)
    since, until = (datetime.fromisoformat(surge[name]) for name in ("since", "until"))
    assert (surge["factor"], (until - since).total_seconds()) == (5, 7200)
    assert served.send().status == 201

    console.button("End surge…").click()
    expect(console.dialog).to_contain_text("an hourly budget may be spent at once")
    console.confirm("End surge")
    console.shows("No surge is running")
    assert served.send(US_PHONE)["reason"] == "budget"


def test_a_budget_spent_during_a_surge_names_a_larger_one_which_replaces_it(console, served, page):
    served.admin("POST", "/surge", {"factor": 2, "seconds": 3600})
    spend_budget(served, US_NUMBERS)
    console.sign_in("launch")
    console.shows("A larger surge raises it now.")
    page.get_by_label("Multiply by").select_option("20 times")

    console.button("Replace surge…").click()
    expect(console.dialog).to_contain_text("It replaces the surge of 2 times")
    console.confirm("Replace")

    console.shows("20 times the usual budgets")
    assert [surge["factor"] for surge in surges(served)] == [20]
    assert served.send(US_PHONE).status == 201


def test_a_key_is_told_whom_to_ask_for_what_its_scope_does_not_allow(console, served, page):
    buttons = page.get_by_role("main").get_by_role("button")
    spend_budget(served, MAILBOXES)
    served.block("US")

    console.sign_in("launch")
    console.shows("To block, unblock or refill, ask someone whose key has the blocks scope.")
    expect(buttons).to_have_text(["Refresh", "Start surge…"])

    console.sign_in("night")
    console.shows("To start one, ask someone whose key has the surge scope.")
    served.admin("POST", "/surge", {"factor": 2, "seconds": 3600})
    console.button("Refresh").click()
    console.shows("To change or end it, ask someone whose key has the surge scope.")
    expect(buttons).to_have_text(["Refresh", "Block…", "Unblock"])


def test_traffic_tells_budgets_and_a_surge_from_blocks_and_allowances(console, served, page):
    def marks(country):
        return page.get_by_role("row", name=country).locator(".badge")

    served.admin("POST", "/surge", {"factor": 2, "seconds": 3600})
    served.send(PHONE)
    served.send(EMAIL)
    spend_budget(served, US_NUMBERS)
    served.drain()

    console.sign_in("desk", "Traffic")

    expect(page.locator(".notice.warning p")).to_have_text(
        "1 budget is spent. A surge multiplies the budgets by 2."
    )
    expect(marks("United States")).to_have_text(["Budget spent"])
    expect(page.locator(".badge, .ran-out")).to_have_count(1)

    spend_budget(served, MAILBOXES)
    console.button("Refresh").click()
    expect(marks("E-mail")).to_have_text(["Budget spent"])
    expect(marks("South Korea")).to_have_count(0)

    spend_budget(served, KOREAN_NUMBERS)
    console.button("Refresh").click()
    expect(marks("South Korea")).to_have_text(["Budget spent"])

    console.button("See blocks").click()
    console.shows("Messages to phones in United States (US)")
    console.shows("Nothing is blocked")
    console.shows("No allowance is empty")
