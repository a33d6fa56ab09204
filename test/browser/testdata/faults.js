// Evaluates to a line for each serious fault of the page.
axe.run({ resultTypes: ['violations'], preload: false }).then(({ violations }) => {
  const faults = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
  if (document.documentElement.scrollWidth > innerWidth) faults.push('the page is wider than the window');
  return faults.join('\n');
});
