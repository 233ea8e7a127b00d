// Review's keys and upload, and pages that keep themselves current. Everything else works without this file.
"use strict";

const REFRESH_MS = 10000;

document.addEventListener("keydown", (event) => {
  // A key that is held down must not decide items that nobody has read.
  if (event.repeat || event.isComposing || event.altKey) return;
  const control = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter" && event.target.matches("textarea")) control("a")?.click();
  } else if (event.target.matches("textarea, select, input:not([type=radio], [type=file])")) {
    const done = event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"));
    if (done && event.target.dataset.key) {
      event.preventDefault();
      event.target.blur();
    }
  } else {
    // On a layout without Latin letters, the key in the same place serves.
    const latin = /^[ -~]+$/.test(event.key);
    const target = control((latin ? event.key : event.code.replace("Key", "")).toLowerCase());
    if (!target) return;
    event.preventDefault();
    target.focus();
    if (target.matches("a, button, [type=radio]")) target.click();
    else target.select();
  }
});

// One decision a screen: a second key, pressed while the next item loads, would change the first.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - sentAt < REFRESH_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
addEventListener("pageshow", () => (sentAt = -Infinity));

async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
}

document.addEventListener("change", async ({ target }) => {
  if (!target.dataset.upload || !target.files.length) return;
  const address = new URL(target.dataset.upload, location.href);
  address.searchParams.set("reviewer", document.querySelector("[name=reviewer]").value);
  const response = await fetch(address, { method: "POST", body: target.files[0] }).catch(() => null);
  const outcome = response && (await pageOf(response));
  target.value = "";
  if (outcome) document.querySelector("main").replaceWith(outcome);
  else alert("The sheet was not uploaded. Reload the page, and try again.");
});

function inUse(main) {
  const held = main.querySelector(":focus, details[open], :popover-open");
  return held || !getSelection().isCollapsed;
}

async function keepCurrent() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  if (!document.hidden) {
    let fresh = null;
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(3 * REFRESH_MS) });
      if (response.ok && !response.redirected) fresh = await pageOf(response);
    } catch {
      // The service is away, which the badge says.
    }
    const changed = fresh && !fresh.isEqualNode(main);
    const waits = changed && inUse(main);
    document.getElementById("stale").hidden = Boolean(fresh) && !waits;
    if (changed && !waits) main.replaceWith(fresh);
  }
  setTimeout(keepCurrent, REFRESH_MS);
}
setTimeout(keepCurrent, REFRESH_MS);
