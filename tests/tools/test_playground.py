from playwright.sync_api import expect

from tests.support.app import with_captcha


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_a_phone_number_is_verified_from_the_inbox(served, page):
    page.goto(served.stack.url)
    press(page, "Send code")
    page.get_by_label("Code", exact=True).fill("00000")
    press(page, "Verify")
    expect(page.get_by_role("alert")).to_contain_text("Attempts left: 4")

    press(page, "Fill in this code")
    press(page, "Verify")

    expect(page.get_by_role("heading", name="Verified")).to_be_visible()


@with_captcha
def test_the_fourth_guess_shows_the_captcha(served, page):
    page.goto(served.stack.url)
    press(page, "Send code")
    page.get_by_label("Code", exact=True).fill("00000")
    for left in (4, 3, 2):
        press(page, "Verify")
        expect(page.get_by_role("alert")).to_contain_text(f"Attempts left: {left}")

    press(page, "Fill in this code")
    press(page, "Verify")
    page.frame_locator("iframe").frame_locator("iframe").get_by_label("I am human").click()

    expect(page.get_by_role("heading", name="Verified")).to_be_visible()
