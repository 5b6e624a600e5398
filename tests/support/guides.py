"""Reads the code blocks of docs/guides."""

import re

from onetime_tools import project


def blocks_of(guide):
    text = (project.ROOT / f"docs/guides/{guide}.md").read_text(encoding="utf-8")
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def script_of(guide):
    """Join the commands. A block of source is saved under the name in its first line."""
    return "".join(
        text if kind == "sh" else f"cat > {text.split()[1]} <<'END'\n{text}END\n"
        for kind, text in blocks_of(guide)
        if kind in ("sh", "python", "js")
    )
