import json
import os
import random
import re

import pytest
from ffx import FF1

from onetime.core.building import built
from onetime.core.clock import DAY
from onetime.core.keys import RootKey
from onetime.redeem import drawing
from onetime.redeem.alphabets import CHARACTERS, spell
from onetime_tools.local import wire
from tests.support.app import at_once, codes_in, outcomes
from tests.support.calls import (
    NOTE_SPARE_NUMBER,
    RESERVE_BATCH,
    STORE_CODES,
    STORE_THE_HUNDREDTH_CODE,
)
from tests.support.faults import Crash, after, aws_error, crash, fault

both_methods = pytest.mark.parametrize("method", ["random", "ff1"])


def stored_codes(app):
    return [item for item in app.stack.items() if item["pk"].startswith("redeem#")]


def draw_always(monkeypatch, choose):
    monkeypatch.setattr(
        drawing.RandomDrawing, "code", lambda self, place, attempt: choose(place, attempt)
    )


def ff1_code(number, version=1):
    key = built(RootKey).key(f"redeem-ff1/{version}")
    return drawing.encrypt(key, drawing.FF1_TWEAK, CHARACTERS["base36"], spell(number, "base36", 6))


@both_methods
@pytest.mark.parametrize(
    ("alphabet", "pattern"), [("base36", "[0-9A-Z]{9}"), ("unambiguous", "[^ILOU]{9}")]
)
def test_codes_are_distinct_redeemable_and_stored_nowhere(app, method, alphabet, pattern):
    codes = app.coupons(120, method=method, alphabet=alphabet, length=9)

    assert len(set(codes)) == 120
    assert all(re.fullmatch(pattern, code) for code in codes)
    assert set("".join(codes)) == set(CHARACTERS[alphabet])
    assert app.redeem(codes[-1]).status == 201
    assert app.totals() == (120, 1)
    written = json.dumps([app.stack.items(), app.events(), app.logs])
    assert not any(code in written for code in codes)


@pytest.mark.race
def test_a_campaign_issues_no_more_than_its_size(app):
    app.campaign(size=10)
    assert app.issue(11)["remaining"] == 10
    app.issue(7)

    full = app.issue(4)

    assert (full.outcome, full["remaining"]) == ("CAMPAIGN_FULL", 3)
    assert outcomes(at_once(10, lambda _: app.issue(1))) == {201: 3, "CAMPAIGN_FULL": 7}


def test_a_request_must_suit_its_campaign(app):
    app.campaign(expires_at="2026-03-03T14:20:00Z")
    app.campaign("bound", bound=True)

    wrong = [app.issue(bindings=[{"subject": "a"}]), app.issue(1, "bound"), app.issue(1001)]
    assert outcomes([*wrong, app.issue(campaign="bound", bindings=[{}])]) == {"INVALID_REQUEST": 4}
    app.advance(DAY)
    assert app.issue().outcome == "EXPIRED"


@both_methods
def test_a_batch_that_crashed_halfway_resumes_with_the_same_codes(app, method):
    app.campaign(method=method, size=150)
    with fault(app, STORE_THE_HUNDREDTH_CODE, crash, once=True), pytest.raises(Crash):
        app.issue(150, key="k")
    assert len(stored_codes(app)) == 99

    resumed = app.issue(150, key="k")
    app.redeem(codes_in(resumed)[0])
    app.advance(DAY - 1)

    assert app.issue(150, key="k").json == resumed.json
    assert (len(stored_codes(app)), app.totals()) == (150, (150, 1))
    assert app.redeem(codes_in(resumed)[0], "user-2").outcome == "CODE_INVALID"


def test_after_24_hours_nobody_can_read_a_batch(app):
    app.campaign()
    first = app.issue(3, key="k")
    assert app.issue(4, key="k").outcome == "IDEMPOTENCY_CONFLICT"

    app.advance(DAY)

    assert set(codes_in(app.issue(3, key="k"))).isdisjoint(codes_in(first))


@both_methods
def test_twins_of_a_request_get_one_batch(app, method):
    app.campaign(method=method, size=5)
    twin = []

    with fault(app, RESERVE_BATCH, after(lambda: twin.append(app.issue(5, key="k"))), once=True):
        assert app.issue(5, key="k").json == twin[0].json

    assert app.totals() == (5, 0)


@pytest.mark.parametrize(("collisions", "outcome"), [(31, 201), (32, "CODE_SPACE_EXHAUSTED")])
def test_a_collision_is_redrawn_up_to_32_draws(app, monkeypatch, collisions, outcome):
    (taken,) = app.coupons(name="earlier")
    app.redeem(taken)
    app.campaign()
    draw_always(monkeypatch, lambda place, attempt: taken if attempt < collisions else "FRESH1")

    assert app.issue().outcome == outcome
    assert app.redeem(taken, "user-2").outcome == "CODE_INVALID"


def test_two_places_that_draw_one_code_end_with_two(app, monkeypatch):
    app.campaign()
    draw_always(monkeypatch, lambda place, attempt: f"CODE0{attempt}")

    batches = [codes_in(app.issue(3, key="k")) for _ in range(2)]

    assert batches == [["CODE00", "CODE01", "CODE02"]] * 2


def test_another_error_of_the_store_is_not_taken_for_a_collision(app, monkeypatch):
    app.campaign()
    draws = []
    draw_always(monkeypatch, lambda place, attempt: draws.append(attempt) or "CODE00")
    cancelled = aws_error(
        "TransactionCanceledException", CancellationReasons=[{"Code": "ValidationError"}]
    )

    with fault(app, STORE_CODES, cancelled, once=True):
        assert app.issue().outcome == "UNAVAILABLE"

    assert draws == [0]


class TestFf1:
    @pytest.fixture(autouse=True)
    def _no_number_is_skipped_for_its_word(self, monkeypatch):
        """Each stack has another key, so any number may spell one."""
        monkeypatch.setattr(drawing, "spells_a_rude_word", lambda code: False)

    @pytest.fixture
    def first_number_taken(self, app, monkeypatch):
        draw_always(monkeypatch, lambda place, attempt: ff1_code(0))
        app.coupons(name="random", alphabet="base36")
        app.campaign(method="ff1", alphabet="base36")

    def test_a_code_that_a_random_one_has_takes_a_new_number_and_keeps_it(
        self, app, first_number_taken
    ):
        batches = [codes_in(app.issue(2, key="k")) for _ in range(2)]

        assert batches == [[ff1_code(2), ff1_code(1)]] * 2

    def test_twins_agree_on_the_new_number(self, app, first_number_taken):
        twin = []

        with fault(
            app, NOTE_SPARE_NUMBER, after(lambda: twin.append(app.issue(key="k"))), once=True
        ):
            assert app.issue(key="k").json == twin[0].json

    def test_a_code_that_another_key_version_has_takes_a_new_number(
        self, app, monkeypatch, tmp_path
    ):
        (old,) = app.coupons(method="ff1", alphabet="base36")
        (tmp_path / "next.toml").write_text("[redeem]\nff1_key_version = 2")
        monkeypatch.setenv("POLICY_PATH", f"{os.environ['POLICY_PATH']}:{tmp_path / 'next.toml'}")
        app.stack.cold_start()
        real = drawing.encrypt
        monkeypatch.setattr(drawing, "encrypt", lambda *a: old if a[-1] == "000000" else real(*a))

        assert codes_in(app.issue()) == [ff1_code(1, version=2)] != [ff1_code(1)]
        assert app.redeem(old).status == 201
        monkeypatch.undo()

    def test_the_sequence_fails_at_its_end_and_does_not_wrap(self, app):
        app.campaign(method="ff1", alphabet="base36")
        item = {"pk": {"S": "sequence#1#base36#6"}, "sk": {"S": "-"}, "used": {"N": str(36**6 - 2)}}
        wire.client("dynamodb").put_item(TableName=app.stack.environment["TABLE_NAME"], Item=item)

        assert app.issue(3).outcome == "CODE_SPACE_EXHAUSTED"
        assert codes_in(app.issue(2))[1] == ff1_code(36**6 - 1)
        assert app.issue(1).outcome == "CODE_SPACE_EXHAUSTED"

    def test_a_well_formed_code_that_was_never_issued_is_refused_like_any_other(self, app):
        app.coupons(method="ff1", alphabet="base36")

        assert app.redeem(ff1_code(1)).text == app.redeem("NOSUCH").text

    @pytest.mark.parametrize(
        ("key_tail", "ciphertext"),
        [
            ("", "a9tv40mll9kdu509eum"),
            ("EF4359D8D580AA4F", "xbj3kv35jrawxv32ysr"),
            ("EF4359D8D580AA4F7F036D6F04FC6A94", "xs8a0azh2avyalyzuwd"),
        ],
    )
    def test_it_gives_the_radix_36_samples_of_nist_sp_800_38g(self, key_tail, ciphertext):
        key = bytes.fromhex("2B7E151628AED2A6ABF7158809CF4F3C" + key_tail)

        code = drawing.encrypt(key, b"7777pqrs777", CHARACTERS["base36"], "0123456789ABCDEFGHI")

        assert code == ciphertext.upper()

    @pytest.mark.parametrize("alphabet", CHARACTERS)
    def test_it_agrees_with_libffx(self, alphabet):
        chance, characters = random.Random(1), CHARACTERS[alphabet]
        for length in range(6, 17):
            key, plain = chance.randbytes(32), spell(chance.getrandbits(90), alphabet, length)
            theirs = FF1(key, alphabet=characters).encrypt(plain, tweak=drawing.FF1_TWEAK)

            assert drawing.encrypt(key, drawing.FF1_TWEAK, characters, plain) == theirs

    def test_100_000_consecutive_numbers_give_distinct_codes(self, app):
        assert len({ff1_code(number) for number in range(100_000)}) == 100_000
