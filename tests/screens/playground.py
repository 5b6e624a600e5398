"""Using the playground as a person does."""

from playwright.sync_api import expect

from tests.support.app import EMAIL, PASSWORD
from tests.support.browser import heading


def press(page, *names):
    """Press each button, once what the one before it set off has ended."""
    for name in names:
        expect(page.locator("#screen [aria-busy]")).to_have_count(0)
        page.get_by_role("button", name=name, exact=True).first.click()


def type_in(page, label, text):
    expect(page.locator("#screen [aria-busy]")).to_have_count(0)
    page.get_by_label(label, exact=True).fill(text)


def enter_the_code(served, page, to):
    heading(page, "Enter your code")
    type_in(page, "Code", served.code(to))
    press(page, "Verify")


def follow_the_link(page, password=None):
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open this link").first.click()
    press(popup.value, "Continue")
    if password:
        popup.value.get_by_label("New password").fill(password)
        press(popup.value, "Save the password")
    heading(popup.value, "All done")
    popup.value.close()


def log_in(served, page, password=PASSWORD, url=None, login=EMAIL):
    page.goto(f"{url or served.stack.url}/#accounts")
    press(page, "I have an account")
    enter_the_password(page, password, login)
    heading(page, "Your account")


def enter_the_password(page, password=PASSWORD, login=EMAIL):
    heading(page, "Welcome back")
    type_in(page, "E-mail or username", login)
    type_in(page, "Password", password)
    press(page, "Log in")


def phone_screen(page):
    return page.locator("#screen")
