"""Each client, installed away from the checkout, runs the examples in its README."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onetime_tools import project
from onetime_tools.contributors.bench.programs import UV
from onetime_tools.contributors.clients import CLIENTS
from onetime_tools.local.provision import ADMIN_KEY
from tests.clients.devices import java, kotlin_libraries
from tests.support.app import EMAIL, PASSWORD, PHONE

pytestmark = pytest.mark.slow

GIT_URL = f"git+{project.ROOT.as_uri()}"
TOOLS = project.ROOT / "node_modules"

AROUND_THE_JAVASCRIPT = """
const askForCode = async () => (await (await fetch("%s/_local/messages")).json()).at(-1).code;
const [useProof, showError] = [console.log, console.log];
"""
ASYNC_STORAGE = """
const all = new Map();
export default {
  getItem: async (key) => all.get(key) ?? null,
  setItem: async (key, value) => void all.set(key, value),
  removeItem: async (key) => void all.delete(key),
};
"""
TYPED_APP = """
import { createClient, OnetimeError, type Session } from "onetime-client";

declare const storage: {
  getItem(key: string): Promise<string | null>;
  setItem(key: string, value: string): Promise<void>;
  removeItem(key: string): Promise<void>;
};
const session: Promise<Session | null> = createClient({ url: "", storage }).session();
// @ts-expect-error An asynchronous store's session has to be awaited.
createClient({ url: "", storage }).session()?.account_id;
const inAPage: Session | null = createClient({ url: "" }).session();
export const all = [session, inAPage, OnetimeError];
"""
TYPED_PAGE = """
import { createClient, type Client, type Options } from "onetime-client";

const noting = (url: string, init: RequestInit) => fetch(url, init);
const options: Options = { url: "", storage: sessionStorage, fetch: noting };
export const client: Client = createClient(options);
export const named: ReturnType<typeof createClient> = client;
createClient({ url: "", fetch }).autofillPasskey(new AbortController().signal);
"""
AROUND_THE_KOTLIN = """
object context { val noBackupFilesDir = java.io.File("files") }
fun askForCode(length: Int): String {
    val inbox = org.json.JSONArray(java.net.URI("%s/_local/messages").toURL().readText())
    return inbox.getJSONObject(0).getString("code").take(length)
}
fun useProof(proof: String) = println(proof)
fun showError(sentence: String) = println(sentence)
fun main() {
    kotlinx.coroutines.runBlocking { verifyPhone("010-2345-6789") }
    kotlin.system.exitProcess(0)
}
"""
TYPED_BACKEND = """
from typing import assert_type
from onetime_client import AsyncOnetime, Onetime

assert_type(Onetime().send_code(channel="sms", to="")["code_length"], int)
Onetime().send_code(channel="fax", to="")  # type: ignore[arg-type]
Onetime().send_code(channel="sms")  # type: ignore[call-arg]

async def use(onetime: AsyncOnetime) -> None:
    assert_type((await onetime.verify_session(""))["sub"], str)
    async for account in onetime.list_accounts():
        assert_type(account["email"], str | None)
"""
MOVING_THE_CLOCK = """
def test_a_code_and_a_session_expire(onetime_stack):
    shop, phone = app.test_client(), {"phone": "010-2345-6789"}
    token, backend = onetime_stack.session(claims={"role": "admin"}), Onetime()
    assert backend.verify_session(token)["claims"] == {"role": "admin"}
    assert backend.verify_proof(onetime_stack.proof("a@example.com", "x"), purpose="x")
    assert len(onetime_stack.events("code.verified")) == 1
    shop.post("/sign-up", data=phone)
    onetime_stack.advance(3600)
    answer = shop.post("/sign-up/code", data=phone | {"code": onetime_stack.code(phone["phone"])})
    assert answer.json["error"] == "EXPIRED"
    with pytest.raises(UnverifiedError):
        backend.verify_session(token)
    onetime_stack.control("faults", sms="refuse")
"""


def examples_in(client, language, url=""):
    readme = (CLIENTS / client / "README.md").read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", readme, re.DOTALL)
    return [example.replace("https://id.example.com", url) for example in found]


@pytest.fixture
def run(tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("source", ["archive", "git"])
def test_javascript(served, run, tmp_path, source):
    served.account()
    (tmp_path / "package.json").write_text('{"type": "module"}')
    where = GIT_URL if source == "git" else run("npm", "pack", "--silent", project.CLIENT).strip()
    run("npm", "install", "--no-audit", "--no-fund", where)
    assert [each.name for each in tmp_path.glob("node_modules/[!.]*")] == ["onetime-client"]
    stand_in = tmp_path / "node_modules/@react-native-async-storage/async-storage"
    stand_in.mkdir(parents=True)
    (stand_in / "package.json").write_text('{"type": "module", "exports": "./index.js"}')
    (stand_in / "index.js").write_text(ASYNC_STORAGE)
    first, _, native = examples_in("javascript", "js", served.stack.url)
    asking = f"(await headersForYourBackend(...{json.dumps([EMAIL, PASSWORD])})).Authorization"

    node = ["node", "--input-type=module"]
    assert run(*node, input=AROUND_THE_JAVASCRIPT % served.stack.url + first).startswith("ey")
    printed = run(*node, input=f"{native}console.log({asking});")
    assert printed.startswith("Bearer ey")
    for text, libraries in [(TYPED_APP, "es2022"), (TYPED_PAGE, "es2022,dom")]:
        (tmp_path / "use.ts").write_text(text)
        options = ["--strict", "--noEmit", "--module", "nodenext", "--lib", libraries]
        run(TOOLS / ".bin/tsc", *options, "use.ts")


def test_kotlin(served, run, tmp_path):
    libraries = kotlin_libraries()
    jar = shutil.copy(project.ROOT / "dist/onetime-client.jar", tmp_path)
    (example,) = examples_in("kotlin", "kotlin", served.stack.url)
    (tmp_path / "App.kt").write_text(example + AROUND_THE_KOTLIN % served.stack.url)

    compiler = ["bash", TOOLS / "kotlin-compiler/bin/kotlinc", "-Werror"]
    run(*compiler, "App.kt", "-classpath", f"{libraries}:{jar}", "-d", "app.jar")

    assert run(*java(jar, "app.jar"), "AppKt").startswith("ey")


@pytest.mark.parametrize("source", ["archive", "git"])
def test_python(served, run, tmp_path, source):
    where = f"{GIT_URL}#subdirectory=clients/python"
    if source == "archive":
        run(UV, "build", "--out-dir", tmp_path, CLIENTS / "python")
        (where,) = tmp_path.glob("*.whl")
    run(UV, "venv", "--python", sys.executable, "env")
    run(UV, "pip", "install", "--python", "env", where)
    served.account(account_id="5f0c1e7a")
    served.drain()
    first, second, _ = examples_in("python", "python")
    reading = f"httpx.get('{served.stack.url}/_local/messages').json()[-1]['code']"
    script = f"import httpx\ninput = lambda _: {reading}\n{first}{second}print(*emails)"
    variables = {"ONETIME_URL": served.stack.url, "ONETIME_KEY": ADMIN_KEY}

    assert run("env/bin/python", "-c", script, env=variables).split() == [PHONE, EMAIL]
    installed = {each.name for each in tmp_path.glob("env/lib/*/site-packages/*")}
    assert installed.isdisjoint({"onetime", "onetime_tools", "botocore", "pydantic", "pytest"})


def test_a_backend_tests_itself_twenty_times_with_one_number(run, tmp_path):
    run(UV, "venv", "--python", sys.executable, "env")
    run(UV, "pip", "install", "--python", "env", CLIENTS / "python", "pytest", "flask")
    shutil.copytree(project.ROOT / "examples/shop", tmp_path / "examples/shop")
    first = examples_in("python", "python")[-1]
    tests = [first.replace("signs_up", f"signs_up_{number}") for number in range(19)]
    tests.insert(9, MOVING_THE_CLOCK)
    head = "import pytest\nfrom onetime_client import Onetime, UnverifiedError\n"
    (tmp_path / "test_shop.py").write_text(head + "\n".join(tests))
    (tmp_path / "use.py").write_text(TYPED_BACKEND)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    assert len(first.splitlines()) < 10
    assert "20 passed" in run("env/bin/pytest", "test_shop.py", env=os.environ | {"PATH": path})
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", "env/bin/python", "use.py")


def test_the_packages_have_the_services_version():
    files = ["package.json", "clients/javascript/package.json", "clients/kotlin/build.gradle.kts"]
    files += ["pyproject.toml", "clients/python/pyproject.toml"]

    named = (
        re.search(r'^ *"?version"? ?[:=] "(.*)"', (project.ROOT / file).read_text(), re.MULTILINE)
        for file in files
    )

    assert len({match[1] for match in named}) == 1
