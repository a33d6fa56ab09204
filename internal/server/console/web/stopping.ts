// Asks before a running call is cut off, by its Stop button or by leaving its page.

/** Is true at once if no tool is running. */
export function mayCutOff(tools: string[], act = 'This'): boolean {
  const subject = `${tools.join(', ')} is still running`;
  return !tools.length || confirm(`${subject}. ${act} stops it, but it may already have taken effect. Go ahead?`);
}

/** `running` names the tools whose calls would end with the page. */
export function warnBeforeLeaving(running: () => string[]): void {
  let agreed = false;
  document.addEventListener('click', (event) => {
    const link = (event.target as Element).closest('a:not([target], [download], [href^="#"])');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    agreed = mayCutOff(running(), 'Leaving this page');
    if (!agreed) event.preventDefault();
  });
  addEventListener('beforeunload', (event) => {
    if (running().length && !agreed) event.preventDefault();
    agreed = false;
  });
}
