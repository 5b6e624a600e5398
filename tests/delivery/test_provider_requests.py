"""What each provider is sent, against its maker's own package or model."""

import base64
import hmac
import json
import re
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl

import botocore.session
import pytest
from botocore.client import BaseClient
from botocore.validate import ParamValidator
from solapi import SolapiMessageService
from solapi.model import KakaoOption, RequestMessage
from solapi.model.request.messages.get_messages import GetMessagesRequest
from solapi.model.request.send_message_request import SendRequestConfig
from twilio.rest import Client
from werkzeug import Request, Response

from onetime.providers import port
from onetime_tools.local.server import listen, serving
from onetime_tools.local.stand_ins import CREDENTIALS
from tests.support import permissions
from tests.support.app import EMAIL, PHONE, ROUTES, US_PHONE, routed, with_routes
from tests.support.faults import fault, requests_of

INDIAN = "+918123456789"
SERVICE = "MG" + "a" * 32


@pytest.fixture
def recorder(app, monkeypatch):
    """A server on loopback in place of Twilio and SOLAPI. It gives `answer` to every request."""

    @Request.application
    def record(request):
        request.get_data()
        record.requests.append(request)
        return record.answer

    listener, record.url = listen()
    record.requests, record.answer = [], Response('{"sid": "SM1"}', 201)
    for name in ("TWILIO_URL", "SOLAPI_URL"):
        monkeypatch.setenv(name, record.url)
    app.stack.cold_start()
    with serving(record, listener, threads=2):
        yield record
    monkeypatch.undo()


def only(kind, origination):
    return pytest.mark.stack(
        f'[providers.only]\nkind = "{kind}"\norigination = "{origination}"\n'
        '[routes.sms]\nKR = ["only"]'
    )


def form_of(request):
    return dict(parse_qsl(request.get_data(as_text=True)))


@pytest.mark.parametrize(
    "sender",
    [
        pytest.param({"from_": "+12025550111"}, marks=only("twilio", "+12025550111")),
        pytest.param({"messaging_service_sid": SERVICE}, marks=only("twilio", SERVICE)),
    ],
)
def test_twilio_gets_what_its_own_client_would_send(app, recorder, sender):
    assert app.send(locale="ko").status == 201
    text = form_of(recorder.requests[0])["Body"]
    client = Client(*CREDENTIALS["twilio"].values())
    client.api.base_url = recorder.url
    client.http_client.session.trust_env = False

    callback = f"{app.stack.url}/v1/reports/only"
    client.messages.create(
        to=PHONE, body=text, validity_period=600, status_callback=callback, **sender
    )

    client.http_client.session.close()
    ours, theirs = (
        (r.method, r.path, r.mimetype, r.headers["Authorization"], form_of(r))
        for r in recorder.requests
    )
    assert ours == theirs
    assert "인증번호" in text


def solapis_own_client(recorder):
    service = SolapiMessageService(*CREDENTIALS["solapi"].values())
    service.base_url = recorder.url
    return service


def comparable(request):
    scheme = r"HMAC-SHA256 ApiKey=(\w+), Date=(\d{4}-\S+), salt=([0-9a-f]{32}), signature=(\w+)"
    key, date, salt, signature = re.fullmatch(scheme, request.headers["Authorization"]).groups()
    secret = CREDENTIALS["solapi"]["api_secret"].encode()
    assert signature == hmac.digest(secret, (date + salt).encode(), "sha256").hex()
    if request.method == "GET":
        return request.full_path, key
    body = {name: value for name, value in request.get_json().items() if name != "agent"}
    return request.path, request.mimetype, key, body


@routed(sms="solapi", alimtalk="solapi")
class TestSolapiGetsWhatItsOwnClientWouldSend:
    def assert_the_same_as(self, recorder, **content):
        message = RequestMessage(from_="02-123-4567", to="010-2345-6789", **content)
        with pytest.raises(ValueError, match="groupInfo"):  # The answer is not SOLAPI's.
            solapis_own_client(recorder).send(message, SendRequestConfig(show_message_list=True))

        ours, theirs = map(comparable, recorder.requests)
        assert ours == theirs

    def test_for_an_sms(self, app, recorder):
        app.send(locale="ko")

        self.assert_the_same_as(recorder, text=recorder.requests[0].json["messages"][0]["text"])

    def test_for_alimtalk(self, app, recorder):
        sent = app.send(channel="alimtalk")
        (code,) = re.findall(r'"([0-9]{6})"', recorder.requests[0].get_data(as_text=True))

        kakao = KakaoOption(pf_id="KA01PF1", template_id="KA01TP1", variables={"code": code})
        self.assert_the_same_as(recorder, kakao_options=kakao)
        assert app.check(sent, code).status == 200

    def test_for_reading_a_message_back(self, app, recorder):
        recorder.answer = Response('{"messageList": [{"messageId": "M4V1"}]}')
        app.send()
        recorder.answer = Response('{"limit": 20, "messageList": {}}')

        app.post("/v1/reports/solapi", [{"messageId": "M4V1", "statusCode": "3043"}])
        solapis_own_client(recorder).get_messages(GetMessagesRequest(message_id="M4V1"))

        ours, theirs = map(comparable, recorder.requests[1:])
        assert ours == theirs


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("twilio", marks=only("twilio", "Shop")),
        pytest.param("solapi", marks=only("solapi", "15881234")),
    ],
)
def test_only_a_4xx_is_a_refusal_and_nothing_is_followed_or_repeated(app, recorder, kind):
    cases = [
        (
            Response(json.dumps({"code": 21211, "errorCode": f"Bad {PHONE}"}), 400),
            "DELIVERY_FAILED",
        ),
        (Response("<html>Forbidden</html>", 403), "DELIVERY_FAILED"),
        (Response("[]", 404), "DELIVERY_FAILED"),
        (Response("{}", 500), "unconfirmed"),
        (Response("<html>OK</html>", 200), "unconfirmed"),
        (Response(" " * 2**21 + "{}", 200), "unconfirmed"),
        (Response("", 307, {"Location": recorder.url}), "unconfirmed"),
    ]
    for recorder.answer, expected in cases:
        reply = app.send()

        assert (reply["delivery"] if reply.status == 201 else reply.outcome) == expected
        app.advance(600)
    assert len(recorder.requests) == len(cases)
    assert PHONE[1:] not in json.dumps([app.logs, app.stack.items()])


@contextmanager
def hanging_up():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def read_and_hang_up():
            with suppress(OSError), server.accept()[0] as connection:
                connection.recv(65536)

        threading.Thread(target=read_and_hang_up, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def test_a_refused_connection_sent_nothing_and_a_broken_one_may_have():
    with hanging_up() as url:
        broken = port.post(url, "", {}, read=None)
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        refused = port.post(f"http://127.0.0.1:{unserved.getsockname()[1]}", "", {}, read=None)

    assert (broken.outcome, refused.outcome, refused.retryable) == ("unknown", "refused", True)


def test_a_failed_handshake_sent_nothing():
    with hanging_up() as url:
        assert port.post(url.replace("http", "https"), "", {}, read=None).outcome == "refused"


def test_a_name_lookup_that_hangs_ends_at_the_deadline_as_certainly_not_sent(monkeypatch):
    given_up = threading.Event()
    monkeypatch.setattr(port, "MOST_SECONDS", 0)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: given_up.wait(30) and [])

    receipt = port.post("http://127.0.0.1:9", "", {}, read=None)
    given_up.set()

    assert (receipt.outcome, receipt.retryable) == ("refused", True)


def assert_fits_the_model(service, call, parameters):
    operation = (
        botocore.session.get_session()
        .get_service_model(service)
        .operation_model(call.action.partition(":")[2])
    )
    assert ParamValidator().validate(parameters, operation.input_shape).generate_report() == ""
    # The validator leaves these to the service.
    for name, value in parameters.items():
        rules = operation.input_shape.members[name].metadata
        assert value in rules.get("enum", [value])
        assert not isinstance(value, str) or re.fullmatch(rules.get("pattern", "(?s).*"), value)


@pytest.mark.stack(ROUTES.read_text(), SmsCountries="KR,US,IN")
@pytest.mark.parametrize(
    ("to", "asked", "expected"),
    [
        (US_PHONE, {}, {"MessageType": "TRANSACTIONAL", "DestinationCountryParameters": None}),
        (
            INDIAN,
            {},
            {"DestinationCountryParameters": {"IN_ENTITY_ID": "1201", "IN_TEMPLATE_ID": "1207"}},
        ),
        (US_PHONE, {"channel": "voice"}, {"VoiceId": "JOANNA", "MessageBodyTextType": "SSML"}),
        (PHONE, {"channel": "voice", "locale": "ko"}, {"VoiceId": "SEOYEON"}),
    ],
)
def test_end_user_messaging_gets_what_its_model_allows(app, to, asked, expected):
    call = requests_of(app, "sms-voice:", lambda: app.send(to, **asked))

    sent = call.request.get_json(force=True)
    assert_fits_the_model("pinpoint-sms-voice-v2", call, sent)
    expected |= {
        "DestinationPhoneNumber": to,
        "OriginationIdentity": "+12025550100",
        "TimeToLive": 600,
    }
    assert {name: sent.get(name) for name in expected} == expected


@routed(whatsapp="meta")
@pytest.mark.parametrize(
    ("locale", "language"), [("ko-KR", "ko"), ("en", "en_US"), ("de", "en_US")]
)
def test_whatsapp_gets_what_its_model_allows_in_a_language_of_the_template(app, locale, language):
    call = requests_of(
        app, "social-messaging:", lambda: app.send(channel="whatsapp", locale=locale)
    )

    sent = call.request.get_json(force=True)
    sent["message"] = base64.b64decode(sent["message"])
    assert_fits_the_model("socialmessaging", call, sent)
    code = [{"type": "text", "text": app.code()}]
    assert json.loads(sent["message"]) == {
        "messaging_product": "whatsapp",
        "to": PHONE,
        "type": "template",
        "template": {
            "name": "code",
            "language": {"code": language},
            "components": [
                {"type": "body", "parameters": code},
                {"type": "button", "sub_type": "url", "index": "0", "parameters": code},
            ],
        },
    }


@pytest.mark.parametrize(("to", "service"), [(PHONE, "sns"), (EMAIL, "sesv2")])
def test_sns_and_ses_get_what_their_models_allow(app, monkeypatch, to, service):
    given, make_call = [], BaseClient._make_api_call

    def noting(client, operation, parameters):
        given.append((operation, dict(parameters)))
        return make_call(client, operation, parameters)

    monkeypatch.setattr(BaseClient, "_make_api_call", noting)
    call = requests_of(app, f"{service[:3]}:", lambda: app.send(to))

    *_, parameters = (p for operation, p in given if call.action.endswith(f":{operation}"))
    assert_fits_the_model(service, call, parameters)


@pytest.mark.stack(
    '[providers.plain]\nkind = "sns"\nindia_entity_id = "1201"\n'
    '[routes.sms]\nKR = ["plain"]\nIN = ["plain"]',
    SmsCountries="KR,US,IN",
    SmsOriginationNumber="+12025550199",
)
def test_a_sender_identity_is_used_only_where_it_applies(app):
    def attributes(to):
        call = requests_of(app, "sns:", lambda: app.send(to))
        return {"+12025550199", "1201"} & set(form_of(call.request).values())

    assert list(map(attributes, [PHONE, US_PHONE, INDIAN])) == [set(), {"+12025550199"}, {"1201"}]


@with_routes
def test_the_teams_function_gets_what_any_channel_needs(app):
    app.provider_faults.update(mail="refuse", pool="refuse")

    def event(to, channel):
        call = requests_of(app, "lambda:", lambda: app.send(to, channel=channel, locale="ko"))
        sent = call.request.get_json(force=True)
        assert (sent["to"], sent["channel"], sent["code"], sent["locale"]) == (
            to,
            channel,
            app.code(to),
            "ko",
        )
        assert (sent["kind"], sent["brand"]) == ("code", "default")
        return sent.keys() - {"to", "country", "channel", "code", "locale", "text", "kind", "brand"}

    assert event(PHONE, "whatsapp") == set()
    assert event(US_PHONE, "voice") == {"ssml"}
    assert event(EMAIL, "email") == {"subject", "html", "sender", "sender_name"}


@routed(email="own")
def test_the_teams_function_gets_a_links_address_by_itself(app):
    given = []
    app.link()
    with fault(app, "lambda:", lambda call, proceed: given.append(call.request) or proceed()):
        app.drain()

    sent = given[0].get_json(force=True)
    assert (sent["kind"], sent["link"]) == ("link", app.messages()[0]["link"])


@pytest.mark.stack(ROUTES.read_text(), ProviderFunctionArns="")
def test_a_function_needs_its_grant(app):
    statements = permissions.statements_of(app.stack.template, "send_code")

    assert not permissions.is_granted(statements, "lambda:InvokeFunction", None)
