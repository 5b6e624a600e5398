"""Exports in each system's documented form. In every one, ari can log in and bo is barred."""

import base64
import csv
import hashlib
import io
import json

import bcrypt
from argon2 import low_level
from passlib.hash import phpass

from tests.accounts.hashes import by_firebase, by_new_wordpress
from tests.support.app import PHONE

OLD_PASSWORD = "hunter2é"
ARI, BO = "ari@example.com", "bo@example.com"
APP_KEY = "12345678901234567890"
APP_SECRET = base64.b32encode(APP_KEY.encode()).decode()
UUIDS = [f"{n}b7c2f1e-5d3a-4c8b-9e6f-0a1b2c3d4e5f" for n in range(1, 6)]
THEN = "2024-03-05T10:20:30.000Z"
BCRYPT = bcrypt.hashpw(OLD_PASSWORD.encode(), bcrypt.gensalt(4)).decode()


def as_csv(records, delimiter=","):
    text, headings = io.StringIO(), {name: None for record in records for name in record}
    writer = csv.DictWriter(text, list(headings), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_json(document):
    return json.dumps(document, indent=2)


def auth0_users():
    common = {"email_verified": True, "nickname": "n", "created_at": THEN, "logins_count": 0}
    common |= {"identities": [{"provider": "auth0", "isSocial": False}], "last_ip": "192.0.2.1"}
    own = {"user_metadata": {"dark_mode": False}, "app_metadata": {"plan": "pro"}}
    return [
        common | own | {"user_id": "auth0|64f1", "email": ARI, "last_login": THEN},
        common | {"user_id": "auth0|64f2", "email": BO, "blocked": True},
    ]


def auth0_csv():
    columns = ["user_id", "email", "email_verified", "nickname", "created_at", "blocked"]
    return as_csv(
        [
            {
                n: f"'{v}" if isinstance(v, str) else str(v).lower()
                for n, v in u.items()
                if n in columns
            }
            for u in auth0_users()
        ]
    )


def auth0_hashes():
    common = {"passwordHash": BCRYPT, "password_set_date": {"$date": THEN}, "tenant": "shop"}
    common |= {"connection": "Username-Password-Authentication", "_tmp_is_unique": True}
    listed = {"identifiers": [{"type": "email", "value": ARI, "verified": True}]}
    return [
        common | listed | {"_id": {"$oid": "5dea9f9c82dd7c0e76e4ec93"}, "alt_id": "64f1"},
        common | {"_id": {"$oid": "64f2"}, "email": BO, "email_verified": False},
    ]


def auth0_import_file():
    ari, bo = auth0_users()
    factors = [{"totp": {"secret": APP_SECRET}}, {"phone": {"value": PHONE}}]
    return [ari | {"password_hash": BCRYPT, "mfa_factors": factors}, bo]


def cognito_user(number, enabled=True, attributes="Attributes", **own):
    return {
        "Username": UUIDS[number],
        attributes: [{"Name": n, "Value": v} for n, v in {"sub": UUIDS[number], **own}.items()],
        "UserCreateDate": 1709634030.123,
        "UserLastModifiedDate": THEN,
        "Enabled": enabled,
        "UserStatus": "CONFIRMED",
    }


def cognito_users(**options):
    return [
        cognito_user(0, email=ARI, email_verified="true", birthdate="1990-01-01", **options),
        cognito_user(1, False, email=BO, email_verified="true", **options),
    ]


def firebase_users():
    salt, digest = by_firebase(OLD_PASSWORD)
    common = {"emailVerified": True, "passwordHash": digest, "salt": salt}
    common |= {"createdAt": "1709634030123", "providerUserInfo": []}
    own = {"lastSignedInAt": "1709634030123", "customAttributes": '{"admin":true,"role":"a"}'}
    return [
        common
        | own
        | {"localId": "kYi4Ev", "email": ARI, "disabled": False, "displayName": "A, B"},
        common | {"localId": "pQ9xZt", "email": BO, "disabled": True},
    ]


def firebase_line(user):
    name = f'"{user["displayName"]}"' if "displayName" in user else ""
    start = [user["localId"], user["email"], "true", user["passwordHash"], user["salt"], name]
    end = [user["createdAt"], user.get("lastSignedInAt", ""), "", str(user["disabled"]).lower()]
    return ",".join([*start, *[""] * 17, *end, user.get("customAttributes", "")]) + ",\n"


def keycloak_password(algorithm, size):
    salt, password, more = b"sixteen bytes ..", OLD_PASSWORD.encode(), {}
    if algorithm == "argon2":
        digest = low_level.hash_secret_raw(password, salt, 5, 7168, 1, size, low_level.Type.ID)
        more = {"memory": ["7168"], "type": ["id"], "version": ["1.3"], "parallelism": ["1"]}
    else:
        digest = hashlib.pbkdf2_hmac(algorithm[7:] or "sha1", password, salt, 5, size)
    secret = {"value": base64.b64encode(digest).decode(), "salt": base64.b64encode(salt).decode()}
    data = {"hashIterations": 5, "algorithm": algorithm, "additionalParameters": more}
    return {
        "type": "password",
        "secretData": json.dumps(secret | {"additionalParameters": {}}),
        "credentialData": json.dumps(data),
    }


def keycloak_realm(algorithm="argon2", size=32):
    data = {"subType": "totp", "digits": 6, "counter": 0, "period": 30, "algorithm": "HmacSHA1"}
    app = {"secretData": json.dumps({"value": APP_KEY}), "credentialData": json.dumps(data)}
    common = {
        "createdTimestamp": 1709634030123,
        "emailVerified": True,
        "totp": False,
        "notBefore": 0,
    }
    common |= {"requiredActions": [], "realmRoles": ["default-roles-shop"], "enabled": True}
    credentials = [keycloak_password(algorithm, size), app | {"type": "otp"}]
    users = [
        common | {"id": UUIDS[0], "username": "ari", "email": ARI, "credentials": credentials},
        common | {"id": UUIDS[1], "username": "bo", "email": BO, "enabled": False},
        common | {"id": UUIDS[2], "username": "service-account-x", "serviceAccountClientId": "x"},
    ]
    return {"id": "shop", "realm": "shop", "enabled": True, "users": users, "clients": [{}]}


def supabase_users(yes="t", no="f", nested=json.dumps):
    at = "2024-03-05 10:20:30.123456+00"
    common = {
        "instance_id": "00000000-0000-0000-0000-000000000000",
        "aud": "authenticated",
        "role": "authenticated",
        "encrypted_password": BCRYPT,
        "email_confirmed_at": at,
        "confirmation_token": "",
        "raw_app_meta_data": nested({"provider": "email", "providers": ["email"]}),
        "raw_user_meta_data": nested({"email_verified": True, "phone_verified": False}),
        "is_super_admin": None,
        "created_at": at,
        "phone_confirmed_at": None,
        "confirmed_at": at,
        "email_change_confirm_status": 0,
        "is_sso_user": no,
        "is_anonymous": no,
    }
    own = {"recovery_token": "ab12" * 14, "recovery_sent_at": at, "last_sign_in_at": at}
    return [
        common | own | {"id": UUIDS[0], "email": ARI, "banned_until": "2020-02-02 14:04:29+00"},
        common | {"id": UUIDS[1], "email": BO, "banned_until": "2126-02-02 14:04:29+00"},
        common | {"id": UUIDS[2], "email": "Zm9vYmFy", "deleted_at": at},
        common | {"id": UUIDS[3], "is_anonymous": yes},
    ]


def wordpress_users(make=by_new_wordpress):
    common = {"user_pass": make(OLD_PASSWORD), "user_nicename": "n", "user_url": ""}
    common |= {"user_registered": "2024-03-05 10:20:30", "display_name": "A"}
    key = {"user_activation_key": "1709634030:" + phpass.using(rounds=7).hash("x")}
    return [
        common | key | {"ID": 1, "user_login": "Ari Lee", "user_email": ARI, "user_status": 0},
        common | {"ID": 2, "user_login": "bo", "user_email": BO, "user_status": 2},
    ]
