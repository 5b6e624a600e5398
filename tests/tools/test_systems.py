"""A well-known system's export imports with no flag, and its people keep what they had."""

import gzip
import json
import re
import shutil
import subprocess
import time
from types import SimpleNamespace

import pyotp
import pytest
from passlib.hash import phpass

from onetime.accounts.credentials import passwords
from onetime_tools import project
from tests.accounts.hashes import FIREBASE_SIGNER_KEY
from tests.support.app import PHONE, US_PHONE
from tests.support.command import onetime
from tests.tools import exports
from tests.tools.exports import ARI, BO, OLD_PASSWORD, UUIDS, as_csv, as_json, as_lines

pytestmark = pytest.mark.stack('[accounts]\nfailed_login_ms = 5000\ncode_login = ["phone"]')

# By its system and form: ari's id, what ari logs in with, and the file.
EXPORTS = {
    "Auth0 CSV": ("auth0|64f1", "", exports.auth0_csv),
    "Auth0 JSON Lines": ("auth0|64f1", "", lambda: as_lines(exports.auth0_users())),
    "Auth0 hashes": ("auth0|64f1", "password", lambda: as_lines(exports.auth0_hashes())),
    "Auth0 JSON": ("auth0|64f1", "password app", lambda: as_json(exports.auth0_import_file())),
    "Cognito JSON": (UUIDS[0], "", lambda: as_json({"Users": exports.cognito_users()})),
    "Cognito JSON Lines": (
        UUIDS[0],
        "",
        lambda: as_lines(exports.cognito_users(attributes="UserAttributes")),
    ),
    "Firebase JSON": ("kYi4Ev", "password", lambda: as_json({"users": exports.firebase_users()})),
    "Firebase CSV": (
        "kYi4Ev",
        "password",
        lambda: "".join(map(exports.firebase_line, exports.firebase_users())),
    ),
    **{
        f"Keycloak {algorithm} {size}": (
            UUIDS[0],
            "password app",
            lambda hashed=(algorithm, size): as_json(exports.keycloak_realm(*hashed)),
        )
        for algorithm, size in [
            ("argon2", 32),
            ("pbkdf2", 64),
            ("pbkdf2-sha256", 32),
            ("pbkdf2-sha256", 64),
            ("pbkdf2-sha512", 64),
        ]
    },
    "Supabase CSV": (UUIDS[0], "password", lambda: as_csv(exports.supabase_users())),
    "Supabase JSON": (
        UUIDS[0],
        "password",
        lambda: as_json(exports.supabase_users(True, False, dict)),
    ),
    "WordPress JSON": ("1", "password", lambda: json.dumps(exports.wordpress_users())),
    "WordPress TSV": (
        "1",
        "password",
        lambda: as_csv(exports.wordpress_users(phpass.using(rounds=8).hash), "\t"),
    ),
}


@pytest.fixture(autouse=True)
def _signer_key_and_no_waiting(monkeypatch):
    monkeypatch.setenv("ONETIME_FIREBASE_SIGNER_KEY", FIREBASE_SIGNER_KEY)
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: None)
    monkeypatch.setattr(passwords, "time", clock)


@pytest.fixture
def run_import(served, tmp_path):
    def run_on(content, *options):
        (path := tmp_path / "export").write_text(content, encoding="utf-8")
        return onetime("accounts", "import", path, "--url", served.stack.url, *options)

    return run_on


@pytest.mark.parametrize("name", EXPORTS)
def test_people_keep_their_id_password_app_and_ban(served, run_import, name):
    account_id, kept, make = EXPORTS[name]

    result = run_import(make(), "--json")

    assert (result.status, result.json["system"], result.json["created"]) == (0, name.split()[0], 2)
    ari, bo = sorted(served.listed("/accounts"), key=lambda account: account["email"])
    assert (ari["account_id"], ari["email"], ari["status"]) == (account_id, ARI, "ACTIVE")
    assert (bo["email"], bo["status"] == "ACTIVE") == (BO, False)
    if "app" in kept:
        assert served.log_in(OLD_PASSWORD, ARI).outcome == "CODE_REQUIRED"
    code = pyotp.TOTP(exports.APP_SECRET).now()
    assert served.log_in(OLD_PASSWORD, ARI, code=code).status == (200 if kept else 401)
    assert served.log_in(OLD_PASSWORD, BO).status == 401
    assert FIREBASE_SIGNER_KEY[:40] not in json.dumps([served.stack.items(), served.logs])
    assert run_import(make(), "--json").json["existing"] == 2


def test_a_dry_run_shows_rows_as_they_will_be_stored_and_what_is_lost(served, run_import):
    realm = exports.keycloak_realm()
    realm["users"][1] |= {"username": "bo two", "credentials": [{"type": "webauthn"}]}

    shown = run_import(as_json(realm), "--dry-run")

    assert f"1: account_id {UUIDS[0]}, username ari, email {ARI}, status ACTIVE" in shown.output
    assert "Not moved: a second factor (row 2)." in shown.output
    assert "Not moved: a username that cannot be one (row 2)." in shown.output
    assert "Left out: an anonymous user or a service (row 3)." in shown.output
    assert (shown.status, "would stop" in shown.output) == (1, True)
    assert (exports.APP_SECRET in shown.output, "argon2" in shown.output) == (False, False)
    assert served.listed("/accounts") == []


def test_people_who_logged_in_by_phone_reach_their_own_account(served, run_import):
    verified = {"phone_number_verified": "true"}
    users = [
        exports.cognito_user(0, phone_number=PHONE, **verified),
        exports.cognito_user(1, phone_number=US_PHONE, email=BO, **verified),
        exports.cognito_user(2, phone_number="+821099998888"),
    ]

    report = run_import(as_json({"Users": users}), "--json").json

    for phone, account_id in zip([PHONE, US_PHONE], UUIDS, strict=False):
        proof = served.proof(phone, purpose="log_in")
        me = served.me(served.post("/v1/sessions", {"proof": proof}))
        assert (me["account_id"], me["username"]) == (account_id, None)
    assert (me["email"], me["pending_email"]) == (None, BO)
    assert [loss["rows"] for loss in report["left_out"]] == [[3]]


def test_cognitos_csv_has_a_backslash_before_a_comma(served, run_import):
    run_import(f"cognito:username,address,email\nari,1 Main St\\, Leeds,{ARI}")

    assert [account["email"] for account in served.listed("/accounts")] == [ARI]


def test_supabases_numbers_have_a_country_code_and_no_plus(served, run_import):
    user = exports.supabase_users()[0] | {
        "phone": "821023456789",
        "phone_confirmed_at": "2024-01-01",
    }

    run_import(as_csv([user]), "--country", "US")

    assert served.me(served.log_in(OLD_PASSWORD, PHONE))["account_id"] == UUIDS[0]


@pytest.mark.parametrize(
    "content",
    [
        f"cognito:username,email,cognito:mfa_enabled\nari,{ARI},TRUE",
        as_lines([exports.cognito_users()[0] | {"UserMFASettingList": ["SOFTWARE_TOKEN_MFA"]}]),
        as_lines([exports.auth0_users()[0] | {"multifactor": ["guardian"]}]),
        as_lines([exports.firebase_users()[0] | {"mfaInfo": [{"phoneInfo": PHONE}]}]),
        as_csv([exports.supabase_users()[0] | {"totp_secret": '{"key_id":"1","data":"eA=="}'}]),
        f"email,two_factor_secret\n{ARI},eyJpdiI6IjEifQ==",
    ],
    ids=["Cognito CSV", "Cognito", "Auth0", "Firebase", "Supabase", "encrypted"],
)
def test_a_second_factor_is_lost_only_on_the_operators_word(served, run_import, content):
    stopped = run_import(content)
    assert (stopped.status, served.listed("/accounts")) == (1, [])

    report = run_import(content, re.search(r"--without\S*\w", stopped.output)[0], "--json").json

    assert (report["created"], report["lost"][0]["what"]) == (1, "a second factor")


def test_a_secret_whose_set_up_was_never_finished_locks_nobody_out(served, run_import):
    shown = run_import(f"email,otp_secret,otp_enabled\n{ARI},{exports.APP_SECRET},f").output

    assert "Not moved: an authenticator that is switched off" in shown
    assert served.listed("/accounts")[0]["has_authenticator"] is False


@pytest.mark.parametrize(
    ("content", "column"),
    [
        (as_lines([exports.auth0_users()[0] | {"app_metadata": {"paid": False}}]), "app_metadata"),
        (as_lines([exports.auth0_users()[0] | {"user_metadata": {"banned": 1}}]), "user_metadata"),
        *(
            (as_lines([exports.auth0_users()[0] | {"user_metadata": {name: no}}]), "user_metadata")
            for name, no in [
                ("active", 0),
                ("isactive", False),
                ("activated", False),
                ("access_allowed", False),
                ("allow_login", False),
                ("canSignIn", False),
            ]
        ),
        (f"email,enabled,totp,access_revoked\n{ARI},true,false,yes", "access_revoked"),
        (
            exports.firebase_line(
                exports.firebase_users()[0] | {"customAttributes": '{"a":"left"}'}
            ),
            "customAttributes",
        ),
    ],
)
def test_what_a_team_has_added_to_an_export_still_stops_it(served, run_import, content, column):
    stopped = run_import(content)

    assert (stopped.status, column in stopped.output, served.listed("/accounts")) == (1, True, [])
    assert run_import(content, "--column", f"ignore={column}").status == 0


def test_roles_and_a_users_own_settings_need_no_flag_in_a_long_list(run_import):
    _, plain, _ = exports.keycloak_realm()["users"]
    users = [plain | {"id": n, "username": f"u{n}", "email": f"{n}@example.com"} for n in range(12)]
    users[0] |= {"realmRoles": ["default-roles-shop", "admin"]}
    users[1] |= {"clientRoles": {"realm-management": ["manage-users"]}}
    settings = {"user_metadata": {"notifications_enabled": True, "push_enabled": False}}

    assert run_import(as_json({"realm": "shop", "users": users}), "--dry-run").status == 0
    assert run_import(as_lines([exports.auth0_users()[0] | settings]), "--dry-run").status == 0


def test_firebases_hashes_are_not_dropped_for_want_of_the_key(served, run_import, monkeypatch):
    for key in ("", FIREBASE_SIGNER_KEY[:44]):
        monkeypatch.setenv("ONETIME_FIREBASE_SIGNER_KEY", key)

        refused = run_import(as_json({"users": exports.firebase_users()}))

        assert "ONETIME_FIREBASE_SIGNER_KEY" in refused.output
        assert (refused.status, served.listed("/accounts")) == (1, [])


def test_a_firebase_row_whose_cells_have_shifted_is_not_read(served, run_import):
    ari, bo = map(exports.firebase_line, exports.firebase_users())

    result = run_import(ari + bo.replace(",,,", ",,a,b,", 1), "--column", "ignore=column 28")

    assert "Row 2: it has more cells" in result.output
    assert [account["email"] for account in served.listed("/accounts")] == [ARI]


def test_a_system_can_be_named_and_a_file_be_compressed(tmp_path):
    (path := tmp_path / "users.csv.gz").write_bytes(
        gzip.compress(f"user_id,email\n7,{ARI}".encode())
    )
    command = "accounts", "import", path, "--dry-run", "--json", "--from"

    assert onetime(*command, "auth0").json["preview"][0]["account_id"] == "7"
    assert "auth0, cognito" in onetime(*command, "okta").output


@pytest.mark.skipif(not shutil.which("jq"), reason="The recipe uses jq.")
def test_auth0s_two_files_join_as_its_recipe_says(served, run_import, tmp_path):
    (tmp_path / "users.json").write_text(as_lines(exports.auth0_users()))
    (tmp_path / "hashes.json").write_text(as_lines(exports.auth0_hashes()))
    recipe = re.search(r"^jq .*hashes\.json", (project.ROOT / "docs/moving.md").read_text(), re.M)

    run_import(subprocess.check_output(recipe[0], shell=True, cwd=tmp_path, text=True))

    assert served.log_in(OLD_PASSWORD, ARI).status == 200
    assert served.admin("GET", "/accounts/auth0|64f2")["status"] == "SUSPENDED"
