"""Codes that the team spells itself, and the words that generated ones never spell."""

import json
import random

import pytest

from onetime.redeem import drawing
from onetime.redeem.alphabets import CHARACTERS
from tests.support.app import codes_in
from tests.support.calls import READ_TAKEN_CODES, STORE_CODES
from tests.support.faults import after, fault


def drawn(count, length, characters=CHARACTERS["base36"], prefix=""):
    generator = random.Random(1)
    codes = (prefix + "".join(generator.choices(characters, k=length)) for _ in range(count))
    return list(dict.fromkeys(codes))


def test_a_shared_code_is_redeemed_as_people_type_it_and_is_not_stored(app):
    created = app.campaign(method="chosen", max_uses=2)

    assert codes_in(app.choose("Welcome-10", "SALE")) == ["WELCOME10", "SALE"]

    assert (created["length"], created["guess_odds"]) == (None, None)
    assert [app.redeem("welcome 10", subject).status for subject in "abc"] == [201, 201, 400]
    assert app.totals() == (2, 2)
    assert "WELCOME" not in json.dumps([app.stack.items(), app.logs])


def test_chosen_and_generated_codes_share_one_namespace(app, monkeypatch):
    proposed = iter(["HE1101", "SPR1NG", "ANYTH1"])
    monkeypatch.setattr(drawing.RandomDrawing, "code", lambda *_: next(proposed))
    app.coupons(name="generated")
    app.campaign(method="chosen", max_uses=9)
    app.choose("SPR1NG")

    refused = app.choose("FRESH", "HE1101", "HELLO1", "spr1ng")

    assert (refused.outcome, refused["codes"]) == ("CODE_TAKEN", ["HE1101", "HELLO1", "SPR1NG"])
    assert app.admin("GET", "/campaigns/spring")["remaining"] == 999
    assert app.redeem("FRESH").status == 400
    assert codes_in(app.issue(1, "generated")) == ["ANYTH1"]


def test_a_code_that_is_taken_meanwhile_is_named_and_the_rest_are_issued(app):
    for name in ("spring", "other"):
        app.campaign(name, method="chosen", max_uses=9)

    with fault(app, STORE_CODES, after(lambda: app.choose("BOTH", campaign="other")), once=True):
        refused = app.choose("MINE", "BOTH")

    assert (refused["codes"], "The rest were issued" in refused["detail"]) == (["BOTH"], True)
    assert [app.redeem(code)["campaign"] for code in ("MINE", "BOTH")] == ["spring", "other"]


def test_a_retry_under_the_same_key_is_no_collision(app):
    app.campaign(method="chosen")
    codes = drawn(3, 12)

    with fault(app, READ_TAKEN_CODES, after(lambda: app.choose(*codes, key="k")), once=True):
        replies = [app.choose(*codes, key="k") for _ in range(2)]

    assert [codes_in(reply) for reply in replies] == [codes, codes]
    assert app.admin("GET", "/campaigns/spring")["remaining"] == 997


@pytest.mark.parametrize(
    ("codes", "outcome"),
    [
        (drawn(200, 8), 201),
        (drawn(200, 10, "0123456789"), 201),
        (drawn(200, 8, prefix="GIFT"), 201),
        (["VIPKIM2030"], 201),
        (drawn(200, 5), "TOO_GUESSABLE"),
        (drawn(200, 8, "0123456789"), "TOO_GUESSABLE"),
        (drawn(200, 6, "0123456789ABCDEF"), "TOO_GUESSABLE"),
        (drawn(200, 4, prefix="LONGCONSTANTSTART"), "TOO_GUESSABLE"),
        ([f"GIFT{number:012}" for number in range(200)], "TOO_GUESSABLE"),
        ([*(f"GIFT{number:04}" for number in range(200)), "TESTCODE"], "TOO_GUESSABLE"),
        ([f"{s}{n:03}" for s in ("SUMMER", "WINTER") for n in range(100)], "TOO_GUESSABLE"),
        (drawn(10, 7), 201),
        (["1234"], "TOO_GUESSABLE"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else value,
)
def test_a_list_for_one_use_each_has_to_be_hard_to_guess(app, codes, outcome):
    app.campaign(method="chosen")

    assert app.choose(*codes).outcome == outcome
    assert app.redeem(codes[0]).status == (201 if outcome == 201 else 400)
    assert not any(code in json.dumps(app.stack.items()) for code in codes[:3] if len(code) > 5)


def test_a_pattern_is_seen_across_batches(app):
    app.campaign(method="chosen")

    statuses = [app.choose(f"GIFT{number:08}").status for number in range(10)]

    assert statuses == [201] * 9 + [409]


def test_a_list_takes_room_from_generated_codes_of_its_length(app):
    app.campaign(method="chosen", expires_at="2026-03-03T14:20:00Z")
    app.choose(*drawn(500, 6))

    assert app.campaign("second", size=1000)["length"] == 7
    app.advance(86400)
    assert app.campaign("third", size=1000)["length"] == 6
    assert (
        app.admin("PATCH", "/campaigns/spring", {"expires_at": "2030-01-01T00:00:00Z"}).status
        == 409
    )


def test_a_lax_lists_pattern_does_not_count_against_other_campaigns(app):
    app.campaign("generated", length=8, expires_at="2030-01-01T00:00:00Z")
    app.campaign(method="chosen", min_guess_odds=1)
    assert app.choose(*(f"GIFT{number:04}" for number in range(200))).status == 201

    extension = {"expires_at": "2031-01-01T00:00:00Z"}

    assert app.admin("PATCH", "/campaigns/generated", extension).status == 200


def test_a_bound_list_may_be_as_simple_as_it_likes(app):
    app.campaign(method="chosen", bound=True)

    app.choose("0001", "0002", bindings=[{"subject": "a"}, {"subject": "b"}])

    assert [app.redeem("0002", subject).status for subject in "ab"] == [400, 201]


@pytest.mark.parametrize(
    ("terms", "body", "cause"),
    [
        ({}, {"codes": ["ABC"]}, "4 to 32"),
        ({}, {"codes": ["A" * 33]}, "4 to 32"),
        ({}, {"codes": ["10$OFF"]}, "letters, digits and _ % & + !"),
        ({}, {"codes": ["SALE", "GIFT", "sa-le"]}, "entries 0 and 2"),
        ({}, {"count": 1}, "send `codes`"),
        ({}, {"codes": ["SALE"], "count": 1}, "either"),
        ({}, {"codes": ["SALE"], "bindings": [{"subject": "a"}]}, "not bound"),
        ({"bound": True}, {"codes": ["SALE"]}, "send `bindings`"),
        ({"bound": True}, {"codes": ["SALE", "GIFT"], "bindings": [{"subject": "a"}]}, "for each"),
        ({"method": "random"}, {"codes": ["SALE"]}, "no `codes`"),
    ],
)
def test_a_list_that_cannot_be_meant_is_refused_with_the_cause(app, terms, body, cause):
    app.campaign(**{"method": "chosen", "max_uses": 9} | terms)

    refused = app.admin("POST", "/campaigns/spring/codes", body)

    assert (refused.status, cause in refused["detail"]) == (422, True)


@pytest.mark.parametrize("rude", ["9SEX22", "XNAZ1X", "2KKK22", "22WTF2", "5H1T22", "2FVCK2"])
def test_a_rude_word_is_drawn_again(app, monkeypatch, rude):
    monkeypatch.setattr(drawing.RandomDrawing, "code", lambda _, __, n: "7Q2M9A" if n else rude)

    assert app.coupons() == ["7Q2M9A"]


@pytest.mark.parametrize("method", ["random", "ff1"])
def test_a_batch_that_skips_rude_words_resumes_as_it_was(app, monkeypatch, method):
    monkeypatch.setattr(drawing, "spells_a_rude_word", lambda code: code[0] in "0123456789")
    app.campaign(method=method)

    first, again = (codes_in(app.issue(30, key="k")) for _ in range(2))

    assert (first, app.totals()) == (again, (30, 0))
    assert all(code[0].isalpha() for code in first)


def test_rude_words_take_only_a_little_from_the_odds():
    codes = drawn(5000, 8, CHARACTERS["unambiguous"])

    assert 0 < sum(map(drawing.spells_a_rude_word, codes)) / len(codes) < 0.02
