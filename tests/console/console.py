"""The console as a person uses it."""

from playwright.sync_api import expect

KEYS = {
    "on-call": ["support", "blocks", "surge", "campaigns"],
    "desk": ["support"],
    "night": ["blocks"],
    "launch": ["surge"],
    "marketing": ["campaigns"],
    "shop": ["codes", "redeem"],
    "people": ["support", "accounts"],
}


class Console:
    def __init__(self, served, page):
        self.served, self.page = served, page
        self.base_url = served.stack.url
        self.urls = []
        page.on("request", lambda request: self.urls.append(request.url))
        self.key_field = page.get_by_label("API key")
        self.alert = page.get_by_role("alert")
        self.dialog = page.get_by_role("dialog")
        self.tabs = page.get_by_role("navigation").get_by_role("button")

    def host_at(self, base_url):
        """Answer the browser's requests for another address from the local stack."""

        def answer(route):
            request = route.request
            reply = self.served.request(
                request.method,
                request.url.removeprefix(base_url),
                headers=request.headers,
                data=request.post_data,
            )
            route.fulfill(status=reply.status, headers=reply.headers, body=reply.text)

        self.base_url = base_url
        self.page.route(f"{base_url}/**", answer)

    def visit(self, ending=""):
        self.page.goto(f"{self.base_url}/console{ending}")

    def enter(self, key):
        self.key_field.fill(key)
        self.key_field.press("Enter")

    def sign_in(self, name="on-call", view=None):
        self.visit()
        self.enter(f"otk_{name}")
        expect(self.button("Sign out")).to_be_visible()
        if view:
            self.open(view)

    def open(self, view):
        self.tabs.filter(has_text=view).click()

    def look_up(self, text, kind="Address"):
        self.page.get_by_role("radio", name=kind).check()
        self.page.get_by_role("textbox").fill(text)
        self.button("Look up").click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def confirm(self, verb):
        self.dialog.get_by_role("button", name=verb, exact=True).click()

    def shows(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def hold_back(self, path):
        """Leave the next request for a path unanswered."""
        self.page.route(f"**{path}", lambda route: None, times=1)

    def page_lists_by_one(self):
        def ask_for_one(route):
            url = route.request.url.replace("limit=1000", "")
            route.continue_(url=f"{url}&limit=1")

        self.page.route(lambda url: "/v1/" in url and "?" in url, ask_for_one)


def empty_a_range(app):
    """Send unconfirmed codes to neighbouring numbers until their allowance is empty."""
    for number in range(11):
        last = app.send(f"+82105550{number % 10}{number:03}", ip=f"198.51.100.{number}")
    assert last.outcome == "RATE_LIMITED"
    return last


def spend_budget(app, pattern):
    """Send codes to addresses of a pattern until a budget refuses one."""
    replies = (app.send(pattern.format(number)) for number in range(30))
    refused = next(reply for reply in replies if reply.status != 201)
    assert refused["reason"] == "budget"
