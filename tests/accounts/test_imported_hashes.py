"""Accounts that come with another system's password hash."""

import json
from types import SimpleNamespace

import argon2
import bcrypt
import pytest
from django.contrib.auth import hashers
from passlib.hash import pbkdf2_sha256, pbkdf2_sha512, phpass

from onetime.accounts.credentials import passwords
from tests.accounts.hashes import (
    BARE_DIGESTS,
    FIREBASE_SIGNER_KEY,
    by_firebase,
    by_new_wordpress,
)
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD
from tests.support.calls import SWAP_HASH
from tests.support.command import onetime
from tests.support.faults import after, fault, outage

pytestmark = [
    pytest.mark.stack("[accounts]\nfailed_login_ms = 5000"),
    pytest.mark.usefixtures("full_cost_hashing"),
]
OLD_PASSWORD = "hunter2é"


def by_bcrypt(password=OLD_PASSWORD, **options):
    return bcrypt.hashpw(password.encode()[:72], bcrypt.gensalt(4, **options)).decode()


def by_argon2(**options):
    return argon2.PasswordHasher(1, 1024, 2, **options).hash(OLD_PASSWORD)


def by_django(name, **costs):
    hasher = getattr(hashers, f"{name}PasswordHasher")()
    vars(hasher).update(costs)
    return hasher.encode(OLD_PASSWORD, hasher.salt())


MAKERS = {
    "bcrypt": by_bcrypt,
    "bcrypt 2a": lambda: by_bcrypt(prefix=b"2a"),
    "PHP's bcrypt": lambda: by_bcrypt().replace("$2b$", "$2y$"),
    "argon2id": by_argon2,
    "argon2i": lambda: by_argon2(type=argon2.Type.I, hash_len=16),
    "Django's PBKDF2": lambda: by_django("PBKDF2", iterations=1000),
    "Django's PBKDF2 with SHA-1": lambda: by_django("PBKDF2SHA1", iterations=1000),
    "Django's Argon2": lambda: by_django("Argon2", memory_cost=1024),
    "Django's bcrypt": lambda: by_django("BCrypt", rounds=4),
    "Django's bcrypt with SHA-256": lambda: by_django("BCryptSHA256", rounds=4),
    "WordPress's phpass": lambda: phpass.using(rounds=8).hash(OLD_PASSWORD),
    "WordPress's bcrypt": lambda: by_new_wordpress(OLD_PASSWORD),
    "PBKDF2 with SHA-256": lambda: pbkdf2_sha256.using(rounds=1000).hash(OLD_PASSWORD),
    "PBKDF2 with SHA-512": lambda: pbkdf2_sha512.using(rounds=1000).hash(OLD_PASSWORD),
    "Firebase's scrypt": lambda: (
        f"$fbscrypt$v=1,n=14,r=8,p=1,ss=Bw==,sk={FIREBASE_SIGNER_KEY}$"
        + "$".join(by_firebase(OLD_PASSWORD))
    ),
}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Let a comparison take a second, or three for a foreign hash, and only note each wait."""
    waited, elapsed, compare = [], [0], passwords.Passwords._is_hash_of

    def compare_slowly(self, password, password_hash):
        elapsed[0] += 3 if passwords.is_imported(password_hash) else 1
        return compare(self, password, password_hash)

    def sleep(seconds):
        waited.append(seconds)
        elapsed[0] += seconds

    monkeypatch.setattr(passwords.Passwords, "_is_hash_of", compare_slowly)
    monkeypatch.setattr(
        passwords, "time", SimpleNamespace(monotonic=lambda: elapsed[0], sleep=sleep)
    )
    return waited


def create(app, password_hash, **more):
    body = {"email": EMAIL, "email_verified": True, "password_hash": password_hash, **more}
    return app.admin("POST", "/accounts", body)


def stored_hash(app):
    return next(item["password_hash"] for item in app.stack.items() if "password_hash" in item)


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_hash_is_kept_encrypted_logs_in_and_is_then_ours(app, make):
    foreign = make()
    assert create(app, foreign).status == 201
    assert foreign[-20:] not in json.dumps([app.stack.items(), app.logs])

    assert [app.log_in(typed).status for typed in ("hunter2", foreign)] == [401, 401]
    session = app.log_in(OLD_PASSWORD)

    assert stored_hash(app).startswith("$argon2id$v=19$m=19456,t=2,p=1$")
    assert [app.log_in(typed).status for typed in (OLD_PASSWORD, "hunter2")] == [200, 401]
    assert app.me(session).status == 200
    assert (app.event_types(), app.messages()) == ({"account.created"}, [])


@pytest.mark.parametrize(
    ("hashed", "typed"), [("긴 비밀번호 " * 9, "긴 비밀번호 " * 9), ("cafe\u0301", "caf\u00e9")]
)
def test_a_password_past_bcrypts_limit_or_in_another_form_logs_in(app, hashed, typed):
    create(app, by_bcrypt(hashed))

    assert [app.log_in(typed).status, app.log_in(hashed).status] == [200, 200]


@pytest.mark.parametrize("make", [phpass.using(rounds=8).hash, by_new_wordpress])
@pytest.mark.parametrize("hashed", ["it\\'s me", "it's me"], ids=["by a form", "by code"])
def test_wordpress_passwords_log_in_as_they_did_there(app, make, hashed):
    create(app, make(hashed))

    typed = ["it's me ", "it's me", "it's me", "its me"]

    assert [app.log_in(password).status for password in typed] == [200, 200, 200, 401]


def test_a_typo_past_bcrypts_limit_does_not_become_the_password(app):
    password = "a" + "긴비밀번호" * 5
    create(app, by_bcrypt(password))

    app.log_in(password[:-1] + "오")

    assert not passwords.is_imported(stored_hash(app))
    assert [app.log_in(typed).status for typed in (password, password[:22])] == [200, 401]


@pytest.mark.parametrize(("typed", "forms"), [("a wrong guess", 1), ("caf\u00e9 e\u0301", 3)])
def test_a_failure_takes_the_least_duration_whoever_has_the_login(app, waits, typed, forms):
    create(app, by_bcrypt())
    app.account(email="native@example.com")

    for login in (EMAIL, "native@example.com", "nobody@example.com"):
        app.log_in(typed, login)
    app.log_in(OLD_PASSWORD)

    assert waits == [(5 - 3) * forms, (5 - 1) * forms, (5 - 1) * forms]


def test_a_login_does_not_put_back_a_password_that_was_reset_meanwhile(app):
    create(app, by_bcrypt())
    app.post("/v1/recovery/email", {"login": EMAIL})
    token = app.token()

    with fault(app, SWAP_HASH, after(lambda: app.confirm(token, password=NEW_PASSWORD))):
        overtaken = app.log_in(OLD_PASSWORD)

    assert app.me(overtaken).status == 401
    assert [app.log_in(typed).status for typed in (OLD_PASSWORD, NEW_PASSWORD)] == [401, 200]


def test_a_login_succeeds_though_the_hash_cannot_be_replaced_yet(app):
    create(app, by_bcrypt())

    with fault(app, SWAP_HASH, outage):
        assert app.log_in(OLD_PASSWORD).status == 200

    assert passwords.is_imported(stored_hash(app))


@pytest.mark.stack("[accounts]\nfailed_login_ms = 0")
def test_by_default_no_hash_is_taken_and_the_setting_is_named(app):
    refused = create(app, by_bcrypt())

    assert (refused.status, "accounts.failed_login_ms" in refused["detail"]) == (422, True)


def test_a_hash_that_is_too_slow_damaged_or_of_another_kind_is_refused_with_the_cause(app):
    before, pbkdf2 = app.stack.items(), by_django("PBKDF2", iterations=1000)
    for foreign, cause in [
        (by_bcrypt().replace("$04$", "$31$"), "accounts.failed_login_ms"),
        (pbkdf2.replace("$1000$", "$999999999$"), "accounts.failed_login_ms"),
        (by_argon2().replace("t=1", "t=999999"), "accounts.failed_login_ms"),
        (by_argon2().replace("m=1024", "m=4194304"), "256 MiB"),
        (by_argon2()[:-3], "cut short"),
        (pbkdf2[:-5] + "=", "cut short"),
        (by_bcrypt()[:-1], "only a whole bcrypt"),
        (by_django("Scrypt"), "only a whole bcrypt"),
        (BARE_DIGESTS[0], "only a whole bcrypt"),
    ]:
        refused = create(app, foreign)
        assert (refused.status, cause in refused["detail"]) == (422, True)
        assert foreign[-20:] not in refused.text
    assert "not both" in create(app, by_bcrypt(), password=PASSWORD)["detail"]
    assert app.stack.items() == before


@pytest.mark.stack(PasswordMemoryMb="256")
def test_a_hash_that_would_exhaust_the_functions_memory_is_refused(app):
    assert "PasswordMemoryMb" in create(app, by_argon2().replace("m=1024", "m=262144"))["detail"]


@pytest.mark.parametrize("heading", ["password", "encrypted_password"])
def test_a_file_brings_its_hashes_along(served, tmp_path, heading):
    hashes = [make() for make in MAKERS.values()]
    rows = "".join(f'u{n}@example.com," {foreign}"\n' for n, foreign in enumerate(hashes))
    (file := tmp_path / "users.csv").write_text(f"email,{heading}\n{rows}")

    result = onetime("accounts", "import", file, "--url", served.stack.url, "--json")

    assert (result.status, result.json["created"]) == (0, len(hashes))
    assert {
        served.log_in(OLD_PASSWORD, f"u{n}@example.com").status for n in range(len(hashes))
    } == {200}
