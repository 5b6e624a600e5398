"""Lays a message's texts out as a mail, or as a call that reads a code slowly and twice."""

from collections.abc import Mapping
from html import escape

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.wording.message import Message

_RIGHT_TO_LEFT = ("ar", "fa", "he", "ur")

# Some mail clients drop style sheets, so all styles are inline except the dark colours.
_PAGE = """\
<!doctype html>
<html lang="{locale}" dir="{direction}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{subject}</title>
<style>@media (prefers-color-scheme:dark){{
body,.inset{{background:#09090b!important;color:#fafafa!important}}
.card{{background:#1f1f23!important}}
.quiet{{color:#b4b4bd!important}}
}}</style>
</head>
<body style="margin:0;padding:24px 16px;background:#f4f4f5;color:#18181b;\
font:16px/1.55 -apple-system,'Segoe UI',Roboto,'Noto Sans KR',sans-serif;word-break:{word_break};\
overflow-wrap:anywhere">
<div class="card" dir="{direction}" style="max-width:440px;margin:0 auto;padding:32px 28px;\
background:#fff;border-radius:12px">
<p class="quiet" style="margin:0 0 20px;font-weight:600;color:#52525b">{app_name}</p>
<h1 style="margin:0 0 12px;font-size:22px;line-height:1.3">{subject}</h1>
<p style="margin:0">{intro}</p>
{secret}
<p class="quiet" style="margin:24px 0 0;font-size:14px;color:#52525b">{outro}</p>
</div>
</body>
</html>
"""
_CODE = """\
<p class="inset" style="margin:24px 0 0;padding:16px;background:#f4f4f5;border-radius:8px;\
text-align:center;font:600 30px/1.2 ui-monospace,Menlo,Consolas,monospace;letter-spacing:4px">\
{code}</p>"""
# `ses:no-track` keeps the link's token away from SES's click tracker, which skips plain-text URLs.
_BUTTON = """\
<p style="margin:24px 0 0"><a ses:no-track href="{url}" style="display:block;padding:14px 20px;\
background:#4f46e5;border-radius:10px;color:#fff;font-weight:600;text-align:center;\
text-decoration:none">{button}</a></p>
<p class="quiet" style="margin:24px 0 0;font-size:14px;color:#52525b">{copy}</p>
<p class="inset" dir="ltr" style="margin:8px 0 0;padding:10px 12px;background:#f4f4f5;\
border-radius:8px;font:13px/1.5 ui-monospace,Menlo,Consolas,monospace;word-break:break-all">\
{url}</p>"""

# People take a moment to bring the phone to their ear.
_SPEECH = '<speak><break time="1s"/>{intro} {digits}<break time="1s"/>{again} {digits}</speak>'
_DIGIT = (
    '<prosody rate="slow"><say-as interpret-as="digits">{}</say-as></prosody><break time="400ms"/>'
)


def mail(
    to: Address,
    parts: Mapping[str, str],
    *,
    locale: str,
    app_name: str,
    code: str = "",
    url: str = "",
) -> Message:
    subject = " ".join(parts["subject"].split())  # A line break would start another header.
    language = locale.partition("-")[0]
    texts = {**parts, "subject": subject, "locale": locale, "app_name": app_name}
    texts["direction"] = "rtl" if language in _RIGHT_TO_LEFT else "ltr"
    # Korean breaks between words. Chinese and Japanese have no spaces, and must break anywhere.
    texts["word_break"] = "normal" if language in ("ja", "zh") else "keep-all"
    escaped = {
        name: escape(text).replace("\n", "<br>")
        for name, text in {**texts, "code": code, "url": url}.items()
    }
    secret = _CODE if code else _BUTTON if url else ""
    return Message(
        Channel.EMAIL,
        to,
        text="\n\n".join(filter(None, [parts["intro"], code, url, parts["outro"]])),
        locale=locale,
        code=code,
        link=url,
        subject=subject,
        html=_PAGE.format(secret=secret.format_map(escaped), **escaped),
    )


def call(to: Address, parts: Mapping[str, str], *, locale: str, code: str, about: str) -> Message:
    intro, again, spelt = parts["intro"], parts["again"], ", ".join(code)
    intro = f"{about}. {intro}" if about else intro
    digits = "".join(map(_DIGIT.format, code))
    return Message(
        Channel.VOICE,
        to,
        text=f"{intro} {spelt}. {again} {spelt}.",
        locale=locale,
        ssml=_SPEECH.format(intro=escape(intro), again=escape(again), digits=digits),
        voice=parts["voice"],
        code=code,
    )
