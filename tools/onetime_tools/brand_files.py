"""Checks a brand's logo and mail layout, and turns them into the files that ship with a stack."""

import io
import re
import warnings
from html.parser import HTMLParser
from itertools import product
from pathlib import Path

import webencodings

from onetime.wording.brands import LOGO_BOX
from onetime.wording.layouts import fill

_MOST_LOGO_BYTES, _MOST_LOGO_PIXELS = 5_000_000, 25_000_000
_MOST_LAYOUT_BYTES = 90_000  # Gmail cuts a mail off at 102 kB, and the code may come after that.
_FAINTEST = 235  # Of 255, which is white.
_SHARPNESS = 3  # The pixels of a phone's screen in one of CSS.

_TEXTS = ("subject", "intro", "outro", "button", "copy", "name", "caption")
_SECRETS = ("code", "link")
# These hold no text of a user's, and can stand anywhere.
_STYLING = "logo logo_width logo_height color on_color locale direction word_break"
_SLOTS = (*_TEXTS, *_SECRETS, *_STYLING.split())
_KINDS = {
    "a mail with a code": {"code"},
    "a mail with a link": {"link", "button", "copy"},
    "a notice": set(),
}
_READ_AS_TEXT = ("alt", "title", "aria-label")
# Its first letter would start a tag's name, and its space would end an unquoted attribute.
_MARK = "s\ue000{} \ue001"
_MARKED = re.compile("\ue000(\\w+)")


def read_logo(path: Path) -> bytes:
    """Return the logo as a PNG that is small enough to go with every mail, or raise ValueError."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    source = io.BytesIO(_read(path, _MOST_LOGO_BYTES))
    too_large = f"it has over {_MOST_LOGO_PIXELS:,} pixels. Save a smaller copy"
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(source, formats=["PNG", "JPEG", "GIF", "WEBP"])
        if image.width * image.height > _MOST_LOGO_PIXELS:
            raise ValueError(too_large)
        upright = ImageOps.exif_transpose(image)
        # Pillow would clip 16 bits of grey to white, where it scales other depths.
        upright = upright.point(lambda grey: grey / 256) if image.mode == "I;16" else upright
        logo = upright.convert("RGBA")
    except Image.DecompressionBombError:
        raise ValueError(too_large) from None
    except UnidentifiedImageError:
        raise ValueError(
            "it is not a PNG, JPEG, GIF or WebP image. Gmail shows no SVG, so save one as a PNG"
        ) from None
    except (OSError, SyntaxError) as error:
        raise ValueError(f"the image is damaged ({error}). Save it again") from None
    # A mail program may drop the style that gives a logo its white ground, so build that in.
    flat = Image.new("RGB", logo.size, "white")
    flat.paste(logo, mask=logo)
    drawn = flat.convert("L").point(lambda grey: grey <= _FAINTEST).getbbox()
    if drawn is None and flat.size != (1, 1):  # A single pixel is a placeholder.
        raise ValueError("it cannot be seen on white, where it is shown. Use its dark version")
    flat = flat.crop(drawn)  # Wide margins would leave only a speck of it.
    flat.thumbnail((LOGO_BOX[0] * _SHARPNESS, LOGO_BOX[1] * _SHARPNESS), Image.Resampling.LANCZOS)
    flat.save(png := io.BytesIO(), "PNG", optimize=True)
    return png.getvalue()


def read_layout(path: Path) -> bytes:
    """Return the layout in the form that `layouts.fill` takes, or raise ValueError."""
    try:
        layout, _ = webencodings.decode(_read(path, _MOST_LAYOUT_BYTES), "utf-8", "strict")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as that") from None
    layout = re.sub(r"\{\{\s*([#^/]?)\s*(\w+)\s*\}\}", r"{{\1\2}}", layout.replace("\r\n", "\n"))
    _require_well_formed(layout)
    for (kind, own), without in product(_KINDS.items(), ["logo", "caption", ""]):
        others = set().union(*_KINDS.values()) - own
        slots = {s: _MARK.format(s) for s in (*_TEXTS, *_SECRETS) if s not in others}
        slots |= dict.fromkeys(_STYLING.split(), "1") | {"logo": "cid:logo"} | {without: ""}
        _Reader(fill(layout, slots)).require(kind, own)
    # SES's click tracker would send the link's token through its own server.
    link = r"(?i)(?:ses:no-track\s+)?href\s*=\s*([\"'])\s*\{\{link\}\}\s*\1"
    return re.sub(link, 'ses:no-track href="{{link}}"', layout).encode()


def _read(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        advice = "Name a file beside your settings, or by its path from there"
        raise ValueError(f"it cannot be read ({error.strerror}). {advice}") from None
    if len(content) > most:
        raise ValueError(f"it is larger than {most // 1000:,} kB")
    return content


def _require_well_formed(layout: str) -> None:
    sections: list[str] = []
    for found in re.finditer(r"\{\{(?:([#^/]?)(\w+)\}\})?", layout):
        (sign, name), line = found.groups(), layout.count("\n", 0, found.start()) + 1
        if name not in _SLOTS:
            what = (
                f"{found[0]} is no slot"
                if name
                else "{{ starts no slot like {{code}}, nor a section like {{#code}}"
            )
            raise ValueError(f"line {line}: {what}. The slots are {', '.join(_SLOTS)}")
        if sign == "/" and sections[-1:] != [name]:
            raise ValueError(f"line {line}: {found[0]} does not end the section that is open")
        if sign == "/":
            sections.pop()
        elif sign and name in sections:
            raise ValueError(f"line {line}: {found[0]} is inside a section of the same name")
        elif sign:
            sections.append(name)
    if sections:
        raise ValueError(f"a section is not ended with {{{{/{sections[-1]}}}}}")


class _Reader(HTMLParser):
    """Reads a filled layout as a mail program would, to see where each slot's text has landed."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._shown: set[str] = set()
        self._inside = ""
        try:
            self.feed(html)
            self.close()
        except AssertionError as error:  # How Python's parser reports a <![ that it cannot read.
            raise ValueError(f"its HTML cannot be read: {error}") from None

    def require(self, kind: str, own: set[str]) -> None:
        # `intro` says what a code is for, and `outro` what to do if it was not the reader.
        for slot in (*own.intersection(_SECRETS), "intro", "outro"):
            if slot not in self._shown:
                raise ValueError(f"{kind} would not show {{{{{slot}}}}}. Add it to the body")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._inside = tag
        _refuse_any(tag, "is in a tag's name")
        for name, value in ((name, value or "") for name, value in attrs):
            _refuse_any(name, "is in a tag, outside any attribute")
            if value.count("\ue000") != value.count("\ue001"):
                _refuse_any(value, f"is in {name}, which needs quotes around its value")
            # Outlook's buttons are shapes, such as <v:roundrect>.
            is_a_link = name == "href" and (tag == "a" or tag.startswith("v:"))
            is_a_summary = name == "content" and "http-equiv" not in dict(attrs)
            if is_a_link and value.strip() == _MARK.format("link"):
                self._shown |= {"link"} if tag == "a" else set()
            elif is_a_link and _MARK.format("link") in value:
                raise ValueError("{{link}} has to be the whole href, with nothing added to it")
            elif is_a_link and not value.strip():
                raise ValueError(
                    "some mails would have an empty link. Put it inside {{#link}}…{{/link}}"
                )
            elif name not in _READ_AS_TEXT and not is_a_summary:
                _refuse_any(value, f"is in the attribute {name} of <{tag}>, where it is not text")
        source = (dict(attrs).get("src") or "").strip()
        if tag == "img" and source and not re.match(r"(?i)(https?|cid|data):", source):
            raise ValueError(f"the image {source} would not load in a mail. Give its https:// URL")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag in ("script", "style"):  # In HTML, <style/> opens the element and does not end it.
            self.set_cdata_mode(tag)

    def handle_endtag(self, tag: str) -> None:
        self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside in ("script", "style"):
            _refuse_any(data, f"is in <{self._inside}>, where it is not text")
        elif self._inside not in ("title", "template"):
            self._shown.update(_MARKED.findall(data))

    def handle_comment(self, data: str) -> None:
        if data.startswith("[if"):  # Outlook reads the HTML in a conditional comment.
            _Reader(data)


def _refuse_any(html: str, fault: str) -> None:
    if found := _MARKED.search(html):
        raise ValueError(f"{{{{{found[1]}}}}} {fault}")
