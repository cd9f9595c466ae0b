// "Prefer not to say" and an answer exclude each other. Radio buttons do that by themselves.

document.addEventListener("input", ({ target }) => {
  const question = target.closest(".question"), decline = question?.querySelector(".decline [type=checkbox]");
  if (!decline) return;
  if (target !== decline) decline.checked = false;
  else if (decline.checked) for (const box of question.querySelectorAll(":checked")) box.checked = box === decline;
});
