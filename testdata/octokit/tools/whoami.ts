import { Octokit } from '@octokit/rest';
import { defineTool } from 'toolrack';

// Written as for one user: the client is made once, from the environment.
const octokit: Octokit = new Octokit({ auth: process.env.GITHUB_TOKEN, baseUrl: process.env.GITHUB_API_URL });

export default defineTool({
  description: 'Gives your login at GitHub.',
  execute: async (): Promise<string> => (await octokit.rest.users.getAuthenticated()).data.login,
});
