import json

from tests.support.app import EMAIL, PHONE


def test_each_step_is_logged_with_its_reason_under_one_correlation_id(app):
    sent = app.send()
    app.guess_wrong(sent)
    app.advance(42)
    app.check(sent)
    late = app.send()
    app.advance(600)
    app.check(late)

    steps = [line for line in app.logs if line["message"].startswith("challenge_")]
    assert [(line["message"], line.get("reason")) for line in steps] == [
        ("challenge_requested", None),
        ("challenge_sent", None),
        ("challenge_rejected", "wrong_code"),
        ("challenge_confirmed", None),
        ("challenge_requested", None),
        ("challenge_sent", None),
        ("challenge_expired", "expired"),
    ]
    assert len({line["to"] for line in app.logs}) == 1
    assert len({line["verification"] for line in steps[1:4]}) == 1


def test_a_step_carries_its_metrics(app):
    sent = app.send()
    app.advance(42)
    app.check(sent)

    (line,) = app.logged("challenge_confirmed")
    (directive,) = line["_aws"]["CloudWatchMetrics"]
    assert sorted(directive["Dimensions"][0]) == ["channel", "kind", "service"]
    assert (line["Confirmed"], line["TimeToConfirm"], line["channel"]) == ([1], [42], "sms")


def test_codes_leave_no_code_and_no_address_in_the_logs_or_the_table(app):
    for to in (PHONE, EMAIL):
        sent = app.send(to)
        app.send(to)
        app.check(sent, "1234567")
        app.check(sent)

    written = json.dumps([app.logs, app.stack.items()])
    for secret in ("1023456789", EMAIL, '"1234567"', f'"{app.code()}"', sent["verification_id"]):
        assert secret not in written
