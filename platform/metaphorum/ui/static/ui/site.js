// Small conveniences for managers' and researchers' pages. Each page works without them.

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submit]")) event.target.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  if (source.select) source.select();
  else getSelection().selectAllChildren(source);
  // navigator.clipboard exists only on HTTPS and localhost. If this fails, the text stays selected.
  const asPlainText = (copy) => {
    copy.clipboardData.setData("text/plain", source.value ?? source.textContent);
    copy.preventDefault();
  };
  document.addEventListener("copy", asPlainText);
  if (document.execCommand("copy")) button.textContent = button.dataset.copied;
  document.removeEventListener("copy", asPlainText);
});

// On a phone, a list that is too wide shows each row as a block, whose cells name their columns.
// A table of figures scrolls instead, as it is read down its columns.
const phone = matchMedia("(max-width: 40rem)");

function stack(table) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".visually-hidden") ? "" : cell.innerText));
  for (const row of table.tBodies[0].rows) {
    let column = 0;
    for (const cell of row.cells) {
      cell.classList.toggle("blank", !cell.querySelector("input, progress, img") && /^[\s–]*$/.test(cell.textContent));
      if (cell.colSpan === 1 && headings[column]) cell.dataset.label = headings[column];
      column += cell.colSpan;
    }
  }
  table.classList.add("stacked");
}

function fit(root) {
  for (const table of root.querySelectorAll(".scroll > table:not(.numbers):has(thead)")) {
    table.classList.remove("stacked");
    if (phone.matches && table.offsetWidth > table.parentNode.clientWidth + 1) stack(table);
  }
  // What scrolls must be reachable by keyboard.
  for (const box of root.querySelectorAll(".scroll, pre")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}
fit(document);
phone.addEventListener("change", () => fit(document));

// Replacing an element takes the keyboard's place in it away. A click on a table holds no place.
const isInUse = (element) => element.querySelector(":focus-visible, :focus:not(.scroll, pre)");

// An element with an id and data-refresh="SECONDS" is fetched anew until that attribute goes.
function keepFresh(element) {
  setTimeout(async () => {
    if (document.hidden || isInUse(element)) return keepFresh(element);
    try {
      const response = await fetch(location.href);
      if (!response.ok) return keepFresh(element);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.getElementById(element.id);
      if (!fresh?.dataset.refresh) return location.reload();
      element.replaceWith(fresh);
      fit(fresh);
      keepFresh(fresh);
    } catch {
      keepFresh(element);
    }
  }, element.dataset.refresh * 1000);
}
document.querySelectorAll("[data-refresh]").forEach(keepFresh);
