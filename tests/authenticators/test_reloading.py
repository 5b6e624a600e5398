"""An owner reloads the set-up after scanning its QR code."""


def confirm(app, session, enrolment):
    return app.me(session, "/authenticator/confirm", code=app.totp(enrolment))


def test_the_scanned_secret_still_confirms(app):
    app.account()
    session = app.log_in()
    scanned = app.offer_authenticator(session)

    assert app.offer_authenticator(session).status == 201

    assert confirm(app, session, scanned).status == 200
    assert app.log_in(code=app.totp(scanned, 1)).status == 200


def test_another_sessions_secret_does_not(app):
    app.account()
    one, other = app.log_in(), app.log_in()
    earlier, own = app.offer_authenticator(one), app.offer_authenticator(other)

    assert [confirm(app, other, shown).status for shown in (earlier, own)] == [400, 200]
