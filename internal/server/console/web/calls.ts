// The filters of the page of calls. The address holds them, so they survive Back, a reload and a shared link.

import { announce } from './dom.ts';
import { connectionLost } from './forms.ts';
import { refresh } from './live.ts';

async function showCalls(): Promise<void> {
  if (!(await refresh())) announce(connectionLost);
}

function followFilters(form: HTMLFormElement): void {
  const fields = form.querySelectorAll<HTMLInputElement | HTMLSelectElement>('[name]');

  const apply = (event: Event): void => {
    event.preventDefault();
    const address = new URL(location.pathname, location.href);
    for (const field of fields) if (field.value) address.searchParams.set(field.name, field.value);
    if (address.href !== location.href) history.pushState(null, '', address);
    void showCalls();
  };
  form.addEventListener('change', apply);
  form.addEventListener('submit', apply);

  addEventListener('popstate', () => {
    const query = new URLSearchParams(location.search);
    for (const field of fields) field.value = query.get(field.name) || (field.dataset.default ?? '');
    void showCalls();
  });
}

/** A bar's title can hold only text, so its time is written here. */
function dateBar(event: Event): void {
  const title = (event.target as Element).querySelector<SVGElement>(':scope > title[data-start]');
  if (!title) return;
  const start = new Date(title.dataset.start ?? '');
  title.append(` from ${start.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}`);
  delete title.dataset.start;
}

const filters = document.forms.namedItem('call-filters');
if (filters) {
  followFilters(filters);
  document.addEventListener('pointerover', dateBar);
}
