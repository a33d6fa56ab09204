export const byId = (id: string): HTMLElement | null => document.getElementById(id);

/** Reads HTML from the server, and makes it ready to be put in the page. */
export function parse(html: string): Document {
  const parsed = new DOMParser().parseFromString(html, 'text/html');
  showLocalTimes(parsed);
  return parsed;
}

const day: Intl.DateTimeFormatOptions = { month: 'short', day: 'numeric' };
const clock: Intl.DateTimeFormatOptions = { hour: 'numeric', minute: '2-digit' };

/** By the value of a time's `data-format`. */
const formats: Record<string, Intl.DateTimeFormatOptions> = {
  '': { ...day, ...clock },
  date: day,
  time: clock,
  seconds: { ...day, ...clock, second: '2-digit' },
};

function showLocalTimes(root: ParentNode): void {
  for (const time of root.querySelectorAll<HTMLTimeElement>('time[datetime*="T"]')) {
    const date = new Date(time.dateTime);
    const format = formats[time.dataset.format ?? ''];
    if (!format || Number.isNaN(date.getTime())) continue;
    const year = format.day && date.getFullYear() !== new Date().getFullYear() ? 'numeric' : undefined;
    time.textContent = date.toLocaleString([], { ...format, year });
    time.title = date.toLocaleString([], { dateStyle: 'full', timeStyle: 'long' });
  }
}

let fading: number | undefined;

/** Shows a short notice at the foot of the page, which a screen reader also says. */
export function announce(text: string): void {
  const notice = byId('notice');
  if (!notice) return;
  notice.textContent = text;
  clearTimeout(fading);
  fading = window.setTimeout(() => notice.replaceChildren(), 2500 + 50 * text.length);
}

showLocalTimes(document);
