"""Writes docs/openapi.json."""

from onetime_tools import project
from onetime_tools.contributors.openapi.document import render

project.OPENAPI.write_text(render(), encoding="utf-8")
