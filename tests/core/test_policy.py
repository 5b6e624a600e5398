import pytest

from onetime.core.policy import load_policy
from onetime_tools.errors import CommandError
from onetime_tools.local.stack import local_stack


def start_with(tmp_path, content):
    path = tmp_path / "policy.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return local_stack(policy=path)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("[codes.sms]\nwindow = 601", "codes.sms: .*may not be longer than life"),
        ("[codes.sms]\ndigits = 3", "codes.sms.digits"),
        ('[codes.sms]\ndigits = "6"', "codes.sms.digits"),
        ("[codes.sms]\ndigit = 6", "codes.sms.digit: there is no such setting"),
        ("[limits]\nmessages_per_source.limit = 601", "with_captcha may not be lower"),
        ("[limits]\nmessages_per_ip = {limit = 1, window = 1, with_captcha = 1}", "no such limit"),
        ('[providers.a]\nkind = "twillio"', "providers.a.kind: it is one of .*twilio"),
        ('[providers.a]\nkind = "twilio"', "providers.a.origination: Field required"),
        ('[providers.a]\nkind = "sns"\nauth_token = "t"', "auth_token.*Secrets Manager"),
        ('providers.a = { kind = "sns", origination = "+1 202 555" }', r"like \+12025550100$"),
        (
            'providers.a = { kind = "twilio", origination = "12025550100" }\nroutes.sms.US = ["a"]',
            r"needs a \+",
        ),
        (
            'providers.a = { kind = "end_user_messaging", origination = "pool-1" }\n'
            'routes.voice.US = ["a"]\ntexts.en.code_call.voice = "Alexa"',
            "code_call.voice: it is one of .*JOANNA",
        ),
        ('[providers."a#b"]\nkind = "sns"', "a name is"),
        ('[routes.sms]\nKR = ["a"]', r"routes.sms.KR: there is no \[providers.a\]"),
        ("[routes.call]\nKR = []", "the channels are sms, voice"),
        ("[routes.sms]\nUK = []", "such as GB"),
        ("[routes.email]\nKR = []", "mail has no country"),
        ("[country_budgets]\nus = { per_hour = 1, per_day = 1 }", "in capitals"),
        ('providers.a.kind = "sns"\nroutes.voice.KR = ["a"]', "cannot carry voice"),
        ('providers.a.kind = "sns"\nroutes.sms.KR = ["a", "a"]', "twice"),
        ('providers.a.kind = "end_user_messaging"\nroutes.voice.US = ["a"]', "to call from"),
        (
            'providers.a = { kind = "solapi", origination = "15881234" }\nroutes.sms.US = ["a"]',
            "only Korean",
        ),
        ("[codes.sms", "line 1|end of document"),
        ("# 인증".encode("cp949"), "UTF-8"),
        ('[messages]\ndefault_locale = "fr"', "default locale needs every text"),
        ('[messages]\nandroid_app_hash = "short"', "android_app_hash"),
        ('[texts.en.code_sms]\ntext = "Hello"', "must contain {code}"),
        ('[texts.en.code_sms]\ntext = "{code} {app.__class__}"', "only placeholders"),
        ('[texts.en.code_sms]\ntext = "{code"', "unmatched"),
        ('[texts.en.code_smss]\ntext = "{code}"', "no such text"),
        ('[texts.ko.code_mail]\nsubject = "{code}"', "texts.ko.code_mail.subject"),
        (f'[texts.ko.code_sms]\ntext = "{"가" * 61}{{code}}"', "does not fit one SMS"),
        (
            f'[messages]\nandroid_app_hash = "FA+9qCX9VSu"\n'
            f'[texts.ko.code_sms]\ntext = "{"가" * 40}{{code}}"',
            "does not fit one SMS",
        ),
        (
            '[[codes.test_recipients]]\nto = "+82 10-2345-6789"\ncode = "1234"\nuntil = 2030-01-01',
            r"as \+821023456789",
        ),
    ],
)
def test_a_policy_that_cannot_work_is_refused_before_any_request(tmp_path, policy, cause):
    with pytest.raises(CommandError, match=cause), start_with(tmp_path, policy):
        pass


def test_a_policy_saved_on_windows_reads_like_any_other(tmp_path):
    with start_with(tmp_path, "[codes.sms]\r\ndigits = 8\r\n".encode("utf-8-sig")):
        assert (load_policy().codes.sms.digits, load_policy().codes.sms.life) == (8, 600)
