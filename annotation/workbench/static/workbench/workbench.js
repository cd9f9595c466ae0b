// Focus, keys, drafts and patient sending. The forms work without any of it.
// What a question's own script can rely on is in docs/architecture.md.

document.documentElement.classList.add("scripted");

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
// On the window, so that a question's own listeners come first.
const on = (types, listener) => types.split(" ").forEach((type) => addEventListener(type, listener));
let busy = true, drawnAt = -Infinity, lastAction, pointer, current;

async function prepare() {
  await Promise.allSettled(all("main script[src]").map((script) => import(script.src)));
  for (const link of all("a[data-beside]")) link.target = "";
  restoreDraft();
  for (const slider of all(".slider")) {
    const [range, number] = all("input", slider);
    range.hidden = false;
    if (number.value) followSlider(number);
  }
  applyConditions();
  document.dispatchEvent(new Event("screen"));
  for (const stop of all(".question, .part")) stop.tabIndex = -1;
  kept = snapshot();
  busy = false;
  const faulty = stops().find((stop) => stop.closest(".faulty"));
  focusOn(faulty ?? stops().find((stop) => !isAnswered(stop)) ?? stops()[0], { scroll: !!faulty });
  // A screen reader would otherwise pass over the text.
  if (current) document.activeElement.setAttribute("aria-describedby", "unit");
  one(".notice [autofocus]")?.focus();
}

// Questions and focus

const stops = () => all(".question:enabled:not(:has(.part)), .question:enabled .part:not([hidden])");
const isAnswered = (stop) => all("[name]", stop).some((control) => valuesOf(control).length && (control.checked || control.value));

function applyConditions() {
  for (const question of all(".question[data-if]")) {
    const isMet = (field) => question.dataset.places.split(" ").some((place) => document.getElementsByName(field)[place].matches(":checked:enabled"));
    const asked = JSON.parse(question.dataset.if).some(isMet);
    question.hidden = question.disabled = !asked;
    for (const part of all("[data-follows]", question)) {
      part.hidden = !isMet(part.dataset.follows);
      for (const control of all("[name]", part)) control.disabled = part.hidden;
    }
    for (const input of all("[name]:not([type=checkbox])", question)) input.required = asked && "needed" in question.dataset;
  }
}

function highlight(stop) {
  current = stop ?? current;
  for (const other of all(".question, .part")) other.classList.toggle("active", other === stop);
}

function focusOn(stop, { scroll = true } = {}) {
  if (!stop) return false;
  // After a tap, a text box would bring up the phone's keyboard unasked.
  const box = pointer !== "touch" && one(":scope > textarea", stop);
  (box || stop).focus({ preventScroll: true });
  highlight(stop);
  if (scroll) stop.scrollIntoView({ block: "nearest" });
  return true;
}

const moveBy = (step, options) => focusOn(stops()[stops().indexOf(current) + step], options);
const goOn = () => one(".onward .primary")?.click();

function followSlider(moved) {
  const [range, number] = all("input", moved.closest(".slider"));
  range.classList.toggle("untouched", !moved.value);
  (moved === range ? number : range).value = moved.value;
}

on("pointerdown", (event) => (pointer = event.pointerType));
on("focusin", ({ target }) => highlight(target.closest?.(".part, .question")));
on("input click", ({ target, type }) => target.matches(type === "click" ? ".slider [type=range]" : ".slider input") && followSlider(target));
on("change", ({ target }) => {
  if (!target.matches(".question :checked, .question [type=checkbox]")) return;
  // "None of these" has the empty value, and excludes the other options.
  for (const other of document.getElementsByName(target.name)) {
    if (target.checked && !other.value !== !target.value) other.checked = false;
  }
  applyConditions();
  if (!pointer || target.type !== "radio") return;
  highlight(target.closest(".part, .question"));
  moveBy(1, { scroll: false });
});
document.addEventListener("toggle", ({ target }) => target.matches(".flag[open]:focus-within") && one("textarea", target).focus(), true);

// Keys

let shortcut, typedAt = -Infinity;

// A shortcut waits a moment, as a letter among others is a word that missed its box.
function pressLetter(key) {
  const control = one(`[data-key="${CSS.escape(key)}"]:not(.question *)`);
  if (!control) return (typedAt = performance.now());
  const fire = () => {
    shortcut = null;
    control.focus({ preventScroll: true });
    control.click();
  };
  shortcut ??= { key, timer: setTimeout(fire, 300) };
}

function isInWord(key) {
  if (performance.now() - typedAt > 1000 && (shortcut?.key ?? key) === key) return false;
  clearTimeout(shortcut?.timer);
  [shortcut, typedAt] = [null, performance.now()];
  return true;
}

function answerWith(control) {
  if (!current.contains(document.activeElement)) focusOn(current);
  control.click();
  if (control.type === "radio" && !moveBy(1) && stops().length === 1) goOn();
}

function scrollText(pages) {
  const box = all(".unit, .unit *").find((each) => /auto|scroll/.test(getComputedStyle(each).overflowY) && each.scrollHeight > each.clientHeight + 1);
  (box ?? window).scrollBy(0, pages * 0.85 * (box?.clientHeight ?? innerHeight));
}

on("keydown", (event) => {
  pointer = null;
  const { target, key: name } = event;
  if (!name || event.defaultPrevented || event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (name === "Enter" && !event.repeat) target.closest(".flag") ? one(".flag button").click() : goOn();
    return;
  }
  const stop = target.closest(".part, .question");
  const writing = target.matches("textarea, select, [contenteditable], input:not([type=radio], [type=checkbox], [type=range])");
  // By position, since some layouts type digits only with Shift, or have no Latin letters.
  const place = event.code.match(/^(?:Digit|Key)(.)$/)?.[1];
  const key = (/\d/.test(place) || name > "~" ? (place ?? name) : name).toLowerCase();
  if (!writing && name.length === 1 && isInWord(key)) return event.preventDefault();
  const pages = { PageUp: -1, PageDown: 1, " ": target === stop && (event.shiftKey ? -1 : 1) }[name];
  const step = { ArrowUp: -1, ArrowDown: 1 }[name];
  if (stop && pages) {
    event.preventDefault();
    return scrollText(pages);
  }
  if (stop && step && !event.shiftKey) {
    if (writing && target.type !== "number" && target.selectionEnd !== (step < 0 ? 0 : target.value?.length)) return;
    // Left alone, the arrows would change the answer.
    event.preventDefault();
    return moveBy(step) || scrollText(step / 8);
  }
  if (name === "Escape" && writing) return (stop ?? one(".flag summary"))?.focus();
  if (writing && !(stop && name === "Enter" && target.matches("input"))) return;
  if (name === "Enter" ? target.matches("a, button, summary") : name.length > 1 || name === " ") return;
  // A key that is held or pressed early must not answer a text that nobody has read.
  if (busy || event.repeat) return event.preventDefault();
  const number = /^[\d-]$/.test(key) && current && one("[type=number]", current);
  if (number) {
    number.focus();
    return number.select();
  }
  event.preventDefault();
  const control = current && one(`[data-key="${CSS.escape(key)}"]`, current);
  if (name === "Enter") shortcut || goOn();
  else if (control) answerWith(control);
  else if (!/\d/.test(key)) pressLetter(key);
});

// Drafts. The browser keeps each change; the server gets them when the page is left.

const DRAFT_DAYS = 30;
let storage, kept, unsent, upload;
try {
  storage = localStorage;
  storage.setItem("drafts", storage.getItem("drafts") ?? "");
} catch {
  // A marketplace's frame may have no storage, but its name outlives a page.
  storage = { isFrail: true, getItem: () => window.name, setItem: (_, text) => (window.name = text) };
}

const draftForm = () => one("form[data-draft]");
const controls = () => Object.entries(all(".question [name], .flag [name]").reduce((by, each) => ((by[each.name] ??= []).push(each), by), {}));
const isTicked = (control) => control.matches("[type=radio], [type=checkbox]");

function valuesOf(control) {
  if (control.selectedOptions) return [...control.selectedOptions].map((option) => option.value);
  return isTicked(control) && !control.checked ? [] : [control.value];
}

const snapshot = () => JSON.stringify(Object.fromEntries(controls().map(([name, group]) => [name, group.flatMap(valuesOf)])));

function drafts() {
  try {
    return Object.fromEntries(Object.entries(JSON.parse(storage.getItem("drafts"))).filter(([, [time]]) => Date.now() - time < DRAFT_DAYS * 864e5));
  } catch {
    return {};
  }
}

function storeDraft(form, values) {
  storage.setItem("drafts", JSON.stringify({ ...drafts(), [form.dataset.draft]: values && [Date.now(), values] }));
}

function restoreDraft() {
  const draft = drafts()[draftForm()?.dataset.draft];
  if (!draft) return;
  const saved = JSON.parse(draft[1]);
  for (const [name, group] of controls()) {
    if (!saved[name]) continue;
    group.forEach((control, place) => {
      if (control.options) for (const option of control.options) option.selected = saved[name].includes(option.value);
      else if (isTicked(control)) control.checked = saved[name].includes(control.value);
      else control.value = saved[name][place] ?? "";
    });
  }
  if (one("#note")?.value) one(".flag").open = true;
}

function keepDraft() {
  if (busy || !draftForm() || kept === (kept = snapshot())) return;
  unsent = true;
  clearTimeout(upload);
  if (storage.isFrail) upload = setTimeout(uploadDraft, 1000);
  storeDraft(draftForm(), kept);
}

function uploadDraft() {
  if (busy || !unsent) return;
  const body = new URLSearchParams(new FormData(draftForm()));
  body.set("do", "draft");
  unsent = false;
  fetch(draftForm().action, { method: "POST", body, keepalive: `${body}`.length < 60000, redirect: "manual" }).catch(() => (unsent = true));
}

on("input change click keyup pointerup", keepDraft);
on("visibilitychange pagehide online", uploadDraft);

// Sending again is safe, as the form's key makes the server store an answer once.

async function deliver(form, body) {
  for (let pause = 500; ; pause = Math.min(pause * 2, 8000)) {
    try {
      const response = await fetch(form.action, { method: "POST", body, signal: AbortSignal.timeout(30000) });
      if (response.status < 500 && response.status !== 429) return [response, await response.text()];
    } catch {
      // The network failed; try again below.
    }
    one(".offline").hidden = false;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// The second tap of a double tap must not land on the next screen.
const isFresh = () => performance.now() - drawnAt < 500;
let firstTapAt;
addEventListener("click", (event) => {
  if (event.detail === 1) firstTapAt = performance.now();
  if (event.detail > 1 && firstTapAt < drawnAt && isFresh()) event.preventDefault();
}, true);

on("submit", async (event) => {
  const form = event.target, action = event.submitter?.value;
  if (event.defaultPrevented || !form.matches("[data-send]")) return;
  event.preventDefault();
  if (busy || (/skip|later/.test(action) && action === lastAction && isFresh())) return;
  keepDraft();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  [busy, unsent, lastAction] = [true, false, action];
  form.setAttribute("aria-busy", "true");
  // What is on screen must stay what was sent.
  for (const control of all("fieldset, button, textarea", form)) control.disabled = true;
  const [response, html] = await deliver(form, body);
  const main = one("main", new DOMParser().parseFromString(html, "text/html"));
  const next = main && one("form[data-draft]", main);
  form.removeAttribute("aria-busy");
  // The server has the work now, as an answer or as a draft.
  if (form.dataset.draft && main && (response.ok || next)) storeDraft(form);
  if (!main || response.redirected) return location.assign(main ? response.url : form.action);
  one("main").replaceWith(main);
  history.replaceState(null, "", one("[data-address]", main)?.dataset.address ?? form.action);
  scrollTo(0, 0);
  [current, drawnAt] = [null, performance.now()];
  await prepare();
  if (!current) one(".unit")?.focus({ preventScroll: true });
});

// Languages

function addressIn(language) {
  const address = new URL(location);
  language ? address.searchParams.set("lang", language) : address.searchParams.delete("lang");
  return address;
}

// The header outlives a screen, so its links do not know the present address.
on("click", ({ target }) => target.matches(".languages a") && (target.href = addressIn(target.lang)));
// A personal link has stored the choice. Left in the address, Back would undo a later one.
if (location.pathname.startsWith("/w/")) history.replaceState(null, "", addressIn());

on("beforeunload", (event) => one("form[aria-busy]") && event.preventDefault());
on("pageshow", (event) => event.persisted && location.reload());

prepare();
