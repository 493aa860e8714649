// Keeps a page up to date, and locks it when its login ends. The server renders everything.

const POLL_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 60_000;
const { base, poll } = document.body.dataset;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// This header keeps a request from counting as use, so an open page still logs out when idle.
const inBackground = (url) =>
  fetch(url, { headers: { "X-Hushmine-Poll": "1" }, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });

const endOfLogin = (page) => Date.now() + 1000 * page.body.dataset.secondsLeft;
let lockAt = endOfLogin(document);
let isLocked = false;

// The page locks itself, since a console that has stopped cannot tell it to.
function lockWhenIdle() {
  if (isLocked || Date.now() < lockAt + 2 * POLL_MILLISECONDS) return;
  isLocked = true;
  document.title = "Locked · hushmine";
  document.body.replaceChildren(document.getElementById("locked").content);
}

// A page that no longer applies, as after this member was removed, is loaded afresh.
function hasLapsed(fresh) {
  const [was, is] = [document.body.dataset, fresh.body.dataset];
  return was.member !== is.member || (!poll && was.page !== is.page);
}

async function keepUpToDate() {
  // A part is compared with what the server last sent, so typing in it is not undone.
  const sent = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
  for (;;) {
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    const response = await inBackground(poll || location.href).catch(() => null);
    if (response?.status === 401) return location.replace("/?ended=1");
    const html = await response?.text().catch(() => null);
    if (isLocked) continue;
    const fresh = new DOMParser().parseFromString(html ?? "", "text/html");
    const hasAnswered = "secondsLeft" in fresh.body.dataset;
    document.getElementById("stopped").hidden = hasAnswered;
    document.body.classList.toggle("stale", !hasAnswered);
    if (!hasAnswered) continue;
    if (hasLapsed(fresh)) return location.reload();
    lockAt = endOfLogin(fresh);
    for (const part of all("[data-live]", fresh)) {
      if (!sent.has(part.id) || sent.get(part.id) === part.innerHTML) continue;
      const focused = document.activeElement.id;
      sent.set(part.id, part.innerHTML);
      document.getElementById(part.id).replaceChildren(...part.childNodes);
      if (focused) document.getElementById(focused)?.focus();
    }
  }
}

// The cookie goes only to the login's own path. Storage, unlike cookies, is kept apart by port.
async function resumeLogin() {
  const path = localStorage.getItem("login");
  if (!/^\/[0-9a-f]+\/$/.test(path)) return;
  const response = await inBackground(`${path}status`).catch(() => null);
  if (response?.ok) location.replace(path);
  else if (response) localStorage.removeItem("login");
}

// A page that the Back button brings out of memory would be stale, and its buttons still busy.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

if (base) {
  localStorage.setItem("login", base);
  setInterval(lockWhenIdle, POLL_MILLISECONDS);
  keepUpToDate();
} else if (document.getElementById("login")) {
  resumeLogin();
}
