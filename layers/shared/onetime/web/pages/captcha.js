const { siteKey, action, origins } = JSON.parse(document.body.dataset.page);

function handOver(token) {
  const bridge = window.onetimeCaptcha // Android and Flutter
    ?? window.webkit?.messageHandlers?.onetimeCaptcha // iOS
    ?? window.ReactNativeWebView;
  bridge?.postMessage(token);
  for (const origin of new Set(origins)) {
    (window.opener ?? window.parent).postMessage({ type: "onetime:captcha", action, token }, origin);
  }
}

window.showWidget = () => turnstile.render("#widget", { sitekey: siteKey, action, callback: handOver });
