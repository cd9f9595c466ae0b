// Keys, conditional questions and patient sending. The forms work without any of it.

document.documentElement.classList.add("scripted");

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const screenForm = () => document.querySelector("form.screen");
const askedQuestions = () => all(".question:not([hidden])");
let sending = false;

function prepare() {
  for (const range of all(".slider [type=range]")) range.hidden = false;
  applyConditions();
  activate(document.querySelector(".question.faulty") ?? askedQuestions()[0]);
}

function applyConditions() {
  for (const question of all(".question[data-if]")) {
    const boxes = document.getElementsByName(question.dataset.if);
    const asked = question.dataset.places.split(" ").some((place) => boxes[place].matches(":checked:enabled"));
    question.hidden = question.disabled = !asked;
    for (const input of all("[name]:not([type=checkbox])", question)) input.required = asked && "needed" in question.dataset;
  }
}

function activate(question) {
  for (const other of all(".question")) other.classList.toggle("active", other === question);
}

function moveBy(step) {
  const questions = askedQuestions();
  const target = questions[questions.findIndex((q) => q.classList.contains("active")) + step];
  if (!target) return false;
  activate(target);
  target.scrollIntoView({ block: "nearest" });
  target.querySelector("textarea, [type=number]")?.focus();
  return true;
}

function goOn() {
  document.querySelector(".onward .primary")?.click();
}

function answerWithKey(key) {
  const box = document.querySelector(`.question.active [data-key="${key}"]`);
  if (!box) return;
  // More options may follow, so the question stays the active one.
  if (box.type === "checkbox") return box.click();
  box.checked = true;
  applyConditions();
  if (!moveBy(1) && askedQuestions().length === 1) goOn();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.altKey) return;
  const typing = event.target.matches("textarea, input:not([type=radio], [type=checkbox], [type=range])");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    return event.target.closest(".flag") ? event.target.closest(".flag").querySelector("button").click() : goOn();
  }
  if (typing || event.ctrlKey || event.metaKey) return;
  // By position first, since some layouts type digits only with Shift.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
  const step = { arrowup: -1, arrowdown: 1 }[key];
  if (step && !event.target.matches("input:not([type=checkbox])")) return moveBy(step) && event.preventDefault();
  if (key === "enter" ? event.target.matches("a, button, summary") : !/^[0-9a-z]$/.test(key)) return;
  event.preventDefault();
  // A key that is held or pressed early must not answer a text that nobody has read.
  if (sending || event.repeat) return;
  if (key === "enter") goOn();
  else if (/\d/.test(key)) answerWithKey(key);
  else document.querySelector(`[data-key="${key}"]`)?.click();
});

document.addEventListener("toggle", (event) => event.target.open && event.target.querySelector("textarea")?.focus(), true);

function followSlider(event) {
  const slider = event.target.closest(".slider");
  if (!slider || !event.target.matches(event.type === "click" ? "[type=range]" : "input")) return;
  const [range, number] = all("input", slider);
  range.classList.remove("untouched");
  (event.target === range ? number : range).value = event.target.value;
}
document.addEventListener("input", followSlider);
document.addEventListener("click", followSlider);

document.addEventListener("change", (event) => {
  if (!event.target.matches(".question [type=radio]")) return;
  applyConditions();
  const questions = askedQuestions();
  const answered = event.target.closest(".question");
  activate(questions[questions.indexOf(answered) + 1] ?? answered);
});

// "None of these" has the empty value, and excludes the other options.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".question [type=checkbox]")) return;
  for (const other of document.getElementsByName(target.name)) {
    if (target.checked && !other.value !== !target.value) other.checked = false;
  }
  applyConditions();
  activate(target.closest(".question"));
});

// Sending again is safe, as the form's submission key makes the server store an answer once.
async function deliver(form, body) {
  for (let pause = 500; ; pause = Math.min(pause * 2, 8000)) {
    try {
      const options = { method: "POST", body, redirect: "manual", signal: AbortSignal.timeout(30000) };
      const response = await fetch(form.action, options);
      if (response.type === "opaqueredirect") return null;
      if (response.status < 500 && response.status !== 429) return await response.text();
    } catch {
      // The network failed; try again below.
    }
    form.querySelector(".offline").hidden = false;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-send]")) return;
  event.preventDefault();
  if (sending) return;
  const body = new URLSearchParams(new FormData(form));
  body.set("do", event.submitter?.value ?? "answer");
  sending = true;
  form.setAttribute("aria-busy", "true");
  // What is on screen must stay what was sent.
  for (const control of all("fieldset, button", form)) control.disabled = true;
  const html = await deliver(form, body);
  const main = html && new DOMParser().parseFromString(html, "text/html").querySelector("main");
  form.removeAttribute("aria-busy");
  if (!main) return location.assign(form.action);
  document.querySelector("main").replaceWith(main);
  history.replaceState(null, "", form.action);
  sending = false;
  prepare();
  scrollTo(0, 0);
  document.querySelector(".unit")?.focus({ preventScroll: true });
});

addEventListener("beforeunload", (event) => {
  if (screenForm()?.hasAttribute("aria-busy")) event.preventDefault();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

prepare();
