// Keeps the state current: the stream tells what changed, and what is on the screen is fetched again.

import { call, messageOf, stackPath } from './api.js';
import { route } from './route.js';
import { state, update } from './state.js';

/** @import {History, HistoryEvent, Overview, Summary} from './types.js' */

const RETRY = 3000;
/** The stream has a ping far more often, so this much silence is a line that died without closing. */
const SILENCE = 60_000;
/** A stack that is being built changes faster than anyone reads. */
const REST = 250;
const PAGE = 30;

/** @type {EventSource | undefined} */
let stream;
let timer = 0;
let heard = new Date();

/** @type {Record<string, (data: any) => void>} */
const listeners = {
  /** @param {Overview} overview */
  overview({ stacks, sources, daemon_running }) {
    update({ stacks: new Map(stacks.map((stack) => [stack.name, stack])), sources, daemonRunning: daemon_running, lostSince: undefined });
    load();
  },
  /** @param {Summary} stack */
  stack(stack) {
    state.stacks?.set(stack.name, stack);
    if (stack.name === state.visit.name) loadStack();
  },
  /** @param {Summary} stack */
  removed({ name }) {
    state.stacks?.delete(name);
  },
  /** @param {HistoryEvent} event */
  history({ stack }) {
    if (!state.visit.name || stack === state.visit.name) loadHistory();
  },
  ping() {},
};

/** Starts over. A hidden tab holds no stream, since a browser opens only six connections to one host. */
export async function connect() {
  hangUp();
  try {
    update({ identity: await call('api/v1/whoami'), signIn: undefined });
  } catch {
    return state.signIn ? undefined : lose();
  }
  hangUp();
  if (document.hidden) return;
  stream = new EventSource('api/v1/events');
  stream.onerror = lose;
  timer = setTimeout(lose, SILENCE);
  for (const [name, listener] of Object.entries(listeners)) {
    stream.addEventListener(name, (event) => {
      heard = new Date();
      clearTimeout(timer);
      timer = setTimeout(lose, SILENCE);
      listener(JSON.parse(event.data));
      update();
    });
  }
}

function hangUp() {
  stream?.close();
  clearTimeout(timer);
}

function lose() {
  hangUp();
  update({ lostSince: heard });
  timer = setTimeout(connect, RETRY);
}

/** Fetches what the current visit shows. */
export function load() {
  if (!state.identity) return;
  loadStack();
  loadHistory();
}

/**
 * Runs a load once at a time, and once more if it was asked for meanwhile.
 * @param {(visit: import('./state.js').Visit) => Promise<void>} fetchInto
 */
function coalesced(fetchInto) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      const { visit } = state;
      await fetchInto(visit).catch((error) => (visit.error = messageOf(error)));
      update();
      if (wanted && visit === state.visit) await new Promise((done) => setTimeout(done, REST));
    }
    running = false;
  };
}

const loadStack = coalesced(async (visit) => {
  if (!state.stacks?.has(visit.name)) return;
  const path = stackPath(visit.name);
  const [stack, logs] = await Promise.all([call(path), route().tab === 'logs' && call(`${path}/logs`)]);
  Object.assign(visit, { stack, error: undefined }, logs);
});

/** @param {string} stack @param {number} [before] @returns {Promise<History>} */
function fetchHistory(stack, before) {
  return call(`api/v1/history?${new URLSearchParams({ limit: `${PAGE}`, ...(stack && { stack }), ...(before && { before: `${before}` }) })}`);
}

const loadHistory = coalesced(async (visit) => {
  const latest = await fetchHistory(visit.name);
  // A stack's older pages stay, as long as no gap has opened above them.
  const { events = [], more = false } = visit.history ?? {};
  const joint = events.findIndex(({ id }) => id === latest.events.at(-1)?.id);
  visit.history = visit.name && joint >= 0 ? { events: [...latest.events, ...events.slice(joint + 1)], more } : latest;
  if (!visit.name) visit.error = undefined;
});

export const loadOlder = coalesced(async (visit) => {
  const oldest = () => visit.history?.events.at(-1)?.id;
  const before = oldest();
  const { events, more } = await fetchHistory(visit.name, before);
  if (visit.history && oldest() === before) visit.history = { events: [...visit.history.events, ...events], more };
});
