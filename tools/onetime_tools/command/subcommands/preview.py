"""`onetime preview`: every message and page of a brand, as one file for a browser."""

import re
import tempfile
import webbrowser
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from html import escape
from itertools import count
from pathlib import Path
from typing import Annotated

import langcodes
import typer

from onetime.core.caller import Anonymous, Caller
from onetime.core.channels import Channel
from onetime.core.models import DEFAULT_BRAND
from onetime.core.policy import Policy
from onetime.pages.hosted import ShowLinkPage, link_page, page
from onetime.wording.brands import Brand, Brands
from onetime.wording.composer import fits, sms_length
from onetime.wording.layouts import LOGO_ID, fill
from onetime.wording.message import Message
from onetime_tools import samples
from onetime_tools.command.team_file import EnvOption, TeamFile, prepared_with
from onetime_tools.errors import CommandError
from onetime_tools.local.template import Template
from onetime_tools.output import AsJson, console, errors, print_json, print_table

_SHEET = Path(__file__).with_name("preview.html")
_ANY_VALUES = dict.fromkeys(("code", "minutes", "life"), "")
_LINK_PAGE_STATES = ("ask", "choose", "done", "invalid", "unsaved", "cut")


@dataclass(frozen=True)
class Shown:
    name: str
    """That of its text in the policy."""
    kind: str
    locale: str
    text: str | None = None
    subject: str | None = None
    sender: str | None = None
    html: str | None = None
    length: int | None = None
    encoding: str | None = None
    segments: int | None = None
    note: str | None = None


def preview(
    brand: Annotated[str, typer.Option(help="One of the policy's brands.")] = DEFAULT_BRAND,
    locale: Annotated[
        str | None, typer.Option(help="A language, such as ja. Default: the policy's.")
    ] = None,
    env: EnvOption = None,
    policy: Annotated[
        Path | None, typer.Option(help="A TOML file of settings to lay over the policy.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the page there, and open no browser.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show every message and page in a browser, with each SMS's length. Nothing is sent."""
    team = TeamFile.read() if env else TeamFile.find()
    target = team.target(env) if team else None
    parameters = target.all_parameters() if target else Template("", {}).parameters
    prepared = prepared_with(target, policy)
    rules, locale = prepared.policy, locale or prepared.policy.messages.default_locale
    if brand not in rules.brands:
        raise CommandError(f"The policy has no brand {brand}. It has {', '.join(rules.brands)}.")
    if not langcodes.tag_is_valid(locale):
        raise CommandError(f"--locale takes a language's tag, such as ja or pt-BR, not {locale}.")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(prepared.write(Path(folder))["BRAND_FILES"])
        name = " ".join(parameters["AppName"].split())
        brands = Brands(rules, files, name, parameters["EmailSender"], parameters["LinkUrl"])
        url = parameters["PublicUrl"] or "https://your-stack.example"
        own = brands[brand]
        mails, texts = (
            samples.to_an_inbox(own, rules, locale, url),
            samples.to_a_phone(own, rules, locale),
        )
        shown = [_of(own, *sample) for sample in mails]
        shown += _pages(brands, brand, rules, locale)
        shown += (_of(own, *sample) for sample in texts)
    if out or not as_json:
        out = _write(out, f"{own.name(locale)} · {brand} · {locale}", shown)
    if as_json:
        print_json({"brand": brand, "locale": locale, "items": list(map(asdict, shown))})
        return
    columns = ("name", "locale", "length", "encoding", "segments", "note")
    print_table([{c: getattr(sms, c) for c in columns} for sms in shown if sms.segments])
    if len(languages := sorted({each.locale for each in shown})) > 1:
        errors.print(f"Some texts are lacking in {locale}, so these are in {', '.join(languages)}.")
    console.print(f"\nEvery message and page is in {out}")


def _of(brand: Brand, name: str, message: Message) -> Shown:
    text, locale = message.text, message.locale
    if message.channel is Channel.VOICE:
        return Shown(name, "call", locale, text)
    if message.channel is Channel.EMAIL:
        html = message.html.replace(f"cid:{LOGO_ID}", brand.logo.data_url if brand.logo else "")
        sender = f"{message.sender_name} <{message.sender or 'no EmailSender yet'}>"
        return Shown(name, "mail", locale, text, message.subject, sender, html)
    (length, is_gsm), segments = (
        sms_length(text),
        next(n for n in count(1) if fits(text, segments=n)),
    )
    encoding = "GSM-7" if is_gsm else "UCS-2"
    has_the_name = "{app}" in brand.render(name, locale, app="{app}", **_ANY_VALUES)["text"]
    note = (
        "The name is changed to fit." if has_the_name and brand.name(locale) not in text else None
    )
    return Shown(
        name, "sms", locale, text, length=length, encoding=encoding, segments=segments, note=note
    )


def _pages(brands: Brands, brand_id: str, policy: Policy, wanted: str) -> Iterator[Shown]:
    """Show each state that a page's script can bring it to."""
    brand, request = brands[brand_id], ShowLinkPage(locale=wanted, brand=brand_id)
    link = link_page(request, Caller(Anonymous(), ""), brands, policy.accounts).body
    for state in _LINK_PAGE_STATES:
        html = _revealing(state, link.replace('id="ask"', 'id="ask" hidden'))
        yield Shown(
            f"link_page:{state}", "page", brand.texts.choose([wanted], "link_page"), html=html
        )
    locale = brand.texts.choose([wanted], "captcha_page")
    captcha = page("captcha", brand, locale, brand.render("captcha_page", locale), {}, {})
    for state in ("loading", "failed"):
        yield Shown(f"captcha_page:{state}", "page", locale, html=_revealing(state, captcha.body))


def _revealing(part: str, html: str) -> str:
    still = re.sub(r"(?s)<(script|noscript)\b.*?</\1>", "", html)
    return re.sub(rf'(id="{part}"[^>]*) hidden', r"\1", still)


def _write(out: Path | None, title: str, shown: list[Shown]) -> Path:
    top, card, bottom = _SHEET.read_text("utf-8").split("<!-- card -->")
    cards = (
        # `fill` would turn a frame's line breaks into <br>.
        fill(card, {name: str(value or "") for name, value in asdict(each).items()}).replace(
            "<iframe ", f'<iframe srcdoc="{escape(each.html or "")}" '
        )
        for each in shown
    )
    path = out or Path(tempfile.mkdtemp(prefix="onetime-"), "preview.html")
    try:
        path.write_text(fill(top, {"title": title}) + "".join(cards) + bottom, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"{path} cannot be written ({error.strerror}).") from None
    if out is None and console.is_terminal:
        webbrowser.open(path.as_uri())
    return path
