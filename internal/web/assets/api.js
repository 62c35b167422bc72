// Calls to the daemon.

import { newVisit, state, update } from './state.js';

const TIMEOUT = 30_000;

/** @param {string} name */
export const stackPath = (name) => `api/v1/stacks/${encodeURIComponent(name)}`;

/** @param {string} path @param {unknown} [body] makes it a POST @returns {Promise<any>} */
export async function call(path, body) {
  const post = body !== undefined && { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...post, signal: AbortSignal.timeout(TIMEOUT) }).catch(() => {
    throw new Error('The daemon does not answer.');
  });
  const answer = await response.json().catch(() => undefined);
  if (response.status === 401) {
    const signIn = answer?.sign_in ?? state.signIn ?? ['token'];
    update({ signIn, identity: undefined, stacks: undefined, sources: [], lostSince: undefined, visit: newVisit(state.visit.name) });
  }
  if (!response.ok) throw new Error(answer?.error ?? `The daemon answered with status ${response.status}.`);
  return answer;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
