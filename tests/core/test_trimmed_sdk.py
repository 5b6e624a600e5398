"""The layer's build drops most of botocore's data, and must keep all that a call needs."""

import gzip
import json
import re
import runpy
import shutil
from pathlib import Path

import botocore
import pytest
from botocore import xform_name

from onetime_tools import project

LAYER = project.ROOT / "layers/shared"
SCRIPT = runpy.run_path(str(LAYER / "trim_sdk.py"))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    original, data = Path(botocore.__file__).with_name("data"), tmp_path_factory.mktemp("data")
    shutil.copy(original / "endpoints.json", data)
    for service in SCRIPT["SERVICES"]:
        shutil.copytree(original / service, data / service)
    SCRIPT["trim"](data)
    newest = (max(data.glob(f"{service}/*/service-2.json.gz")) for service in SCRIPT["SERVICES"])
    return [json.loads(gzip.decompress(path.read_bytes())) for path in newest]


def test_it_keeps_each_operation_that_is_called(models):
    source = "".join(path.read_text() for path in LAYER.rglob("*.py"))
    called = set(re.findall(r"\b_?client\.(\w+)", source)) - {"exceptions", "meta"}

    kept = {xform_name(name) for model in models for name in model["operations"]}

    assert {"send_message", "publish", "send_email"} <= called <= kept
