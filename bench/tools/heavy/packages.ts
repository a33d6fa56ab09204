import * as cheerio from 'cheerio';
import * as excel from 'exceljs';
import * as glob from 'glob';
import * as tokenizer from 'gpt-tokenizer';
import * as openai from 'openai';
import * as pdf from 'pdf-lib';
import * as pg from 'pg';
import * as stripe from 'stripe';
import { defineTool } from 'toolrack';
import * as turndown from 'turndown';
import * as xlsx from 'xlsx';
import * as z from 'zod';

// The benchmark edits this line.
const edition = 0;

export default defineTool({
  description: 'Count the large packages that have loaded.',
  input: z.object({}),
  execute() {
    const all = [cheerio, excel, glob, tokenizer, openai, pdf, pg, stripe, turndown, xlsx];
    return { edition, packages: all.filter((exported) => Object.keys(exported).length > 0).length };
  },
});
