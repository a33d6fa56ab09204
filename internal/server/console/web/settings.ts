// Narrows a picker to the options that have what is typed above it.

const isFilter = (target: EventTarget | null): target is HTMLInputElement =>
  target instanceof HTMLInputElement && target.matches('.picker [type=search]');

document.addEventListener('input', ({ target }) => {
  if (!isFilter(target)) return;
  for (const option of target.closest('.picker')?.querySelectorAll<HTMLElement>('.options label') ?? []) {
    option.hidden = !option.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});

// Enter would send the form.
document.addEventListener('keydown', (event) => {
  if (event.key === 'Enter' && isFilter(event.target)) event.preventDefault();
});
