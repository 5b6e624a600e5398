"""Where the template and the default policy are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = _PACKAGE.parent / "onetime_project"

ROOT = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parents[1]
TEMPLATE = ROOT / "template.yaml"
POLICY = ROOT / "layers" / "shared" / "policy.toml"
CLIENT = ROOT / "clients" / "javascript"
OPENAPI = ROOT / "docs" / "openapi.json"
