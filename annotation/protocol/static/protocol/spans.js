// Marking spans. The text stays one node, and the marks are boxes drawn behind it, so that
// Arabic keeps its joins and no offset depends on markup. Spans count code points, as the server
// does; only `Surface` knows the browser's UTF-16.

const one = (selector, within) => within.querySelector(selector);
const all = (selector, within) => [...within.querySelectorAll(selector)];
const mainOf = (category) => category.split("/")[0];
const isOmission = (span) => span.start === null;
const overlap = (a, b) => !isOmission(a) && !isOmission(b) && a.start < b.end && b.start < a.end;
const inOrder = (a, b) => isOmission(a) - isOmission(b) || a.start - b.start || a.end - b.end;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const DIGITS = "1234567890";
const LANE = 4;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** The text, its words, and where they are on the screen. */
class Surface {
  constructor({ pieces, snap }, model) {
    this.points = [...pieces.join("")];
    this.units = [0];
    for (const point of this.points) this.units.push(this.units.at(-1) + point.length);
    this.words = [];
    let start = 0;
    for (const piece of pieces) {
      const end = start + [...piece].length;
      if (snap === "words" ? piece.trim() : !/[\r\n]/.test(piece)) this.words.push({ start, end });
      start = end;
    }
    this.text = model?.cloneNode() ?? Object.assign(element("span", "text"), { dir: "auto" });
    this.text.textContent = pieces.join("");
    this.layer = element("span", "layer");
    this.layer.ariaHidden = "true";
    this.box = element("span", "surface");
    this.box.append(this.layer, this.text);
  }

  get isRightToLeft() {
    return getComputedStyle(this.text).direction === "rtl";
  }

  slice({ start, end }) {
    return this.points.slice(start, end).join("");
  }

  between(first, last) {
    return { start: this.words[Math.min(first, last)].start, end: this.words[Math.max(first, last)].end };
  }

  /** The first and the last word that a span touches. */
  wordsOf(span) {
    return [this.words.findIndex((word) => word.end > span.start), this.words.findLastIndex((word) => word.start < span.end)];
  }

  rects({ start, end }) {
    if (start === null || !this.text.firstChild) return [];
    const range = new Range(), origin = this.box.getBoundingClientRect();
    range.setStart(this.text.firstChild, this.units[start]);
    range.setEnd(this.text.firstChild, this.units[end]);
    const rects = [];
    for (const { x, y, width, height } of range.getClientRects()) {
      const rect = new DOMRect(x - origin.x, y - origin.y, width, height), last = rects.at(-1);
      // A space at a line's end, or a change of direction, comes as a box of its own.
      const touches = last && Math.abs(last.y - rect.y) < height / 2 && rect.left < last.right + 1 && last.left < rect.right + 1;
      if (touches) [last.x, last.width] = [Math.min(last.x, rect.x), last.width + width];
      else if (width > 0.5) rects.push(rect);
    }
    return rects;
  }

  /** The nearest word on the nearest line, and how far off it is. */
  nearest(x, y) {
    this.places ??= this.words.flatMap((word, index) => this.rects(word).map((rect) => ({ rect, index })));
    let best = { cost: Infinity };
    for (const { rect, index } of this.places) {
      const across = Math.abs(x - clamp(x, rect.left, rect.right)), down = Math.abs(y - clamp(y, rect.top, rect.bottom));
      const cost = Math.floor(down / 4) * 1e4 + across;
      if (cost < best.cost) best = { cost, index, across, down };
    }
    return best;
  }

  under({ clientX, clientY }) {
    const origin = this.box.getBoundingClientRect();
    return this.nearest(clientX - origin.x, clientY - origin.y);
  }

  /** The word above or below, if there is such a line. */
  across(index, step) {
    const [from] = this.rects(this.words[index]);
    for (let at = index + step; from && this.words[at]; at += step) {
      const [rect] = this.rects(this.words[at]);
      if (rect && Math.abs(rect.y - from.y) > from.height / 2) return this.nearest(from.x + from.width / 2, rect.y + rect.height / 2).index;
    }
  }

  put(className, x, y, width, height) {
    const box = element("span", className);
    const sizes = Object.entries({ left: x, top: y, width, height }).filter(([, size]) => size !== undefined);
    for (const [name, size] of sizes) box.style[name] = `${size}px`;
    return this.layer.appendChild(box);
  }

  cover(span, className, below = 0) {
    return this.rects(span).map((rect) => this.put(className, rect.x - 1, rect.y - 1, rect.width + 2, rect.height + 3 + below));
  }

  /** The side on which a span begins or ends, by its own letters, or by the text's where they run both ways. */
  edge(span, isEnd) {
    const rect = this.rects(span).at(isEnd ? -1 : 0);
    const letters = this.slice(span).match(/\p{L}/gu) ?? [];
    const ways = new Set(letters.map((letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/.test(letter)));
    const isReversed = ways.size === 1 ? ways.has(true) : this.isRightToLeft;
    return rect && { x: isEnd === isReversed ? rect.left : rect.right, y: rect.y, height: rect.height };
  }
}

class Marking {
  constructor(root) {
    Object.assign(this, { root, undone: [], ...JSON.parse(root.dataset.marking) });
    // A screen that arrived without a page load was parsed as if there were no script.
    one("noscript", root)?.remove();
    for (const part of all(".with-script", root)) part.hidden = false;
    this.stop = root.closest(".part, .question");
    this.field = one(":scope > [type=hidden]", root);
    this.nothing = one(".nothing input", root);
    this.list = one(".marked-list", root);
    this.chooser = one(".chooser", root);
    this.row = one("template", root);
    this.hasLabels = this.categories.length + this.severities.length > 0;
    this.spans = JSON.parse(this.field.value || "[]").map(([start, end, category = "", severity = "", note = ""]) => ({ start, end, category, severity, note }));
    this.list.classList.toggle("bare", !this.hasLabels && !this.notes);
    this.placeText();
    this.listen();
    this.show();
  }

  /** Where it stands, so inside its document or line-up, unless another question has it there. */
  placeText() {
    const slot = this.nothing.name.match(/@(\d+)$/)?.[1];
    const judged = one(`.unit .pane${slot && this.stop.matches(".part") ? `[data-slot="${slot}"]` : ""} .judged`, document);
    this.surface = new Surface(this, judged && one(".text", judged));
    const { box, words } = this.surface;
    Object.assign(box, { tabIndex: 0, role: "application", ariaLabel: `${this.row.dataset.text}: ${this.pieces.join("")}` });
    if (!words.length) return (one(".how", this.root).hidden = true);
    if (judged && !one(".surface", judged) && !this.root.closest("[data-if]")) return judged.replaceChildren(box);
    Object.assign(one(".own-text", this.root), { hidden: false }).append(box);
  }

  listen() {
    const { box } = this.surface;
    box.addEventListener("pointerdown", (event) => this.press(event));
    box.addEventListener("pointermove", (event) => this.move(event));
    box.addEventListener("pointerup", (event) => this.release(event));
    box.addEventListener("pointercancel", () => this.endDrag());
    box.addEventListener("pointerleave", () => this.hover());
    box.addEventListener("mousedown", (event) => event.preventDefault());
    // The click that follows a tap would land on the chooser that the tap opened.
    box.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    this.observer = new ResizeObserver(() => {
      this.surface.places = null;
      this.draw();
    });
    this.observer.observe(box);
    this.nothing.addEventListener("change", () => this.tickNothing());
    this.nothing.addEventListener("invalid", (event) => {
      const unlabelled = this.spans.find((span) => !this.isLabelled(span));
      if (!unlabelled) return;
      event.preventDefault();
      if (!one(".chooser:popover-open", document)) this.choose(unlabelled);
    });
    one(".omit", this.root)?.addEventListener("click", () => this.add({ start: null, end: null }));
    one(".undo", this.root).addEventListener("click", () => this.undo());
    one(".remove", this.chooser).addEventListener("click", () => this.remove(this.open));
    one(".close", this.chooser).addEventListener("click", () => this.cancel());
  }

  // The answer

  isLabelled(span) {
    return (span.category || !this.categories.length) && (span.severity || !this.severities.length);
  }

  remember() {
    this.undone.push(structuredClone(this.spans));
  }

  store() {
    this.spans.sort(inOrder);
    const rows = this.spans.map(({ start, end, category, severity, note }) => [start, end, category, severity, note]);
    this.field.value = rows.length ? JSON.stringify(rows) : "";
    if (rows.length) this.nothing.checked = false;
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  changed() {
    this.store();
    this.show();
  }

  makeRoomFor(span) {
    if (!this.overlaps || !(this.hasLabels || this.notes)) this.spans = this.spans.filter((other) => other === span || !overlap(span, other));
  }

  add(place) {
    this.close();
    this.remember();
    const only = (choices) => (choices.length === 1 ? choices[0][0] : "");
    const span = { ...place, category: only(this.categories), severity: only(this.severities), note: "" };
    this.makeRoomFor(span);
    this.spans.push(span);
    this.last = span;
    this.addedAt = performance.now();
    this.changed();
    this.say(span);
    if (!this.isLabelled(span)) this.choose(span, { isNew: true });
  }

  remove(span) {
    this.remember();
    this.spans = this.spans.filter((other) => other !== span);
    this.close();
    this.focus();
    this.changed();
    this.say(span, this.row.dataset.removed);
  }

  undo() {
    if (!this.undone.length) return;
    this.close();
    this.spans = this.undone.pop();
    this.focus();
    this.changed();
  }

  /** The spans that a tick took away come back with the next one. */
  tickNothing() {
    this.close();
    if (this.nothing.checked && this.spans.length) {
      this.remember();
      [this.cleared, this.spans] = [this.undone.at(-1), []];
    } else if (!this.nothing.checked && this.cleared && this.cleared === this.undone.at(-1)) {
      this.spans = this.undone.pop();
    }
    this.changed();
  }

  spanAt(index) {
    const covering = this.spans.filter((span) => overlap(span, this.surface.words[index]));
    return covering.sort((a, b) => a.end - a.start - (b.end - b.start));
  }

  /** A tap or the space bar on one word. Tapping again goes through the spans that overlap there. */
  touch(index, wasOpen) {
    const covering = this.spanAt(index), span = covering[(covering.indexOf(wasOpen) + 1) % covering.length];
    if (!span) this.add(this.surface.words[index]);
    else if (this.hasLabels) this.choose(span, { isNew: span === wasOpen && this.isNew });
    else if (this.notes) this.noteOf(span).focus();
    // A double click must not take back what its first half marked.
    else if (span !== this.last || performance.now() - this.addedAt > 350) this.remove(span);
  }

  resize(span, place) {
    Object.assign(span, place);
    this.makeRoomFor(span);
    this.changed();
    this.drawChooser();
  }

  // Drawing

  colourOf({ category, severity }) {
    const choices = this.categories.length ? this.categories : this.severities;
    return `c${choices.find(([name]) => name === (this.categories.length ? category : severity))?.[1] ?? 2}`;
  }

  wordsOf(span) {
    return span.start === span.end ? this.row.dataset.missing : this.surface.slice(span);
  }

  labelOf(span) {
    return this.isLabelled(span) ? [span.category.replace("/", " › "), span.severity].filter(Boolean).join(" · ") : this.row.dataset.unlabelled;
  }

  classesOf(span) {
    const isGravest = this.severities.length > 1 && span.severity === this.severities.at(-1)[0];
    const flags = { unlabelled: !this.isLabelled(span), grave: isGravest, open: span === this.open || span === this.pointed };
    return [this.colourOf(span), ...Object.keys(flags).filter((name) => flags[name])].join(" ");
  }

  noteOf(span) {
    return one(".note", this.list.children[this.spans.indexOf(span)]);
  }

  say(span, label = this.labelOf(span)) {
    one("[aria-live]", this.root).textContent = `${this.wordsOf(span)} ${label}`;
  }

  show() {
    this.list.replaceChildren(...this.spans.map((span, place) => this.drawRow(span, place)));
    one(".undo", this.root).hidden = !this.undone.length;
    const isNeeded = this.root.closest("[data-needed]") && !this.spans.length && !this.nothing.checked;
    const { unlabelled, unanswered } = this.row.dataset;
    this.nothing.setCustomValidity(this.spans.every((span) => this.isLabelled(span)) ? (isNeeded ? unanswered : "") : unlabelled);
    this.draw();
  }

  drawRow(span, place) {
    const row = this.row.content.firstElementChild.cloneNode(true), note = one(".note", row);
    row.className = this.classesOf(span);
    one(".number", row).textContent = place + 1;
    Object.assign(one(".words", row), { textContent: this.wordsOf(span), lang: span.start === span.end ? "" : this.surface.text.lang });
    one(".words", row).classList.toggle("missing", span.start === span.end);
    one(".label", row).textContent = this.labelOf(span);
    one(".pick", row).addEventListener("click", () => (this.hasLabels ? this.choose(span) : this.reveal(span)));
    one(".remove", row).addEventListener("click", () => this.remove(span));
    for (const [type, pointed] of [["pointerenter", span], ["pointerleave", null]]) {
      row.addEventListener(type, () => {
        this.pointed = pointed;
        this.draw();
      });
    }
    if (!note) return row;
    note.value = span.note;
    note.addEventListener("input", () => {
      span.note = note.value;
      this.store();
    });
    return row;
  }

  draw() {
    const { surface } = this, lanes = [], numbers = [];
    surface.layer.replaceChildren();
    this.spans.forEach((span, place) => {
      if (span.start === span.end) return;
      const free = lanes.findIndex((end) => end <= span.start), lane = free < 0 ? lanes.length : free;
      lanes[lane] = span.end;
      surface.cover(span, `mark ${this.classesOf(span)}`, Math.min(lane, 2) * LANE);
      const end = surface.edge(span, true);
      if (!end || span === this.open || !(this.hasLabels || this.notes)) return;
      while (numbers.some((other) => Math.abs(other.x - end.x) < 15 && other.y === end.y)) end.x -= 15;
      numbers.push(end);
      surface.put(`number ${this.classesOf(span)}`, end.x, end.y).textContent = place + 1;
    });
    if (this.selection) surface.cover(surface.between(...this.selection), "selection");
    if (!this.open || this.open.start === this.open.end) return;
    for (const isEnd of [false, true]) {
      const edge = surface.edge(this.open, isEnd);
      if (edge) surface.put(`handle ${isEnd ? "end" : "start"}`, edge.x, edge.y - 1, undefined, edge.height + 3);
    }
  }

  hover(index) {
    for (const box of all(".hover", this.surface.layer)) box.remove();
    if (index !== undefined) this.surface.cover(this.surface.words[index], "hover");
  }

  reveal(span) {
    const [box] = this.surface.cover(span, "probe");
    box?.scrollIntoView({ block: "nearest" });
    this.draw();
  }

  // Choosing labels

  choose(span, { isNew = false } = {}) {
    if (!isNew) this.remember();
    Object.assign(this, { open: span, last: span, isNew, main: mainOf(span.category) });
    this.step = this.missingStep() ?? this.steps()[0];
    this.chooser.showPopover();
    this.reveal(span);
    this.drawChooser();
  }

  choices(step) {
    if (step === "severity") return this.severities;
    if (step === "main") return [...new Map(this.categories.map(([name, colour]) => [mainOf(name), colour]))];
    return this.below().length > 1 ? this.below() : [];
  }

  below() {
    return this.categories.filter(([name]) => mainOf(name) === this.main);
  }

  steps() {
    return ["main", "sub", "severity"].filter((step) => this.choices(step).length);
  }

  chosen(step) {
    const { category, severity } = this.open;
    return { main: this.main, sub: mainOf(category) === this.main ? category : "", severity }[step];
  }

  missingStep() {
    return this.steps().find((step) => !this.chosen(step));
  }

  pick(step, name) {
    const wasMissing = this.missingStep();
    if (step === "main") this.main = name;
    if (step === "severity") this.open.severity = name;
    else if (step === "sub") this.open.category = name;
    else if (this.below().length === 1) this.open.category = this.below()[0][0];
    const steps = this.steps();
    this.step = this.missingStep() ?? (wasMissing ? undefined : steps[steps.indexOf(step) + 1]);
    this.say(this.open);
    if (!this.step) this.close();
    this.changed();
    this.drawChooser();
  }

  drawChooser() {
    if (!this.open) return;
    one("b", this.chooser).replaceChildren(element("bdi", "", this.wordsOf(this.open)));
    for (const group of all("[data-step]", this.chooser)) {
      const { step } = group.dataset;
      group.replaceChildren(...this.choices(step).map(([name, colour], place) => {
        const button = element("button", step === "severity" && this.categories.length ? "" : `c${colour}`);
        Object.assign(button, { type: "button", ariaPressed: name === this.chosen(step) });
        button.append(element("bdi", "name", step === "sub" ? name.slice(this.main.length + 1) || name : name));
        if (step === this.step && DIGITS[place]) button.append(Object.assign(element("kbd", "", DIGITS[place]), { ariaHidden: "true" }));
        if (Object.hasOwn(this.labels, name)) button.append(element("small", "", this.labels[name]));
        button.addEventListener("click", () => this.pick(step, name));
        return button;
      }));
      group.hidden = !group.children.length;
      group.classList.toggle("due", step === this.step);
    }
    this.placeChooser();
    const due = one(".due", this.chooser);
    (one("[aria-pressed=true]", due) ?? due.firstChild).focus({ preventScroll: true });
    due.scrollIntoView({ block: "nearest" });
  }

  /** Under the span, or above it near the window's edge. On a narrow screen the styles make it a sheet. */
  placeChooser() {
    const { chooser, surface } = this, rect = surface.rects(this.open).at(-1), origin = surface.box.getBoundingClientRect();
    const near = rect ? new DOMRect(origin.x + rect.x, origin.y + rect.y, rect.width, rect.height) : this.list.children[this.spans.indexOf(this.open)].getBoundingClientRect();
    const { width, height } = chooser.getBoundingClientRect();
    const left = clamp(surface.isRightToLeft ? near.right - width : near.left, 8, document.documentElement.clientWidth - width - 8);
    // Above a sheet the next lines stay in reach, for a tap on the span's last word.
    const isSheet = getComputedStyle(chooser).position === "fixed", gap = isSheet ? 100 : 24;
    const hidden = Math.min(near.bottom + gap + height - innerHeight, near.top - 24);
    const isAbove = hidden > 0 && !isSheet && near.top > height + gap && (!rect || hidden > height / 2);
    chooser.style.setProperty("--x", `${left + scrollX}px`);
    chooser.style.setProperty("--y", `${(isAbove ? near.top - 16 - height : near.bottom + 16) + scrollY}px`);
    if (hidden > 0 && !isAbove) scrollBy(0, hidden);
  }

  close() {
    if (!this.open) return;
    const hadFocus = this.chooser.contains(document.activeElement);
    this.open = null;
    this.chooser.hidePopover();
    // Looking at a span is nothing to undo.
    if (JSON.stringify(this.undone.at(-1)) === JSON.stringify(this.spans)) this.undone.pop();
    if (hadFocus) this.focus();
    this.draw();
  }

  /** Closing the chooser on a span that was only just made takes that span back. */
  cancel() {
    if (this.isNew && !this.open.category && !this.open.severity) return this.undo();
    this.close();
    this.show();
  }

  focus() {
    this.stop.tabIndex = -1;
    (this.isInText ? this.surface.box : this.stop).focus({ preventScroll: true });
  }

  // Mouse, touch and pen

  press(event) {
    if (event.button || !event.isPrimary || this.field.matches(":disabled")) return;
    const { index, across, down } = this.surface.under(event), wasOpen = this.open;
    const isHandle = event.target.matches(".handle");
    if (!isHandle && !(across < 20 && down < 14)) return this.close();
    this.surface.box.setPointerCapture(event.pointerId);
    this.drag = { anchor: index, x: event.clientX, y: event.clientY, wasOpen };
    this.isInText = false;
    const isExtending = event.shiftKey || (event.pointerType === "touch" && this.isNew && !wasOpen?.category && !wasOpen?.severity);
    const grown = isHandle || isExtending ? wasOpen ?? (event.shiftKey && this.spans.find((span) => span === this.last)) : null;
    if (grown && grown.start !== grown.end) {
      const [first, last] = this.surface.wordsOf(grown);
      const holdsStart = isHandle ? event.target.matches(".end") : index >= first;
      Object.assign(this.drag, { grown, isHandle, anchor: holdsStart ? first : last, head: isHandle ? (holdsStart ? last : first) : index });
      if (!wasOpen) this.remember();
    } else {
      this.close();
      this.focus();
    }
    this.selection = [this.drag.anchor, this.drag.head ?? index];
    // A touch goes on to its first element only while that is on the page.
    if (!isHandle) this.draw();
  }

  move(event) {
    const { index, across, down } = this.surface.under(event);
    if (!this.drag) return this.hover(event.pointerType === "mouse" && across < 20 && down < 14 ? index : undefined);
    this.drag.hasMoved ||= Math.hypot(event.clientX - this.drag.x, event.clientY - this.drag.y) > (event.pointerType === "touch" ? 12 : 5);
    if (!this.drag.hasMoved) return;
    this.selection[1] = index;
    this.chooser.classList.add("aside");
    for (const box of all(".selection, .hover", this.surface.layer)) box.remove();
    this.surface.cover(this.surface.between(...this.selection), "selection");
    if (event.clientY > innerHeight - 30 || event.clientY < 30) scrollBy(0, event.clientY < 30 ? -12 : 12);
  }

  release() {
    if (!this.drag) return;
    const { grown, hasMoved, anchor, wasOpen } = this.drag, place = this.surface.between(...this.selection);
    this.endDrag();
    if (grown) this.resize(grown, place);
    else if (hasMoved) this.add(place);
    else this.touch(anchor, wasOpen);
  }

  endDrag() {
    this.drag = this.selection = null;
    this.chooser.classList.remove("aside");
    this.draw();
  }

  // Keys. Each of these returns whether it used the key.

  key(event) {
    const { target, key: name } = event, isCommand = event.ctrlKey || event.metaKey;
    if (event.isComposing || this.field.matches(":disabled")) return false;
    if (target.matches(".note")) {
      if (isCommand || !["Enter", "Escape"].includes(name)) return false;
      this.focus();
      return true;
    }
    // By position, since some layouts type digits only with Shift, or have no Latin letters.
    const place = event.code.match(/^(?:Digit|Key)(.)$/)?.[1];
    const key = (/\d/.test(place) || (name > "~" && place) ? place : name).toLowerCase();
    if (isCommand && key === "z") this.undo();
    else if (name.startsWith("Arrow") || name === "Home" || name === "End") return this.open ? this.arrowInChooser(event) : this.arrow(event);
    else if (isCommand || event.altKey) return false;
    else if (event.repeat) return Boolean(this.open || this.selection) && key !== "tab";
    else return this.open ? this.keyInChooser(key) : this.keyInText(key, target);
    return true;
  }

  stepOf(name) {
    return { ArrowRight: 1, ArrowLeft: -1 }[name] * (this.surface.isRightToLeft ? -1 : 1);
  }

  arrow({ key: name, shiftKey, ctrlKey, altKey, metaKey, target }) {
    const { words } = this.surface, step = this.stepOf(name);
    if (!words.length || altKey || metaKey || (!this.selection && !step)) return false;
    let head = this.selection?.[1];
    if (head === undefined) head = step > 0 ? 0 : words.length - 1;
    else if (step) head = clamp(head + step * (ctrlKey ? 5 : 1), 0, words.length - 1);
    else head = { Home: 0, End: words.length - 1 }[name] ?? this.surface.across(head, name === "ArrowUp" ? -1 : 1);
    // Past the first or last line, the arrows go on to the next question.
    if (head === undefined) return shiftKey || this.dropCursor();
    this.isInText = target === this.surface.box;
    if (target !== this.stop) this.focus();
    this.selection = [shiftKey && this.selection ? this.selection[0] : head, head];
    this.isSpent = false;
    this.reveal(words[head]);
    this.say(this.surface.between(...this.selection), this.spanAt(head).map((span) => `(${this.labelOf(span) || "✓"})`).join(" "));
    return true;
  }

  dropCursor() {
    this.selection = null;
    this.draw();
    return false;
  }

  keyInText(key, target) {
    const [anchor, head] = this.selection ?? [], isAtText = target === this.stop || target === this.surface.box;
    const isDigit = /^[1-9]$/.test(key) && this.hasLabels;
    if (this.selection && isAtText && (key === " " || isDigit || (key === "enter" && !this.isSpent))) {
      const place = this.surface.between(anchor, head);
      [this.selection, this.isSpent, this.addedAt] = [[head, head], true, -Infinity];
      if (anchor === head && !isDigit) this.touch(head);
      else this.add(place);
      if (isDigit && this.open) this.keyInChooser(key);
    } else if (this.selection && ["delete", "backspace"].includes(key)) {
      if (this.spanAt(head).length) this.remove(this.spanAt(head)[0]);
    } else if (this.selection && key === "escape") {
      this.dropCursor();
    } else if (key === "0") {
      this.dropCursor();
      this.nothing.click();
    } else if (key === "m" && this.omissions) {
      one(".omit", this.root).click();
    } else if (key === "n" && this.notes && this.spans.length) {
      const span = (this.selection && this.spanAt(head)[0]) || this.spans.find((each) => each === this.last) || this.spans[0];
      this.noteOf(span).focus();
    } else {
      return false;
    }
    return true;
  }

  keyInChooser(key) {
    const choice = key.length === 1 && this.choices(this.step)[DIGITS.indexOf(key)];
    if (choice) this.pick(this.step, choice[0]);
    else if (key === "escape") this.cancel();
    else if (["delete", "backspace"].includes(key)) this.remove(this.open);
    // No other letter or digit may answer or skip behind the chooser.
    else return key.length === 1 && key !== " ";
    return true;
  }

  /** With Shift the arrows move the span's end, and with Ctrl as well its start. */
  arrowInChooser({ key: name, shiftKey, ctrlKey, target }) {
    const step = this.stepOf(name), span = this.open;
    if (shiftKey && step && span.start !== span.end) {
      const [first, last] = this.surface.wordsOf(span);
      const moved = ctrlKey ? [clamp(first + step, 0, last), last] : [first, clamp(last + step, first, this.surface.words.length - 1)];
      this.resize(span, this.surface.between(...moved));
      return true;
    }
    const buttons = all("[data-step] button", this.chooser);
    buttons.at((buttons.indexOf(target) + (["ArrowLeft", "ArrowUp"].includes(name) ? -1 : 1)) % buttons.length).focus();
    return true;
  }
}

let markings = [];
const owner = (target) => markings.find(({ stop, surface }) => surface.box.contains(target) || stop.contains(target));

function start() {
  for (const marking of markings) if (!marking.root.isConnected) marking.observer.disconnect();
  markings = all(".marking", document).map((root) => markings.find((each) => each.root === root) ?? new Marking(root));
}

function leaveOthers({ target }) {
  for (const marking of markings) {
    if (marking.surface.box.contains(target) || marking.chooser.contains(target) || target === marking.stop) continue;
    marking.close();
    if (marking.selection && !marking.root.contains(target)) marking.dropCursor();
  }
}

document.addEventListener("pointerdown", leaveOthers);
document.addEventListener("focusin", leaveOthers);
document.addEventListener("keydown", (event) => owner(event.target)?.key(event) && event.preventDefault());
// The browser's own selection is off in the text, but people look words up.
document.addEventListener("copy", (event) => {
  const marking = owner(document.activeElement);
  const place = marking?.open ?? (marking?.selection && marking.surface.between(...marking.selection));
  if (!place || document.activeElement.matches(".note") || !getSelection().isCollapsed) return;
  event.clipboardData.setData("text/plain", marking.surface.slice(place));
  event.preventDefault();
});

// The next screen's own link to the styles would leave it unstyled for a moment.
document.head.append(one("link[href*='/spans.']", document).cloneNode());
document.addEventListener("screen", start);
// Where a manager settles spans, no workbench announces the screen.
if (!document.documentElement.classList.contains("scripted")) start();
