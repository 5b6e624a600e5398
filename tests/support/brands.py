"""Two brands, and the files that they name."""

import base64
import io
import re

import pytest
from PIL import Image

PARTNER_SERVICE = "VA" + "b2" * 16
SHOP_HASH, PARTNER_HASH = "FA+9qCX9VSu", "Zx81/pQm0aB"
TWO_BRANDS = f"""
[brands.default]
name = {{ en = "Acorn", ja = "エイコーン" }}
logo = "wide.png"
color = "#0f766e"
autofill_host = "acorn.example"
android_app_hash = "{SHOP_HASH}"

[brands.partner]
name = {{ en = "Oak Pro", ko = "오크 프로" }}
sender = "hello@oak.example"
logo = "square.png"
color = "#fee500"
android_app_hash = "{PARTNER_HASH}"
twilio_services = ["{PARTNER_SERVICE}"]
"""
SHOP, PARTNER = "Acorn <verify@example.com>", "Oak Pro <hello@oak.example>"
LAYOUT = """<html><head><title>{{ subject }}</title><style>p{margin:0}</style></head><body>
<header title="{{name}}">Ours: {{name}}</header><p>{{intro}}</p>
{{#code}}<b>{{code}}</b>{{/code}}{{#link}}<a href="{{link}}">{{button}}</a>{{/link}}
<footer>{{outro}}</footer></body></html>"""


def with_brands(more="", **parameters):
    """`more` starts inside [brands.partner]."""
    return pytest.mark.stack(TWO_BRANDS + more, **parameters)


def image(size, color="teal", kind="PNG", mode="RGB", **options):
    Image.new(mode, size, color).save(saved := io.BytesIO(), kind, **options)
    return saved.getvalue()


def write_files(folder):
    (folder / "wide.png").write_bytes(image((400, 100)))
    (folder / "square.png").write_bytes(image((64, 64), "orange"))
    (folder / "mail.html").write_text(LAYOUT, "utf-8")


def logo_in(html):
    found = re.search(r'src="data:image/png;base64,([^"]+)"', html)
    return found and Image.open(io.BytesIO(base64.b64decode(found[1])))
