// What the local stack serves in place of Turnstile's script: a frame with one checkbox.

{
  const source = new URL(/** @type {HTMLScriptElement} */ (document.currentScript).src);
  /** @type {any} */
  const globals = window;
  globals.turnstile = {
    /**
     * @param {string} selector
     * @param {{action: string, callback: (token: string) => void}} options
     */
    render(selector, { action, callback }) {
      const frame = Object.assign(document.createElement("iframe"), { title: "Captcha", width: 300, height: 65 });
      frame.src = `${source.origin}/widget?${new URLSearchParams({ action, hostname: location.hostname })}`;
      frame.style.border = "0";
      addEventListener("message", (event) => event.source === frame.contentWindow && callback(event.data));
      document.querySelector(selector)?.append(frame);
    },
  };
  globals[source.searchParams.get("onload") ?? ""]();
}
