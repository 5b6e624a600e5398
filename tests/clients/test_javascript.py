"""What only the JavaScript client has: tabs, stores of two kinds, and its own SHA-256."""

import hashlib
import json
import struct
import subprocess

import pytest

from onetime_tools import project
from tests.clients.test_scenarios import KIM, LEE, SMS, is_open, two_accounts
from tests.screens.client import Client
from tests.support.app import EMAIL, NEW_PASSWORD, PHONE, limits

pytestmark = pytest.mark.slow


def in_node(script, **values):
    """Run the body of an async function beside `createClient`, and return its result."""
    head = f"""
        import {{ createClient }} from "./onetime.js";
        const {{ {", ".join(values)} }} = {json.dumps(values)};
        console.log(JSON.stringify(await (async () => {{ {script} }})()));"""
    command = ["node", "--input-type=module"]
    return json.loads(subprocess.check_output(command, input=head.encode(), cwd=project.CLIENT))


@pytest.fixture
def tabs(network, page, site):
    return [Client(each, site, url=network.url) for each in (page, page.context.new_page())]


def test_a_tab_follows_the_others_logins_and_logouts(app, tabs):
    kim, lee = two_accounts(app)
    one, other = tabs
    other.page.evaluate("seen = []; onetime.watchSession((s) => seen.push(s?.account_id)); null")

    for number, (name, *args) in enumerate([["logIn", KIM], ["logOut"], ["logIn", LEE]], 2):
        getattr(one, name)(*args)
        other.page.wait_for_function(f"seen.length === {number}")

    assert other.page.evaluate("[seen, ends]") == [[None, kim, None, lee], 1]
    assert (other.me()["account_id"], one.page.evaluate("ends")) == (lee, 0)


def test_a_tab_that_still_shows_one_person_cannot_act_for_the_next(app, tabs):
    _, lee = two_accounts(app)
    one, other = tabs
    other.logIn(KIM)
    (code,) = app.coupons()

    one.page.wait_for_function("onetime.session()")
    one.logIn(LEE)
    other.page.wait_for_function("ends === 1")

    refused = [other.redeem({"code": code}), other.accessToken(), other.endOtherSessions()]
    assert [each["code"] for each in refused] == ["UNAUTHORIZED"] * 3
    assert other.page.evaluate("onetime.session()")["account_id"] == other.me()["account_id"] == lee


def test_a_refresh_in_one_tab_is_no_news_to_the_other(app, tabs):
    app.account()
    one, other = tabs
    one.logIn(KIM)
    other.page.wait_for_function("onetime.session()")
    app.advance(3601)

    assert [tab.me()["email"] for tab in tabs] == [EMAIL] * 2
    assert other.page.evaluate("ends") == 0


def test_a_page_has_no_session_from_the_moment_it_logs_out(app, tabs):
    app.account()
    tabs[0].logIn(KIM)

    assert tabs[0].page.evaluate("onetime.logOut(); onetime.session()") is None


def test_a_logout_is_sent_as_soon_as_the_browser_is_online_again(app, network, tabs):
    app.account()
    tab = tabs[0]
    tab.logIn(KIM)
    token = tab.accessToken()
    tab.page.evaluate(
        "const soon = setTimeout; setTimeout = (f, ms) => soon(f, ms < 3e4 ? ms : 9e8); 0"
    )
    tab.page.context.set_offline(True)
    assert tab.logOut() is False

    tab.page.context.set_offline(False)

    tab.page.wait_for_function("!Object.keys(localStorage).some((key) => key.includes('logouts'))")
    assert not is_open(app, token)


@limits(failed_logins_per_login=(2, 2))
def test_the_hosted_page_leaves_a_resets_device_token_for_the_client(served, page):
    served.account()
    served.post("/v1/recovery/email", {"login": EMAIL})
    served.token()
    page.goto(served.messages()[-1]["link"])
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("New password").fill(NEW_PASSWORD)
    page.get_by_role("button", name="Save the password").click()
    page.get_by_role("heading", name="All done").wait_for()
    served.advance(86_400)  # The source's own fresh counter is over.
    for _ in range(2):
        served.log_in("a stranger's guess")

    page.goto(f"{served.stack.url}/_local/config")
    log_in = """async (login) => {
        const { createClient } = await import("/_local/client/onetime.js");
        return createClient({ url: origin }).logIn(login);
    }"""
    stored = f"JSON.parse(localStorage['onetime:devices:{served.stack.url}'])[0].logins"
    assert page.evaluate(stored) == []  # The client of version 0.2.0 cannot log in without it.
    assert "account_id" in page.evaluate(log_in, KIM | {"password": NEW_PASSWORD})
    assert page.evaluate(stored) == []


def test_what_version_0_2_0_stored_still_works(app, network):
    (kim, _), first = two_accounts(app), app.check(app.send())
    session = app.log_in().json
    for _ in range(5):
        app.advance(5)
        app.send()
        app.log_in("a stranger's guess")
    own = {"account_id": kim, "must_change_password": False, "login": EMAIL}
    device = {
        "account": kim,
        "logins": [EMAIL],
        "token": session["device_token"],
        "fromLink": False,
    }
    stored = {
        "session": {**session, **own, "refreshAt": 0, "refreshKey": "1-2-3-4"},
        "devices": [device],
        "recipients": [{"name": PHONE[-7:], "token": first["recipient_token"]}],
    }
    script = """
        const all = new Map();
        const methods = [all.get, all.set, all.delete];
        const [getItem, setItem, removeItem] = methods.map((f) => f.bind(all));
        for (const name in stored) setItem(`onetime:${name}:${url}`, JSON.stringify(stored[name]));
        const storage = { getItem, setItem, removeItem };
        const onetime = createClient({ url, storage });
        const devices = all.get(`onetime:devices:${url}`);
        if (devices.includes("@") || all.get(`onetime:recipients:${url}`).includes('"3456789"')) {
            throw new Error("An address is still stored.");
        }
        const { email } = await onetime.me();
        storage.setItem(`onetime:devices:${url}`, devices);
        return [email, (await onetime.sendCode(sms)).to, (await onetime.logIn(login)).account_id];
    """

    assert in_node(script, stored=stored, url=network.url, sms=SMS, login=KIM) == [
        EMAIL,
        PHONE,
        kim,
    ]


def test_a_locked_keychain_fails_the_call_and_a_full_one_loses_nothing(app, network):
    app.account()
    script = """
        const fail = (why) => Promise.reject(new Error(why));
        let [isLocked, isFull] = [false, false];
        const all = new Map();
        const storage = {
            getItem: async (key) => (isLocked ? fail("Locked") : all.get(key)),
            setItem: async (key, value) => (isFull ? fail("Full") : all.set(key, value)),
            removeItem: async (key) => all.delete(key),
        };
        const onetime = createClient({ url, storage });
        await onetime.logIn(login);
        isLocked = true;
        const locked = await onetime.me().catch((error) => error.code);
        isLocked = false;
        const unlocked = (await onetime.me()).email;
        await onetime.logOut();
        isFull = true;
        await onetime.logIn(login);
        return [locked, unlocked, (await onetime.me()).email];
    """

    assert in_node(script, url=network.url, login=KIM) == ["STORAGE_FAILED", EMAIL, EMAIL]


def test_a_watcher_hears_of_the_session_once_a_locked_store_opens():
    script = """
        let isLocked = true;
        setTimeout = (action) => ((isLocked = false), setImmediate(action).ref().hasRef());
        const getItem = () => (isLocked ? JSON.parse("Locked") : null);
        return new Promise(createClient({ url, storage: { getItem } }).watchSession);
    """

    assert in_node(script, url="http://127.0.0.1:1") is None


@pytest.mark.parametrize("reading", ["", "async"])
def test_a_logout_counts_at_once_however_slowly_the_store_writes(app, network, reading):
    app.account()
    script = f"""
        const all = new Map();
        const slowly = (write) => (...args) => new Promise(setImmediate).then(() => write(...args));
        const onetime = createClient({{ url, storage: {{
            getItem: {reading} (key) => all.get(key),
            setItem: slowly(all.set.bind(all)),
            removeItem: slowly(all.delete.bind(all)),
        }} }});
        await onetime.logIn(login);
        const [leaving, session] = [onetime.logOut(), onetime.session()];
        return [session instanceof Promise, await session, await leaving, !!onetime.session()];
    """

    is_async = bool(reading)
    assert in_node(script, url=network.url, login=KIM) == [is_async, None, True, is_async]


def test_react_native_without_a_store_is_told_at_once():
    script = """
        Object.defineProperty(globalThis, "navigator", { value: { product: "ReactNative" } });
        try { createClient({ url }); } catch (error) { return error.message; }
    """

    assert "Give createClient a `storage`" in in_node(script, url="http://127.0.0.1:1")


def test_its_digest_is_sha_256_at_every_length_of_padding():
    texts = [*("a" * length for length in range(200)), "비밀번호 🔑" * 999]
    script = 'const { digestOf } = await import("./digest.js"); return texts.map(digestOf);'

    halves = (hashlib.sha256(text.encode()).digest()[:16] for text in texts)
    expected = ["-".join(map(str, struct.unpack("=4I", half))) for half in halves]
    assert in_node(script, texts=texts) == expected
