"""A device with one of the clients on it. Each takes the JavaScript client's calls by name."""

import fcntl
import json
import os
import select
import subprocess
from functools import cache
from itertools import count
from pathlib import Path

from onetime_tools import project
from tests.clients.network import PATIENCE

HERE = Path(__file__).parent
_START_PLAYER = """async ([source, options]) => {
    const { playerOf } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
    const client = { ...await import("/onetime.js"), ...await import("/errors.js") };
    window.player = playerOf(client, options);
}"""


class Device:
    """A refusal comes back as its `code`, `message` and `earlier`."""

    def __init__(self, network):
        self._app, self._ids = network.app, count()
        self._options = {"url": network.url, "offset": 0, "canSolve": True}
        self._launch()

    def __getattr__(self, name):
        return lambda *args: self.finish(self.start(name, *args))

    def start(self, name, *args):
        """Make a call without waiting for it. Pass the result to `finish`."""
        self._start(call := next(self._ids), name, list(args))
        return call

    def restart(self, **options):
        """End the app at once, whatever it is doing, and open it again."""
        self.close()
        self._options |= options
        self._launch()

    def let_pass(self, seconds):
        self._app.advance(seconds)
        self._options["offset"] += seconds * 1000
        self.advance(seconds * 1000)


class Chromium(Device):
    def __init__(self, network, page, site):
        self._page, self._site = page, site
        super().__init__(network)

    def _launch(self):
        self._page.goto(self._site)
        self._page.evaluate(_START_PLAYER, [(HERE / "player.js").read_text(), self._options])

    def _start(self, *call):
        self._page.evaluate("(call) => player.start(...call)", list(call))

    def finish(self, call):
        return self._page.evaluate("(call) => player.finish(call)", call)

    def stored(self):
        return self._page.evaluate("JSON.stringify(localStorage)")

    def close(self):
        self._page.goto("about:blank")


class Process(Device):
    def __init__(self, network, folder, command):
        self._folder, self._command = folder, command
        folder.mkdir()
        super().__init__(network)

    def _launch(self):
        self._process = subprocess.Popen(
            [*self._command, self._folder, json.dumps(self._options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"LC_ALL": "C.UTF-8"},
        )

    def _start(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)

    def finish(self, call):
        self._start(call)
        assert select.select([self._process.stdout], [], [], PATIENCE)[0], "The call never ended."
        return json.loads(self._process.stdout.readline())

    def cancel(self, call):
        """Cancel the call's coroutine."""
        self._start(call, "cancel")
        self.session()  # Commands are taken in order, so the coroutine has now ended.

    def stored(self):
        return "".join(file.read_text() for file in self._folder.iterdir())

    def close(self):
        with self._process:
            self._process.kill()


REACT_NATIVE = ["node", HERE / "react-native.js"]


@cache
def kotlin_libraries():
    """Compile the client and its player, and return the classpath of what they need."""
    with (project.ROOT / "Makefile").open() as makefile:
        fcntl.flock(makefile, fcntl.LOCK_EX)  # Other test processes want the same files.
        command = ["make", "--silent", "--no-print-directory", "kotlin-classpath"]
        return subprocess.check_output(command, cwd=project.ROOT, text=True).splitlines()[-1]


def java(*jars):
    classpath = ":".join([kotlin_libraries(), *map(str, jars)])
    return ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath]


def jvm():
    dist = project.ROOT / "dist"
    return [*java(dist / "onetime-client.jar", dist / "player.jar"), "onetime.PlayerKt"]
