from playwright.sync_api import expect

from tests.support.app import NEW_PASSWORD, PASSWORD, with_captcha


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


def follow_the_link(page, password=None):
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open this link").first.click()
    press(popup.value, "Continue")
    if password:
        popup.value.get_by_label("New password").fill(password)
        press(popup.value, "Save the password")
    expect(popup.value.get_by_role("heading", name="All done")).to_be_visible()
    popup.value.close()


def test_a_teams_link_is_confirmed(served, page):
    page.goto(f"{served.stack.url}/#links")
    press(page, "Send link")
    follow_the_link(page)
    press(page, "I have confirmed")

    expect(page.get_by_role("heading", name="The link is confirmed")).to_be_visible()


def test_an_account_is_made_given_a_phone_and_recovered(served, page):
    page.goto(f"{served.stack.url}/#accounts")
    press(page, "Sign up")
    follow_the_link(page, PASSWORD)
    press(page, "Continue")
    page.get_by_label("Password").fill(PASSWORD)
    for button in ("Log in", "Change phone", "Send code"):
        press(page, button)
    page.get_by_label("Password").fill(PASSWORD)
    for button in ("Fill in this code", "Save", "Log out", "Forgot your password?"):
        press(page, button)

    served.advance(5)
    press(page, "Text me a temporary password")
    press(page, "Continue")
    expect(page.get_by_text("Onetime temporary password")).to_be_visible()
    page.get_by_label("Password").fill(served.code())
    press(page, "Log in")
    page.get_by_label("New password").fill(NEW_PASSWORD)
    press(page, "Save")

    expect(page.get_by_role("heading", name="Your account")).to_be_visible()


def test_a_coupon_is_redeemed_once(served, page):
    page.goto(f"{served.stack.url}/#redeem")
    press(page, "Issue me a code")
    expect(page.get_by_label("Coupon code")).not_to_have_value("")
    for button in ("Redeem", "Back", "Redeem"):
        press(page, button)

    expect(page.get_by_role("alert")).to_contain_text("redeemed this code already")
