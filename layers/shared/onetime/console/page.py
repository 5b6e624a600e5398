"""The operator's console, as one response that holds its styles and all of its scripts.

A request for each script would start a dozen functions at once, and could mix two versions during
a deploy. So an import map gives the browser each module as a data URL.
"""

import json
import secrets
from base64 import b64encode
from dataclasses import replace
from functools import cache
from html import escape
from pathlib import Path
from string import Template

from onetime.core.channels import Channel
from onetime.core.settings import Settings
from onetime.pages.hosted import html_response
from onetime.web.http import HttpResponse

_FOLDER = Path(__file__).parent
_RULES = {
    "connect-src": "'self'",
    # Trusted Types make the browser throw if a script tries to parse any text as HTML.
    "require-trusted-types-for": "'script'",
    "trusted-types": "'none'",
}


def console_page(stack: Settings, public_url: str) -> HttpResponse:
    nonce = secrets.token_urlsafe(16)
    html, style, import_map = sources()
    data = json.dumps(
        {"publicUrl": public_url, "channels": list(Channel), "features": stack.features}
    )
    body = html.substitute(
        nonce=nonce,
        style=style,
        import_map=import_map,
        app_name=escape(stack.app_name),
        data=escape(data),
    )
    response = html_response(body, nonce, _RULES)
    # Another page of this origin could otherwise open the console, and read the key as it is typed.
    return replace(
        response, headers={**response.headers, "Cross-Origin-Opener-Policy": "same-origin"}
    )


@cache
def sources() -> tuple[Template, str, str]:
    """Return the page's HTML, its styles and its import map."""
    modules = {f"console/{path.name}": _data_url(path) for path in _FOLDER.glob("scripts/*.js")}
    return (
        Template((_FOLDER / "console.html").read_text("utf-8")),
        (_FOLDER / "console.css").read_text("utf-8"),
        json.dumps({"imports": modules}, sort_keys=True),
    )


def _data_url(script: Path) -> str:
    # Relative imports do not work from a data URL, so rewrite them to the names in the import map.
    source = script.read_text("utf-8").replace(' from "./', ' from "console/')
    named = f"{source}//# sourceURL=console/{script.name}"
    return f"data:text/javascript;base64,{b64encode(named.encode()).decode()}"
