// What the local stack serves in place of Turnstile's script: a frame with one checkbox.

{
  const source = new URL(document.currentScript.src);
  window.turnstile = {
    render(selector, { action, callback }) {
      const frame = Object.assign(document.createElement("iframe"), { title: "Captcha", width: 260, height: 65 });
      frame.src = `${source.origin}/widget?${new URLSearchParams({ action, hostname: location.hostname })}`;
      frame.style.border = "0";
      addEventListener("message", (event) => event.source === frame.contentWindow && callback(event.data));
      document.querySelector(selector).append(frame);
    },
  };
  window[source.searchParams.get("onload")]();
}
