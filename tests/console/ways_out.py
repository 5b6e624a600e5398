"""A person who is stuck, and the ways out that the lookup's advice can give them."""

from dataclasses import dataclass, field

from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, App

DAY = 86_400
OTHER_EMAIL = "kim@example.org"
CHANNELS = {"SMS": "sms", "phone call": "voice", "e-mail": "email"}
UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY}


@dataclass
class Person:
    """What someone types, and the ways in which they try to get through."""

    app: App
    to: str = PHONE
    login: str | None = None
    password: str = PASSWORD
    account: str = ""
    request: dict = field(default_factory=dict)
    second_factor: dict = field(default_factory=dict)
    enrolment: object = None
    backup_codes: list = field(default_factory=list)
    wants: str = "verify"
    """The name of the method that they try."""

    def verify(self):
        sent = self.app.send(self.to, **self.request)
        return sent.status == 201 and self.app.check(sent).status == 200

    def confirm_a_link(self):
        return self.ask_and_use("/v1/admin/links", ADMIN_KEY, to=self.to, subject="user-1")

    def sign_up(self):
        self.login = self.to
        return self.ask_and_use("/v1/accounts", email=self.to, bearer=self.request.get("bearer"))

    def log_in(self):
        return self.app.log_in(self.password, self.login, **self.second_factor).status == 200

    def log_in_by_code(self):
        return self.app.log_in_by_code(self.to).status == 200

    def recover_by_email(self):
        return self.ask_and_use("/v1/recovery/email", login=self.login)

    def recover_by_sms(self):
        return self.ask_and_use("/v1/recovery/sms", login=self.login, phone=self.to)

    def use_the_newest_message(self):
        self.app.drain()
        newest = [m for m in self.app.messages() if m["link"] or m["code"]][-1]
        if not newest["link"]:
            return self.app.log_in(newest["code"], self.login).status == 200
        token = newest["link"].partition("#token=")[2]
        if (confirmed := self.app.confirm(token)).outcome != "PASSWORD_REQUIRED":
            return confirmed.status == 200
        self.password = NEW_PASSWORD
        return self.app.confirm(token, password=NEW_PASSWORD).status == 200 and self.log_in()

    def ask_and_use(self, path, bearer=None, **body):
        self.app.drain()
        before = len(self.app.messages())
        self.app.post(path, body, bearer=bearer)
        self.app.drain()
        return len(self.app.messages()) > before and self.use_the_newest_message()

    def has_an_account(self, **changes):
        self.account, self.login, self.wants = self.app.account(**changes), "kim", "log_in"

    def has_an_app(self):
        self.has_an_account()
        self.enrolment, self.backup_codes = self.app.add_authenticator(self.app.log_in())

    def is_stuck(self):
        assert not getattr(self, self.wants)()
        self.app.drain()

    def advice(self, cause):
        question = {"login": self.login} if self.login else {"to": self.to}
        story = self.app.admin("POST", "/lookup", question | {"explain": True})["story"]
        found = [c["next_step"] for c in story["conclusions"] if cause in c["text"]]
        assert found, story["conclusions"]
        return found[0]


# The ways out. Each has the sentence that gives it, and what following that sentence does.

WAYS = {}
REMARKS = (
    r"It is listed once it has refused a code|They need no such link"
    r"|Then they can recover it|Its link confirms the address|An SMS needs the account's number"
    r"|The account's address may be wrong|A login by code needs no password.*"
    r"|Have them (check|keep|look) .*|If it repeats, .*|If the app shows none.*"
    r"|Whoever runs the stack can add the country.*|They can also opt in again.*"
)
WAIT = r"(?: in (?:about )?(?P<count>\d+) (?P<unit>second|minute|hour|day)s?)?"


def way(sentence):
    def register(follow):
        WAYS[follow.__name__] = sentence, follow
        return follow

    return register


@way(rf"They can ask for a new (code|link|temporary password){WAIT}")
def ask_again(person, said):
    if said["count"]:
        person.app.advance(int(said["count"]) * UNITS[said["unit"]])


@way(r"Lift the block if it is no longer needed")
def lift(person, said):
    for stop in person.app.listed("/blocks"):
        assert person.app.admin("DELETE", f"/blocks/{stop['id']}").status == 204


@way(r"Refill the allowance if this is no attack")
def refill(person, said):
    person.is_stuck()  # Which lists the allowance.
    lift(person, said)


@way(r"Start a surge if the traffic is honest")
def surge(person, said):
    person.app.admin("POST", "/surge", {"factor": 5, "seconds": 3600})


@way(rf"Have them ask by (?P<channel>SMS|phone call){WAIT}, if your app offers that")
def other_channel(person, said):
    ask_again(person, said)
    person.request["channel"] = CHANNELS[said["channel"]]


@way(r"No other channel .* use another address|Read the address back to them.*")
def other_address(person, said):
    person.to = OTHER_EMAIL


@way(r"Have them ask again from another network, or later")
def other_network(person, said):
    person.request["ip"] = "192.0.2.99"


@way(r"Have them ask again and solve the captcha")
def solve(person, said):
    person.request["captcha_token"] = person.app.solve("send_code")


@way(r"Tell your developers that the app has to ask through the backend")
def through_the_backend(person, said):
    person.request["bearer"] = ADMIN_KEY


@way(r"Have them use the newest message that they were sent")
def use_the_newest(person, said):
    person.wants = "use_the_newest_message"


@way(r"Have them log in")
def log_in(person, said):
    person.wants, person.password = "log_in", PASSWORD


@way(r"(If they still cannot log in, h|H)ave them recover the account by e-mail( or SMS)?")
def by_email(person, said):
    person.wants = "recover_by_email"


@way(r"(If they still cannot log in, h|H)ave them recover the account by (e-mail or )?SMS")
def by_sms(person, said):
    person.wants, person.to = "recover_by_sms", PHONE


@way(r"If they did not move it, have them recover it with the earlier address.*")
def by_the_earlier_address(person, said):
    person.wants, person.login = "recover_by_email", EMAIL


@way(r"It also comes back if your backend secures the account")
def secure(person, said):
    assert person.app.admin("POST", f"{person.account}/secure")["email"] == EMAIL
    by_the_earlier_address(person, said)


@way(r"Have them log in with the new one")
def by_the_new_address(person, said):
    person.wants, person.login = "log_in", OTHER_EMAIL


@way(r"If they still cannot log in, they can recover the account once the block has ended")
def after_the_block(person, said):
    lift(person, said)
    person.wants = "recover_by_sms"


@way(r"(If they still cannot log in, g|G)ive the account an address that messages reach.*")
def new_address(person, said):
    person.app.admin("PATCH", person.account, {"email": OTHER_EMAIL})
    person.wants = "recover_by_email"


@way(r"Reinstate it if .*")
def reinstate(person, said):
    person.app.admin("PATCH", person.account, {"status": "ACTIVE"})


@way(r"Check (the login with them|its spelling.*)|They may have signed up with another address")
def right_login(person, said):
    person.wants, person.login = "log_in", "kim"


@way(rf"Have them enter a new code from the app{WAIT}")
def app_code(person, said):
    ask_again(person, said)
    person.second_factor = {"code": person.app.totp(person.enrolment, steps=1)}


@way(r"They also have \d+ unused backup codes?, and one works at once")
def backup_code(person, said):
    person.second_factor = {"code": person.backup_codes[-1]}


@way(r"Remove the app if they have lost it.*")
def remove_the_app(person, said):
    body = {"account_id": person.account.removeprefix("/accounts/")}
    assert person.app.admin("POST", "/authenticators/remove", body).status == 204
    person.second_factor = {}


@way(r"Have them choose another address")
def choose_another(person, said):
    session = person.app.log_in(login="lee")
    person.app.me(session, "/email", email=OTHER_EMAIL, password=PASSWORD)
    person.wants = "use_the_newest_message"


@way(r"If it is still theirs, check who they are and have your backend set the number again")
def set_the_number(person, said):
    person.app.admin("PATCH", person.account, {"phone": PHONE, "phone_login": True})
