"""The JavaScript client, as a test calls it."""

from tests.support.app import EMAIL, PASSWORD

CREATE = """async (options) => {
    const { createClient } = await import("/onetime.js");
    window.ends = 0;
    window.onetime = createClient({ ...options, onSessionEnd: () => ends++ });
}"""
CALL = """([name, args]) => onetime[name](...args).then(
    (answer) => answer ?? null,
    ({ code, message, earlier }) => ({ code, message, earlier }),
)"""
NO_WAITS = """
const later = setTimeout;
window.setTimeout = (action, ms) => later(action, ms < 5000 ? 0 : ms);
"""
LOGIN = {"login": EMAIL, "password": PASSWORD}


class Client:
    """Calls the client's method of any name. A rejection comes back as its code and sentence."""

    def __init__(self, page, site, **options):
        self.page, self._site, self._options = page, site, options
        page.add_init_script(NO_WAITS)
        self.reload()

    def reload(self, **options):
        self.page.goto(self._site)
        self.page.evaluate(CREATE, self._options | options)

    def __getattr__(self, name):
        return lambda *args: self.page.evaluate(CALL, [name, list(args)])


def requests_to(page, path):
    made = []
    page.on("request", lambda r: made.append(r) if r.url.endswith(path) else None)
    return made
