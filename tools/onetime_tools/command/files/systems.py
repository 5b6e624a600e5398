"""What is known of each well-known system's export, from its own documentation and source.

Headings are given as patterns with spaces between, for a heading in lower case with no punctuation:
`Attributes.phone_number` is `attributesphonenumber`.
"""

import base64
import json
from typing import Any

from onetime_tools.command.files.headings import System
from onetime_tools.command.files.json_files import Record


def _auth0_user(user: Record) -> Record:
    """The export of password hashes has a bare id, and may have the addresses only in a list."""
    flat = {
        name: value for name, value in user.items() if name not in ("identifiers", "mfa_factors")
    }
    if isinstance(stored := user.get("_id"), dict):
        flat.setdefault("user_id", f"auth0|{user.get('alt_id') or stored.get('$oid')}")
    for known in user.get("identifiers") or []:
        kind = known["type"].removesuffix("_number")
        flat.setdefault("phone_number" if kind == "phone" else kind, known["value"])
        if kind != "username":
            flat.setdefault(f"{kind}_verified", known.get("verified"))
    for factor in user.get("mfa_factors") or []:
        is_first_app = "totp" in factor and "totp_secret" not in flat
        flat |= (
            {"totp_secret": factor["totp"]["secret"]} if is_first_app else {"other_factor": True}
        )
    return flat


def _cognito_user(user: Record) -> Record:
    """An address counts as unverified unless an attribute says otherwise."""
    flat = {name: value for name, value in user.items() if not name.endswith("Attributes")}
    listed = user.get("Attributes") or user.get("UserAttributes") or []
    unverified = {"email_verified": False, "phone_number_verified": False}
    return unverified | flat | {entry["Name"]: entry.get("Value") for entry in listed}


def _keycloak_user(user: Record) -> Record:
    """Each credential has two JSON texts, which become a hash or an authenticator's link."""
    flat = {name: value for name, value in user.items() if name != "credentials"}
    flat["emailVerified"] = user.get("emailVerified") in (True, "true") and (
        "VERIFY_EMAIL" not in (user.get("requiredActions") or [])
    )
    for stored in user.get("credentials") or []:
        data = stored | json.loads(stored.get("secretData") or "{}")
        data |= json.loads(stored.get("credentialData") or "{}")
        if data["type"] == "password":
            is_hashed = "hashIterations" in data
            flat |= {"hash": _keycloak_hash(data)} if is_hashed else {"password": data.get("value")}
        elif data["type"] in ("otp", "totp") and "value" in data and "totp_secret" not in flat:
            flat |= {"totp": True, "totp_secret": _keycloak_app(data)}
        elif data["type"] != "password-history":
            flat["other_factor"] = data["type"]
    return {"enabled": False} | flat


def _keycloak_hash(data: Record) -> str:
    digest = data.get("hashedSaltedValue") or data.get("value", "")
    ending = "$".join(part.rstrip("=") for part in (data.get("salt") or "", digest))
    if data["algorithm"] == "bcrypt":
        return str(digest)
    if data["algorithm"] != "argon2":
        return f"${data['algorithm']}${data['hashIterations']}${ending}"
    more: dict[str, Any] = {name: one for name, (one,) in data["additionalParameters"].items()}
    version = 19 if more["version"] == "1.3" else 16
    costs = f"m={more['memory']},t={data['hashIterations']},p={more['parallelism']}"
    return f"$argon2{more['type']}$v={version}${costs}${ending}"


def _keycloak_app(data: Record) -> str:
    """Keycloak's secret is the key itself, unless it says that it is in Base32."""
    secret = data["value"]
    if data.get("secretEncoding") != "BASE32":
        secret = base64.b32encode(secret.encode()).decode().rstrip("=")
    algorithm = data.get("algorithm", "SHA1").removeprefix("Hmac")
    return (
        f"otpauth://{data.get('subType', 'totp')}/-?secret={secret}&algorithm={algorithm}"
        f"&digits={data.get('digits', 6)}&period={data.get('period', 30)}"
    )


# Supabase comes before Auth0, since both have `app_metadata`.
USER_SYSTEMS = (
    System(
        "Supabase",
        signs=[
            "aud role",
            "raw(app|user)metadata",
            "encryptedpassword banneduntil|phoneconfirmedat",
        ],
        fields={
            "international_phone": "phone",
            "second_factor": r"factors\d+status",
            "left_out": "isanonymous",
        },
        harmless=r"""instanceid aud confirmedat invitedat \w*(token\w*|sentat) new(email|phone)
            (email|phone)change\w* issuperadmin isssouser identities\w* factors\w* providers?
            (raw)?appmetadataproviders? bannedreason""",
        users_own="(raw.?)?user.?meta.?data",
        phones_log_in=True,
        reshape=lambda user: {"email_confirmed_at": None, "phone_confirmed_at": None} | user,
        silent_on="second factors",
    ),
    System(
        "Auth0",
        signs=[
            r"tenant connection",
            r"loginscount|mfafactors\w*|custompasswordhash\w*|multifactor",
        ],
        id_shape=r"(auth0|google-oauth2|email|sms|facebook|apple|github|windowslive|samlp|waad)\|.+",
        fields={
            "account_id": "userid id",
            "password_hash": "passwordhash custompasswordhashhashvalue",
            "second_factor": r"multifactor mfafactors\w* guardian(authenticators|enrollments)\w*",
        },
        harmless=r"""idoid altid tenant connection\w* provider identities\w* tmpisunique version
            passwordsetdate\w* lastpasswordreset\w* multifactorlastmodified lastip loginscount
            custompasswordhash\w* blockedfor\w* passwordhistory\w* installed siteadmin hireable""",
        users_own="user.?meta.?data",
        phones_log_in=True,
        reshape=_auth0_user,
        silent_on="who is blocked or has a second factor",
    ),
    System(
        "Cognito",
        signs=["cognito(username|mfaenabled)", "usercreatedate", "(user)?attributessub"],
        fields={
            "account_id": "sub",
            "username": "cognitousername username",
            "second_factor": r"cognitomfaenabled mfaoptions\w* (user|preferred)mfasetting\w*",
        },
        harmless=r"identities\w* user(create|lastmodified)date",
        phones_log_in=True,
        makes_up_usernames=True,
        reshape=_cognito_user,
        silent_on="who has an authenticator app",
    ),
    System(
        "Firebase",
        signs=[
            r"localid createdat|emailverified|salt|provideruserinfo\w*",
            "uid emailverified disabled",
            "uid passwordsalt",
        ],
        fields={
            "account_id": "localid uid",
            "firebase_salt": "salt passwordsalt",
            "second_factor": r"mfainfo\w* multifactor\w*",
        },
        harmless=r"""provider(userinfo|data)\w* (google|facebook|twitter|github)\w+ metadata\w*
            validsince tokensvalidaftertime passwordupdatedat lastrefreshat version customauth""",
        phones_log_in=True,
        unwritten_header=[
            *("localId", "email", "emailVerified", "passwordHash", "salt"),
            *("displayName", "photoUrl"),
            *(
                f"{provider}.{part}"
                for provider in ("google", "facebook", "twitter", "github")
                for part in ("rawId", "email", "displayName", "photoUrl")
            ),
            *("createdAt", "lastSignedInAt", "phoneNumber", "disabled", "customAttributes"),
        ],
        cell_shapes={
            2: "true|false|",
            23: r"[\d.e+]*",
            24: r"[\d.e+]*",
            25: r"'?\+.*|\d{0,12}",
            26: "true|false|",
            27: r"(\{.*)?",
        },
        silent_on="second factors",
    ),
    System(
        "Keycloak",
        signs=[
            "createdtimestamp emailverified",
            "requiredactions|realmroles",
            r"credentials\d+type",
            "totp enabled",
        ],
        fields={
            "password_hash": "hash",
            "second_factor": "totp",
            "phone": "attributes(phone|phonenumber) attributesmobile(number)?",
            "phone_verified": "attributesphone(number)?verified",
            "locale": "attributeslocale",
            "left_out": "serviceaccountclient(id|link)",
        },
        harmless=r"""disableablecredentialtypes requiredactions notbefore origin
            access(manage(groupmembership)?|view|maproles|impersonate|resetpassword)
            clientconsents\w* federatedidentities\w* federationlink userprofilemetadata\w*
            attributes(termsandconditions|ldap\w+|\w+timestamp)""",
        reshape=_keycloak_user,
    ),
    System(
        "WordPress",
        signs=["userlogin userpass|userregistered", "usernicename"],
        fields={"password_hash": "userpass", "disabled": "userstatus spam deleted"},
        harmless=r"""useractivationkey sessiontokens customerid richediting syntaxhighlighting
            usessl commentshortcuts admincolor showadminbarfront showwelcomepanel
            dismissedwppointers \w*userlevel (wc)?last(update|active) orders totalspent
            (billing|shipping)(\w*name|company|address\d|city|postcode|country|state|phone|email)""",
        silent_on="bans and second factors that a plugin keeps",
    ),
)

CODE_SYSTEMS = (
    System(
        "WooCommerce",
        signs=[
            "posttitle poststatus|discounttype",
            "discounttype usagelimit|usagecount|individualuse|couponamount",
            "dateexpires(gmt)?",
            "usagelimit usagecount",
        ],
        fields={
            "code": "code couponcode posttitle",
            "status": "(post)?status",
            "only_for": "emailrestrictions customeremails?",
            "conditions": r"(exclud\w+)?product\w+ (minimum|maximum)(amount|spend)",
        },
        harmless=r"""post(id|author|date|modified|content|excerpt|name|parent|type|mimetype)\w*
            (comment|ping)(status|count) toping pinged guid menuorder individualuse freeshipping
            enablefreeshipping applybeforetax excludesaleitems virtual limitusagetoxitems
            usagelimitperuser links\w* (metadata)?edit(lock|last)""",
        users_own="meta(data)?|wt|wc|sc",
    ),
)
