"""The playground's screens for ending sessions and deleting an account."""

import pytest
from playwright.sync_api import expect

from tests.screens.playground import enter_the_code, log_in, phone_screen, press, type_in
from tests.support.app import EMAIL, PASSWORD
from tests.support.browser import heading

pytestmark = pytest.mark.slow


def test_an_owner_ends_sessions_and_deletes_the_account(served, page):
    path = served.account()
    lost, old = (served.log_in(headers={"User-Agent": name}) for name in ("<i>Lost</i>", "Old"))
    log_in(served, page)

    press(page, "Where you are logged in")
    page.get_by_role("group", name="<i>Lost</i>").get_by_role("button").click()
    expect(phone_screen(page).get_by_role("group")).to_have_count(2)
    assert (served.me(lost).status, served.me(old).status) == (401, 200)
    press(page, "Log out everywhere else")
    expect(phone_screen(page).get_by_role("group")).to_have_count(1)
    assert served.me(old).status == 401

    press(page, "Back", "Delete account")
    enter_the_code(served, page, EMAIL)
    press(page, "Delete it for good")
    heading(page, "Your account is deleted")
    assert served.admin("GET", path).status == 404


def test_an_owner_with_no_settled_address_on_show_is_told_what_will_work(served, page):
    served.account(phone=None)
    served.me(served.log_in(), "/email", email="new@example.com", password=PASSWORD)
    served.confirm(served.token("new@example.com"))
    served.drain()
    served.account(username="lee", email=None, phone=None)
    log_in(served, page, login="lee")
    press(page, "Delete account")
    expect(phone_screen(page)).to_contain_text("Add an address first.")
    press(page, "Back", "Log out")
    type_in(page, "E-mail or username", "kim")
    type_in(page, "Password", PASSWORD)

    press(page, "Log in", "Delete account")
    press(page, "Send code")
    enter_the_code(served, page, EMAIL)
    press(page, "Delete it for good")

    heading(page, "Your account is deleted")
