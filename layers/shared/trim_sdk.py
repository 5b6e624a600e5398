"""Part of the layer's build: drops the parts of botocore's data that no function uses.

To make its first client, botocore looks through 400 service models and parses every service's
endpoints, and this one's documentation and operations.
"""

import gzip
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

SERVICES = {
    "dynamodb",
    "events",
    "lambda",
    "pinpoint-sms-voice-v2",
    "secretsmanager",
    "sesv2",
    "sns",
    "sqs",
}


def trim(data: Path, code: Path) -> None:
    for folder in data.iterdir():
        if folder.is_dir() and folder.name not in SERVICES:
            shutil.rmtree(folder)

    prefixes, words = set(), _words_in(code)
    for path in data.glob("*/*/service-2.json.gz"):
        model = json.loads(gzip.decompress(path.read_bytes()), object_hook=_undocumented)
        _keep_named_operations(model, words)
        path.write_bytes(gzip.compress(json.dumps(model).encode(), mtime=0))
        prefixes.add(model["metadata"]["endpointPrefix"])
    if len(prefixes) != len(SERVICES):
        sys.exit("botocore's data is no longer laid out as trim_sdk.py expects.")

    endpoints = json.loads((data / "endpoints.json").read_bytes())
    for partition in endpoints["partitions"]:
        partition["services"] = {n: s for n, s in partition["services"].items() if n in prefixes}
    (data / "endpoints.json").write_text(json.dumps(endpoints))


def _words_in(code: Path) -> set[str]:
    """Spell them so that a client's method matches its operation: `send_email`, `SendEmail`."""
    text = " ".join(path.read_text(encoding="utf-8") for path in code.rglob("*.py"))
    return set(re.findall(r"\w+", text.lower().replace("_", "")))


def _keep_named_operations(model: dict[str, Any], words: set[str]) -> None:
    """Keep the operations that the code names anywhere, and the shapes that those are made of."""
    model["operations"] = {n: o for n, o in model["operations"].items() if n.lower() in words}
    kept: dict[str, Any] = {}
    unread = [model["operations"]]
    while unread:
        for name in re.findall(r'"shape": "(\w+)"', json.dumps(unread.pop())):
            if name not in kept:
                kept[name] = model["shapes"][name]
                unread.append(kept[name])
    model["shapes"] = kept


def _undocumented(node: dict[str, Any]) -> dict[str, Any]:
    return node | {"documentation": ""} if isinstance(node.get("documentation"), str) else node


if __name__ == "__main__":
    trim(Path(sys.argv[1]), Path(__file__).with_name("onetime"))
