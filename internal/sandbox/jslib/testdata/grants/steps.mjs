// Runs a test's code with these modules in scope.
import cp from 'node:child_process';
import fs from 'node:fs';
import { defineTool } from 'toolrack';

export const run = defineTool({ execute: ({ code }) => new Function('fs', 'cp', '$', code)(fs, cp, Bun.$) ?? 'done' });
