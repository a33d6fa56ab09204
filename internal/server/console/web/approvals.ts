// Keeps the inbox and a request's page true while someone else decides, or time runs out.

import { refresh } from './live.ts';

const interval = 3000;

async function follow(): Promise<void> {
  if (!document.hidden) await refresh();
  setTimeout(follow, interval);
}

if (document.querySelector('[data-approvals]')) setTimeout(follow, interval);
