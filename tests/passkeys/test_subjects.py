"""Passkeys for a team's own users."""

import pytest

from tests.support.app import at_once, outcomes
from tests.support.keys import store_keys
from tests.support.passkeys import Device


def check(app, answer, **options):
    return app.admin("POST", "/passkeys/check", {"credential": answer}, **options)


def listed(app, subject):
    return [p["id"] for p in app.admin("GET", f"/passkeys?subject={subject}")["items"]]


@pytest.mark.stack(Accounts="off")
def test_an_answer_names_its_subject_once(app):
    kim, lee = map(app.add_subjects_passkey, ["kim", "lee"])
    answer = app.passkey_answer(kim)

    assert check(app, answer, key="k").json == {"subject": "kim", "id": kim.id}
    assert check(app, answer, key="k").status == 200
    assert check(app, answer)["reason"] == "challenge_ended"
    assert check(app, app.passkey_answer(lee))["subject"] == "lee"


@pytest.mark.race
def test_simultaneous_checks_of_one_answer_pass_once(app):
    answer = app.passkey_answer(app.add_subjects_passkey())

    assert outcomes(at_once(20, lambda _: check(app, answer))) == {
        200: 1,
        "INVALID_CREDENTIALS": 19,
    }


def test_options_for_one_subject_add_nothing_to_another(app):
    offer = app.admin("POST", "/passkeys/options", {"subject": "kim", "label": "kim"})
    body = {"credential": Device().make(offer)}

    assert app.admin("POST", "/passkeys", body | {"subject": "lee"})["reason"] == "challenge_ended"
    assert app.admin("POST", "/passkeys", body | {"subject": "kim"}).status == 201


def test_a_subject_and_an_account_with_one_id_share_nothing(app):
    app.account(account_id="same")
    accounts, subjects = app.add_passkey(app.log_in()), app.add_subjects_passkey("same")

    assert accounts.user_handle != subjects.user_handle
    assert app.log_in_by_passkey(subjects)["reason"] == "passkey_of_another"
    assert check(app, app.passkey_answer(accounts))["reason"] == "passkey_of_another"
    assert listed(app, "same") == [subjects.id]


def test_a_key_removes_only_the_kind_that_its_scope_covers(app):
    app.account(account_id="same")
    store_keys(app, {"codes": ["codes"], "accounts": ["accounts"]})

    def remove(field, key):
        return app.post("/v1/admin/passkeys/remove", {field: "same"}, bearer=f"otk_{key}").status

    assert (remove("account_id", "codes"), remove("subject", "accounts")) == (403, 403)
    assert (remove("account_id", "accounts"), remove("subject", "codes")) == (204, 204)


def test_removing_one_and_then_all_leaves_nothing_of_the_subject(app):
    first, second, others = map(app.add_subjects_passkey, ["kim", "kim", "lee"])

    def remove(**which):
        return app.admin("POST", "/passkeys/remove", {"subject": "kim", **which}).status

    assert (remove(id=others.id), remove(id=first.id)) == (404, 204)
    assert listed(app, "kim") == [second.id]
    assert app.admin("POST", "/lookup", {"subject": "kim"})["passkeys"][0]["id"] == second.id
    assert remove() == remove() == 204
    assert [check(app, app.passkey_answer(d)).status for d in (first, second, others)] == [
        401,
        401,
        200,
    ]
    assert len([i for i in app.stack.items() if i["pk"].startswith("passkey")]) == 2
    assert [e["change"] for e in app.events("passkey.changed") if e["subject"] == "kim"] == [
        *["added"] * 2,
        *["removed"] * 2,
    ]
