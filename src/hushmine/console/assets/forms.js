
// Makes forms easier to fill in. This follows console.js in one module.

// data-when="distance=euclidean|cosine" shows a field only for those choices.
function showRelevantFields() {
  for (const field of all("[data-when]")) {
    const [name, values] = field.dataset.when.split("=");
    field.hidden = !values.split("|").includes(field.closest("form").elements[name].value);
    for (const control of all("input, select, textarea", field)) control.disabled = field.hidden;
  }
}

// A row of the selection builder offers what suits its column and its rule.
function fitTerm(term) {
  const [column, rule, value] = all("[name]", term);
  const { takes, example } = rule.selectedOptions[0].dataset;
  // It stays in the form when unused, so that the rows' three lists stay in step.
  value.closest("label").hidden = takes === "nothing";
  value.placeholder = example;
  const known = document.getElementById(column.selectedOptions?.[0].dataset.levels);
  const offers = known && ["one", "several"].includes(takes);
  term.querySelector(".levels").replaceChildren(offers ? known.content.cloneNode(true) : "");
}

function addTerm() {
  const term = document.getElementById("blank-term").content.firstElementChild.cloneNode(true);
  document.getElementById("terms").append(term);
  fitTerm(term);
  term.querySelector("[name]").focus();
}

function pickLevel(button) {
  const [, rule, value] = all("[name]", button.closest(".term"));
  const { level, quoted } = button.dataset;
  const isList = rule.selectedOptions[0].dataset.takes === "several";
  value.value = isList ? [value.value.trim(), quoted].filter(Boolean).join(", ") : level;
}

const ACTIONS = {
  "add-term": addTerm,
  "pick-level": pickLevel,
  "remove-term"(button) {
    button.closest(".term").remove();
    document.querySelector("[data-action=add-term]").focus();
  },
  "tick-all"(button) {
    const boxes = all("[type=checkbox]", button.closest("fieldset"));
    const checked = !boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = checked;
  },
  async copy(button) {
    await navigator.clipboard.writeText(document.getElementById("code").textContent);
    button.textContent = "Copied";
  },
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (button) ACTIONS[button.dataset.action](button);
});

document.addEventListener("change", ({ target }) => {
  showRelevantFields();
  if (target.matches(".term select")) fitTerm(target.closest(".term"));
});

// What is shared must be what the preview showed.
document.addEventListener("input", ({ target }) => {
  const outdated = document.getElementById(target.form?.getAttribute("data-outdates"));
  if (!outdated) return;
  outdated.querySelector("button").disabled = true;
  outdated.querySelector("[data-outdated]").hidden = false;
});

// A second click would send the form again.
document.addEventListener("submit", ({ target, submitter }) => {
  const busy = target.getAttribute("data-busy"); // A field named "dataset" hides form.dataset.
  if (busy && submitter && !submitter.hasAttribute("formaction")) submitter.textContent = busy;
  for (const button of all("button", target)) button.disabled = true;
});

// A browser cannot point at a faulty field inside a closed section.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.toggleAttribute("open", true), true);

function fitForms() {
  showRelevantFields();
  all("#terms .term").forEach(fitTerm);
}

// Back restores what was chosen only after scripts have run.
addEventListener("pageshow", fitForms);
document.querySelector("#problem, #preview")?.focus();
fitForms();
