"""The playground's checkout."""

import pytest
from playwright.sync_api import expect

from tests.screens.playground import phone_screen, press, type_in
from tests.support.browser import alert, heading, lose_answers

pytestmark = pytest.mark.slow


def apply(served, page, code):
    page.goto(f"{served.stack.url}/#redeem")
    type_in(page, "Coupon code", code)
    press(page, "Apply")
    heading(page, "Coupon applied")


def test_a_coupon_is_held_given_back_granted_once_and_refunded(served, page):
    page.goto(f"{served.stack.url}/#redeem")
    press(page, "Receive webhooks here", "Issue me a code")
    expect(page.get_by_label("Coupon code")).not_to_have_value("")
    expect(page.get_by_text("There is no WebhookUrl")).to_be_hidden()
    heading(page, "Your cart")
    press(page, "Apply", "Go to payment")
    heading(page, "Payment")
    assert served.checkout_totals("playground")["held"] == 1

    press(page, "Have the card declined", "Apply", "Go to payment", "Pay")
    expect(page.locator("#events")).to_contain_text("redemption.grantedpublished to EventBridge")
    expect(page.locator("#events")).to_contain_text("redemption.grantedwebhook, signed and taken")
    heading(page, "Thank you")
    expect(phone_screen(page)).to_contain_text("Total$68.00")
    press(page, "Refund the order", "Apply", "Go to payment", "Pay", "Shop again", "Apply")

    alert(page, "You have already used this code.")
    expect(page.locator("#events")).to_contain_text("redemption.released")


@pytest.mark.parametrize(
    ("benefit", "bill"),
    [
        ({"percent_off": 40}, "40% off−$32.00Total$48.00"),
        ({"gift": "<b>socks</b>"}, 'Coupon’s benefit{"gift":"<b>socks</b>"}Total$80.00'),
    ],
)
def test_the_bill_shows_the_coupons_own_benefit(served, page, benefit, bill):
    apply(served, page, served.coupons(benefit=benefit)[0])

    expect(phone_screen(page)).to_contain_text(bill)


def test_a_lapsed_hold_leads_back_and_another_checkouts_hold_can_be_cancelled(served, page):
    (code,) = served.coupons()
    apply(served, page, code)
    press(page, "Go to payment")
    heading(page, "Payment")
    press(page, "+10 min")
    alert(page, "The coupon is no longer held for you.")

    served.drain()
    served.hold(code, "user-1042")
    press(page, "Apply")
    alert(page, "This code is in another checkout of yours.")
    press(page, "Cancel the other checkout", "Apply")

    heading(page, "Coupon applied")


def test_a_payment_whose_answer_was_lost_is_not_told_as_lapsed(served, page):
    apply(served, page, served.coupons()[0])
    lose_answers(page, "/commit", times=2)
    press(page, "Go to payment", "Pay")
    alert(page, "No answer came.")

    served.advance(600)
    page.reload()

    heading(page, "Thank you")


def test_another_checkout_that_was_paid_meanwhile_is_not_cancelled(served, page):
    (code,) = served.coupons()
    apply(served, page, code)
    other = served.hold(code, "user-1042")
    press(page, "Go to payment")
    alert(page, "This code is in another checkout of yours.")
    served.commit(other)

    press(page, "Cancel the other checkout")

    alert(page, "You have already used this code.")
    assert served.checkout_totals() == {"held": 0, "redeemed": 1, "released": 0}


def test_a_hold_whose_answer_was_lost_and_that_was_cancelled_is_taken_anew(served, page):
    apply(served, page, served.coupons()[0])
    lose_answers(page, "/v1/redemptions", times=2)
    press(page, "Go to payment")
    alert(page, "No answer came.")

    press(page, "Back", "Apply", "Cancel the other checkout", "Apply", "Go to payment")

    expect(phone_screen(page)).to_contain_text("The coupon is held for you for 5:00.")
    press(page, "Pay")
    heading(page, "Thank you")
