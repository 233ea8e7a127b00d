// Review's keys and upload, and pages that keep themselves current. Everything else works without this file.
"use strict";

const REFRESH_MS = 10000;
const WORD_GAP_MS = 400; // keys that come closer together than this may be a word

const control = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

// The keys that have come in quick succession, the label from before them, and the control about to be pressed.
let burst = { text: "", at: -Infinity, label: null, pending: null, timer: 0 };

document.addEventListener("keydown", (event) => {
  // A key that is held down must not decide items that nobody has read.
  if (event.repeat || event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter" && event.target.matches("textarea")) control("a")?.click();
  } else if (event.target.matches("textarea, select, input:not([type=radio], [type=checkbox], [type=file])")) {
    const done = event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"));
    if (done && "field" in event.target.dataset) {
      event.preventDefault();
      event.target.blur();
      burst.at = -Infinity;
    }
  } else if (event.key.length === 1 && (event.key !== " " || burst.pending) && document.querySelector("[data-key]")) {
    event.preventDefault();
    shortcut(event);
  }
});

// Someone who forgets to press C types a word, whose letters must decide nothing. So a key that leaves the
// screen waits a moment, and if another follows, they all go into the reference.
function shortcut(event) {
  if (Date.now() < Number(sessionStorage.deafUntil)) {
    sessionStorage.deafUntil = Date.now() + 2 * WORD_GAP_MS;
    return warn("More keys came right after a decision, and did nothing. If you were typing, undo it.");
  }
  if (!burst.pending && event.timeStamp - burst.at > WORD_GAP_MS) {
    burst = { text: "", label: document.querySelector("[name=label]:checked") };
  }
  const { pending } = burst;
  clearTimeout(burst.timer);
  Object.assign(burst, { text: burst.text + event.key, at: event.timeStamp, pending: null });
  // On a layout without Latin letters, the key in the same place serves.
  const target = control((/^[ -~]$/.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase());
  if (burst.text.length === 2 && pending?.value === "accept" && target?.value === "reject") {
    // Two decisions on one screen: the first stands.
    sessionStorage.deafUntil = Date.now() + 2 * WORD_GAP_MS;
    pending.click();
  } else if (pending || !target) {
    typeInstead();
  } else {
    target.focus();
    if (target.matches("[type=radio]")) target.click();
    else if (!target.matches("a, button")) target.select();
    else Object.assign(burst, { pending: target, timer: setTimeout(press, WORD_GAP_MS) });
  }
}

function press() {
  burst.pending.click();
  burst.pending = null;
}

function typeInstead() {
  const box = control("c");
  if (!box) return;
  for (const label of box.form.elements.label) label.checked = label === burst.label;
  box.focus();
  box.select();
  document.execCommand("insertText", false, burst.text); // unlike setting the value, it can be undone
}

// A draft is kept for as long as the tab is open: through a reload, a lost connection and a new sign-in.
const draft = document.querySelector("[data-draft]");
const decided = document.querySelector("[data-decided]")?.dataset.decided;
for (const key of Object.keys(sessionStorage)) {
  if (key.startsWith(`draft/${decided}/`)) sessionStorage.removeItem(key);
}
if (draft) {
  const key = `draft/${draft.dataset.draft}`;
  for (const [name, value] of JSON.parse(sessionStorage[key] ?? "[]")) {
    if (name !== "without_reference") draft.elements[name].value = value;
  }
  draft.addEventListener("input", () => (sessionStorage[key] = JSON.stringify([...new FormData(draft)])));
  // The address then names the item, since the queue may offer another after a restart or a long pause.
  draft.elements.reference.addEventListener("input", () => history.replaceState(null, "", draft.getAttribute("action")), { once: true });
}

// One decision a screen: a second, sent while the next item loads, would change the first.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (!navigator.onLine && document.getElementById("stale").hidden) {
    // Only once, since a service on this machine answers without a network.
    event.preventDefault();
    warn("You seem to be offline, so nothing was sent. What you typed is kept.");
  } else if (event.timeStamp - sentAt < REFRESH_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
addEventListener("pageshow", () => (sentAt = -Infinity));

async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
}

let sheet = null;

async function upload(to) {
  const address = new URL(to, location.href);
  address.searchParams.set("reviewer", document.querySelector("[name=reviewer]").value);
  const response = await fetch(address, { method: "POST", body: sheet }).catch(() => null);
  const outcome = response && (await pageOf(response));
  if (outcome) document.querySelector("main").replaceWith(outcome);
  const why = response?.status === 401 ? "your sign-in has ended" : "Driftline didn't take it";
  warn(outcome ? "" : `The sheet was not uploaded: ${why}. Reload the page, and try again.`);
}

document.addEventListener("change", async ({ target }) => {
  if (!target.dataset.upload || !target.files.length) return;
  sheet = await target.files[0].arrayBuffer();
  target.value = "";
  await upload(target.dataset.upload);
});
document.addEventListener("click", ({ target }) => target.dataset?.resend && upload(target.dataset.resend));

// Makes `old` like `fresh` and keeps every element that it can, and so the scroll, the focus and what is open.
function update(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (match && child instanceof Element && kindOf(match) !== kindOf(child)) match = match.nextSibling;
    if (!match || kindOf(match) !== kindOf(child)) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== match) next = removed(next);
    update(match, child);
    next = match.nextSibling;
  }
  while (next) next = removed(next);
}

const kindOf = (node) => `${node.nodeName} ${node.id || node.getAttribute?.("class") || ""}`;

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function warn(text) {
  const notice = document.getElementById("stale");
  notice.textContent = text;
  notice.hidden = !text;
}

async function keepCurrent() {
  const main = document.querySelector("main[data-live]");
  if (!main || document.hidden) return;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS) });
    if (new URL(response.url).pathname === "/sign-in") return warn("Not current: your sign-in has ended. Reload the page.");
    if (!response.ok) throw new Error(response.statusText);
    update(main, await pageOf(response));
    warn("");
  } catch {
    warn("Not current: Driftline doesn't answer. This is what it showed last.");
  }
}
setInterval(keepCurrent, REFRESH_MS);
document.addEventListener("visibilitychange", keepCurrent);
