// "Prefer not to say" and an answer exclude each other. Radio buttons do that by themselves.

document.addEventListener("input", ({ target }) => {
  const question = target.closest(".question"), decline = question?.querySelector(".decline [type=checkbox]");
  if (!decline) return;
  if (target !== decline) decline.checked = false;
  else if (decline.checked) for (const box of question.querySelectorAll(":checked")) box.checked = box === decline;
});

// On a task with one question, an answer's key also sends it. A reply here cannot be corrected.
let lastKey;
document.addEventListener("keydown", ({ key }) => (lastKey = key));
document.addEventListener("click", (event) => {
  if (!event.isTrusted && lastKey !== "Enter" && event.target.matches("form[novalidate] .primary")) event.preventDefault();
});
