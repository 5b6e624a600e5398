// Makes the JavaScript client's calls for a test, in a browser or in React Native's stand-in.

/** Skip short waits, and let a test move the clock past long ones. */
function takeOverTheClock(offset) {
  const [now, later, cancel, waiting] = [Date.now, setTimeout, clearTimeout, new Map()];
  Date.now = () => now() + offset;
  globalThis.setTimeout = (action, ms) => {
    const timer = later(action, ms < 5000 ? 0 : 2 ** 30);
    if (ms >= 5000) waiting.set(timer, [Date.now() + ms, action]);
    return timer;
  };
  globalThis.clearTimeout = (timer) => (waiting.delete(timer), cancel(timer));
  return (ms) => {
    offset += ms;
    for (const [timer, [due, action]] of [...waiting]) {
      if (due <= Date.now()) (clearTimeout(timer), action());
    }
  };
}

export function playerOf({ createClient, sentenceFor }, { offset, canSolve, ...options }) {
  const advance = takeOverTheClock(offset);
  const person = (what) => async (shown) => {
    const done = await fetch(`${options.url}/person/${what}`, { method: "POST", body: JSON.stringify(shown) });
    return done.json();
  };
  const passkeys = { create: person("create"), get: person("get") };
  const client = createClient({ ...options, passkeys, captcha: canSolve ? person("captcha") : undefined });
  const seen = [];
  client.watchSession((session) => seen.push(session?.account_id ?? null));
  const own = {
    advance,
    sentences: (problems, locale) => problems.map((problem) => sentenceFor(problem, locale)),
    async watched(count) {
      while (seen.length < count) await new Promise((resume) => setTimeout(resume, 0));
      return seen;
    },
    async removePasskey(id) {
      await client.removePasskey(id, await client.proveWithPasskey());
    },
  };
  const running = new Map();
  return {
    start(id, name, args) {
      const call = async () => (await (own[name] ?? client[name])(...args)) ?? null;
      running.set(id, call().catch(({ code, message, earlier }) => ({ code: code ?? "BUG", message, earlier: earlier ?? null })));
    },
    finish: (id) => running.get(id),
  };
}
