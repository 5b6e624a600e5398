import re
import shutil
import subprocess

import pytest

from onetime_tools import project
from onetime_tools.local.template import document

PAGES = [
    page
    for place in ("", "docs/", "docs/guides/", "examples/*/", "clients/*/")
    for page in project.ROOT.glob(f"{place}*.md")
]


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="It needs curl and jq.")
def test_the_readmes_example_verifies_a_phone_number(served):
    readme = (project.ROOT / "README.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```sh\nURL=\S+\n(.*?)```", readme, re.DOTALL)

    output = subprocess.check_output(["sh", "-ec", f"URL={served.stack.url}\n{script}"], text=True)

    assert output.startswith('{"proof":"ey')


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page

        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_parameter_is_documented():
    page = (project.ROOT / "docs/configuration.md").read_text(encoding="utf-8")

    assert [name for name in document()["Parameters"] if f"`{name}`" not in page] == []
