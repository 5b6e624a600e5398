"""The JavaScript client's sessions and device tokens."""

import pytest

from tests.screens.client import LOGIN, Client
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, US_PHONE
from tests.support.browser import BLOCKED_STORAGE

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("locale", "allowing"), [("en", "already saved"), ("ko", "이미 저장")])
def test_a_used_link_allows_for_the_password_that_it_has_saved(served, client, locale, allowing):
    served.account()
    client.recoverByEmail(EMAIL)
    reset = {"token": served.token(), "password": NEW_PASSWORD}
    client.confirmLink(reset)
    client.reload(locale=locale)

    assert allowing in client.confirmLink(reset)["message"]
    assert "account_id" in client.logIn(LOGIN | {"password": NEW_PASSWORD})


def test_a_national_number_logs_in_and_recovers_with_its_country(served, client):
    served.account(phone=US_PHONE, phone_login=True)

    assert "account_id" in client.logIn(LOGIN | {"login": US_PHONE[2:], "country": "US"})
    client.recoverByEmail(US_PHONE[2:], "US")
    assert served.confirm(served.token()).outcome == "PASSWORD_REQUIRED"


class TestSessions:
    @pytest.fixture(autouse=True)
    def _logged_in(self, served, client):
        self.account = served.account()
        client.logIn(LOGIN)

    def test_a_token_for_the_backend_is_refreshed_before_it_expires(self, served, client):
        first = client.accessToken()
        assert client.accessToken() == first
        client.page.clock.install()
        client.page.clock.fast_forward(3_550_000)
        served.advance(3550)

        assert client.accessToken() not in (first, None)

    def test_an_ended_session_is_forgotten_and_announced_once(self, served, client):
        served.admin("PATCH", self.account, {"status": "SUSPENDED"})

        said = {client.me()["message"] for _ in range(2)}

        assert said == {"Your session has ended. Log in again."}
        assert client.page.evaluate("[onetime.session(), ends]") == [None, 1]

    def test_a_reset_ends_the_session_that_the_device_holds(self, served, client):
        client.recoverByEmail(EMAIL)

        client.confirmLink({"token": served.token(), "password": NEW_PASSWORD})

        assert client.page.evaluate("[onetime.session(), ends]") == [None, 1]

    @pytest.mark.parametrize("path", ["/v1/sessions/refresh", "/v1/me/password"])
    def test_logging_out_during_a_request_is_not_undone(self, served, client, path):
        def log_out_meanwhile(route):
            answer = route.fetch()
            client.logOut()
            route.fulfill(response=answer)

        served.advance(3601)
        client.page.route(f"**{path}", log_out_meanwhile)

        change = {"current_password": PASSWORD, "new_password": NEW_PASSWORD}
        assert client.changePassword(change)["code"] == "UNAUTHORIZED"
        assert client.page.evaluate("onetime.session()") is None

    def test_a_temporary_passwords_session_survives_a_call_that_it_is_not_good_for(
        self, served, client
    ):
        client.logOut()
        client.recoverBySms({"login": EMAIL, "phone": PHONE})
        served.drain()
        assert client.logIn(LOGIN | {"password": served.code()})["must_change_password"] is True

        assert client.me()["message"] == "Choose a new password first."
        assert (
            client.changePassword({"new_password": NEW_PASSWORD})["must_change_password"] is False
        )
        assert client.redeem({"code": served.coupons()[0]})["benefit"] == {"credit": 5}


def test_it_works_for_as_long_as_the_page_where_storage_is_blocked(served, page, site):
    served.account()
    page.add_init_script(BLOCKED_STORAGE)
    client = Client(page, site, url=served.stack.url)

    client.logIn(LOGIN)

    assert client.me()["email"] == EMAIL
