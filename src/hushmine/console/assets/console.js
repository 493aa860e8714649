// Keeps a page up to date, and makes forms easier. The server renders everything.

const POLL_MILLISECONDS = 1500;
const { base, poll } = document.body.dataset;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// This header keeps a request from counting as use, so an open page still logs out when idle.
const inBackground = (url) => fetch(url, { headers: { "X-Hushmine-Poll": "1" } });

async function keepUpToDate() {
  // A part is compared with what the server last sent, so typing in it is not undone.
  const sent = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
  const stopped = document.getElementById("stopped");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    const response = await inBackground(poll || location.href).catch(() => null);
    if (response?.status === 401) return location.replace("/?ended=1");
    const html = await response?.text().catch(() => null);
    stopped.hidden = Boolean(html);
    for (const fresh of all("[data-live]", new DOMParser().parseFromString(html ?? "", "text/html"))) {
      if (!sent.has(fresh.id) || sent.get(fresh.id) === fresh.innerHTML) continue;
      const focused = document.activeElement.id;
      sent.set(fresh.id, fresh.innerHTML);
      document.getElementById(fresh.id).replaceChildren(...fresh.childNodes);
      document.getElementById(focused)?.focus();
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

// data-when="distance=euclidean|cosine" shows a field only for those choices.
function showRelevantFields() {
  for (const field of all("[data-when]")) {
    const [name, values] = field.dataset.when.split("=");
    field.hidden = !values.split("|").includes(field.closest("form").elements[name].value);
    for (const control of all("input, select, textarea", field)) control.disabled = field.hidden;
  }
}

document.addEventListener("change", showRelevantFields);

document.addEventListener("input", ({ target }) => {
  const outdated = document.getElementById(target.form?.getAttribute("data-outdates"));
  if (!outdated) return;
  outdated.querySelector("button").disabled = true;
  outdated.querySelector("[data-outdated]").hidden = false;
});

document.addEventListener("submit", ({ target, submitter }) => {
  const busy = target.getAttribute("data-busy"); // A field named "dataset" hides form.dataset.
  if (!busy) return;
  if (!submitter.hasAttribute("formaction")) submitter.textContent = busy;
  for (const button of all("button", target)) button.disabled = true;
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
  target.textContent = "Copied";
});

// A page that the Back button brings out of memory would be stale, and its buttons still busy.
addEventListener("pageshow", ({ persisted }) => (persisted ? location.reload() : showRelevantFields()));

showRelevantFields();
if (base) {
  localStorage.setItem("login", base);
  keepUpToDate();
} else if (document.getElementById("login")) {
  resumeLogin();
}
