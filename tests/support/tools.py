"""Programs that pin their own dependencies, so uv runs each in an environment of its own."""

from onetime_tools import project

UV = str(project.ROOT / ".tools" / "bin" / "uv")
_RUN = [UV, "tool", "run", "--quiet"]

CLIENT_GENERATOR = [*_RUN, "--from", "openapi-python-client==0.29.1", "openapi-python-client"]
