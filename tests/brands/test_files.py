"""A team's own layout, logo and colour: what is refused, and what stays text."""

import io

import pytest
from PIL import Image

from onetime.core.errors import ConfigurationError
from onetime.wording.brands import DEFAULT_LAYOUT, Logo
from onetime_tools import brand_files, preflight, project
from tests.support.app import EMAIL, PASSWORD
from tests.support.brands import LAYOUT, PARTNER_SERVICE, image
from tests.support.faults import requests_of

MARKUP = '"><b>{{code}}</b>&'
ESCAPED = "&quot;&gt;&lt;b&gt;{{code}}&lt;/b&gt;&amp;"


def prepared(tmp_path, **settings):
    """Prepare a brand. A setting of bytes is a file's content."""
    for name, content in settings.items():
        if isinstance(content, bytes):
            (tmp_path / name).write_bytes(content)
            settings[name] = str(tmp_path / name)
    return preflight.prepare({"brands": {"shop": settings}})


@pytest.mark.stack(f"[brands.default]\nname = '{MARKUP}'\nmail_layout = 'mail.html'")
def test_markup_in_a_name_an_about_or_a_login_stays_text(app):
    app.send(EMAIL, about=MARKUP, bearer="local-admin-key")
    login = "o'hara&lt+{{link}}@example.com"
    app.account(email=login)
    app.me(app.log_in(login=login), "/email", email="new@example.com", password=PASSWORD)
    app.drain()

    code, link = (mail["html"] for mail in app.messages())
    assert f'<header title="{ESCAPED}">Ours: {ESCAPED}</header>' in code
    assert f"<br><br>{ESCAPED}</p>" in code
    assert code.count("<b>") == code.count(app.code(EMAIL)) == 1
    assert "o&#x27;hara&amp;lt+{{link}}@example.com" in link
    assert f'<a ses:no-track href="{app.messages()[1]["link"]}">Use this address</a>' in link
    assert "<a " not in code


@pytest.mark.stack("[brands.default]\nlogo = 'wide.png'\nmail_layout = 'mail.html'")
def test_a_layout_without_the_logo_gets_no_stray_attachment(app):
    sent = requests_of(app, "ses:", lambda: app.send(EMAIL)).request.get_json(force=True)

    assert sent["Content"]["Simple"].keys() == {"Subject", "Body"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<b>{{code}}</b>", "", "a mail with a code would not show {{code}}"),
        ("<b>{{code}}</b>", "<!-- {{code}} -->", "would not show {{code}}"),
        ("<b>{{code}}</b>", '<img alt="{{code}}">', "would not show {{code}}"),
        ("<b>{{code}}</b>", "{{#link}}{{code}}{{/link}}", "would not show {{code}}"),
        ("<b>{{code}}</b>", "{{#logo}}{{code}}{{/logo}}", "would not show {{code}}"),
        ('href="{{link}}"', 'href="https://shop.example"', "with a link would not show {{link}}"),
        ("<p>{{intro}}</p>", "{{#code}}{{intro}}{{/code}}", "a link would not show {{intro}}"),
        ("{{outro}}", "", "would not show {{outro}}"),
        ("{{code}}", "{{cdoe}}", "line 3: {{cdoe}} is no slot"),
        ("{{intro}}", "{{{intro}}}", "line 2: {{ starts no slot"),
        ("{{intro}}", "{{ intro | safe }}", "starts no slot"),
        ("{{/link}}", "", "not ended with {{/link}}"),
        ("{{/code}}", "{{/link}}", "does not end the section"),
        ('title="{{name}}"', "title={{name}}", "{{name}} is in title, which needs quotes"),
        ('title="{{name}}"', "onclick=\"f('{{name}}')\"", "attribute onclick"),
        ('title="{{name}}"', "{{name}}", "outside any attribute"),
        ("<footer>", "<{{name}}>", "in a tag's name"),
        ("<footer>", '<a href="{{intro}}">', "attribute href"),
        ("<footer>", '<img src="https://t.example/?{{link}}">', "{{link}} is in the attribute src"),
        ("<footer>", "<script>'{{intro}}'</script>", "{{intro}} is in <script>"),
        ("margin:0", "content:'{{name}}'", "{{name}} is in <style>"),
        ("<footer>", "<!--[if mso]><td id={{name}}><![endif]-->", "{{name}} is in id"),
        ("<footer>", "<style/>{{name}}</style>", "{{name}} is in <style>"),
        ("<footer>", '<meta http-equiv="refresh" content="{{link}}">', "attribute content"),
        ('href="{{link}}"', 'href="{{link}}?utm_source=mail"', "has to be the whole href"),
        ("<footer>", '<a href="{{link}}">', "empty link. Put it inside {{#link}}"),
        ("<footer>", '<img src="images/banner.png">', "images/banner.png would not load"),
        ("<footer>", "x" * 90_000, "larger than 90 kB"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_layout_is_refused_with_its_file_and_the_cause(tmp_path, old, new, cause):
    with pytest.raises(ConfigurationError) as refused:
        prepared(tmp_path, mail_layout=LAYOUT.replace(old, new).encode())

    assert str(refused.value).startswith(f"brands.shop.mail_layout: {tmp_path}/mail_layout: ")
    assert cause in str(refused.value)


@pytest.mark.parametrize(
    "more",
    [
        '<!--[if mso]><v:rect href="{{link}}">{{button}}</v:rect><![endif]-->',
        "<!--[if !mso]><!--><p>{{name}}</p><!--<![endif]-->",
        '<meta property="og:title" content="{{subject}}"/>',
        "<a HREF = '\n  {{link}} '>{{link}}</a>",
        "<!-- see <![notes] -->",
        "<style>@media screen{p{color:{{color}}}}</style>",
    ],
)
def test_html_as_mail_designers_write_it_is_accepted_and_never_tracked(tmp_path, more):
    (packed,) = prepared(
        tmp_path, mail_layout=LAYOUT.replace("{{/link}}", more + "{{/link}}").encode()
    ).files.values()

    assert packed.lower().count(b"href") == packed.count(b'ses:no-track href="{{link}}"')


def test_a_logo_with_16_bits_of_grey_keeps_its_shade(tmp_path):
    (png,) = prepared(tmp_path, logo=image((9, 9), 0x4000, mode="I;16")).files.values()

    assert Image.open(io.BytesIO(png)).getpixel((0, 0)) == (64, 64, 64)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_copy_of_the_default_layout_works_however_it_was_saved(tmp_path, encoding):
    layout = DEFAULT_LAYOUT.read_text("utf-8").replace("</body>", "가게</body>")
    (tmp_path / "copy.html").write_bytes(layout.replace("\n", "\r\n").encode(encoding))

    assert brand_files.read_layout(tmp_path / "copy.html").decode() == layout


def on_a_clear_canvas(color):
    logo = Image.new("RGBA", (800, 800))
    logo.paste(color, (100, 350, 700, 450))
    logo.save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"logo": "missing.png"}, "logo: missing.png: it cannot be read"),
        ({"logo": "."}, "it cannot be read"),
        ({"logo": "https://shop.example/logo.png"}, "a file beside"),
        ({"logo": b""}, "not a PNG"),
        ({"logo": b"<svg onload='alert(1)'/>"}, "Gmail shows no SVG"),
        ({"logo": image((300, 300))[:-200]}, "damaged"),
        ({"logo": image((6000, 5000), 0, mode="1")}, "pixels"),
        ({"logo": b"0" * 5_000_001}, "larger than 5,000 kB"),
        ({"logo": on_a_clear_canvas("white")}, "cannot be seen on white"),
        ({"mail_layout": "가게".encode("cp949")}, "not UTF-8"),
        ({"color": "teal"}, "color: 'teal' cannot be read: it is written like #0f766e"),
        ({"color": "#fff;background:url(x)"}, "cannot be read"),
        ({"color": "#ffffcc"}, "too pale"),
        ({"colour": "#000"}, "brands.shop.colour: there is no such setting"),
        ({"sender": "Shop <a@shop.example>"}, "bare address"),
        ({"link_url": "http://shop.example"}, "starts with https://"),
        ({"link_url": "https://shop.example/{token}"}, "only placeholder is {locale}"),
        ({"name": "Shop\r\nBcc: a@example.com"}, "one line"),
        ({"name": {"en": " "}}, "one line"),
        ({"name": "x" * 61}, "1 to 60 characters"),
        ({"name": {"jp": "ショップ"}}, "name.jp: that is no language"),
        ({"android_app_hash": "short"}, "android_app_hash: .* 11 characters"),
        ({"texts": {"en": {"code_sms": "{code}"}}}, "code_sms: it is a table"),
        ({"twilio_services": ["VA1"]}, "no service sid"),
        ({"texts": {"en": {"code_sms": {"text": "Hi"}}}}, "shop.texts.en.code_sms.text: it must"),
        ({"autofill_host": "a" * 50 + ".example"}, "brands.shop: texts.*does not fit one SMS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_brand_that_cannot_work_is_refused(tmp_path, settings, cause):
    with pytest.raises(ConfigurationError, match=cause):
        prepared(tmp_path, **settings)


def test_a_twilio_service_stands_for_one_brand():
    brand = {"twilio_services": [PARTNER_SERVICE]}

    with pytest.raises(ConfigurationError, match=f"{PARTNER_SERVICE} is among .* two brands"):
        preflight.prepare({"brands": {"one": brand, "other": brand}})


@pytest.mark.parametrize("color", ["#fee500", "#000", "#0F766E", "#767676"])
def test_any_colour_that_shows_on_white_is_taken(tmp_path, color):
    assert prepared(tmp_path, color=color).policy.brands["shop"].color == color


def turned_sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return image((20, 80), kind="JPEG", exif=exif)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (image((3000, 600)), (220, 44)),
        (image((900, 900), kind="JPEG", mode="CMYK", color=(200, 0, 0, 0)), (44, 44)),
        (image((32, 32), kind="GIF"), (32, 32)),
        (image((500, 100), kind="WEBP"), (220, 44)),
        (turned_sideways(), (80, 20)),
        (on_a_clear_canvas("navy"), (220, 37)),
    ],
    ids=["large", "cmyk", "small", "webp", "sideways", "margins"],
)
def test_a_logo_as_designers_save_it_becomes_a_small_png(tmp_path, source, shown):
    (png,) = prepared(tmp_path, logo=source).files.values()

    assert Logo(png).size == shown
    assert len(png) < 5000


def test_a_changed_file_changes_the_policys_digest_and_a_moved_one_does_not(tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()

    first, moved, changed = (
        prepared(folder, logo=image((9, 9), color)).policy.digest()
        for folder, color in [(tmp_path, "red"), (elsewhere, "red"), (tmp_path, "blue")]
    )

    assert first == moved != changed


def test_the_layout_in_the_docs_is_accepted(tmp_path):
    page = (project.ROOT / "docs/brands.md").read_text("utf-8")
    layout = page.split("```html\n")[1].partition("```")[0]

    (packed,) = prepared(tmp_path, mail_layout=layout.encode()).files.values()

    assert packed.decode() == layout.replace("<a href", "<a ses:no-track href")
