// All that the page knows. Whatever changes it calls update, and the page is drawn again at the next frame.

/** @import {History, Identity, Run, Source, Stack, Summary} from './types.js' */

/**
 * What belongs to the overview or to one stack, and is dropped on leaving it.
 * @typedef {object} Visit
 * @property {string} name of the stack, or empty for the overview
 * @property {Stack} [stack]
 * @property {Run[]} [runs]
 * @property {History} [history]
 * @property {string} [error] why the latest load failed
 * @property {string} [selected] the address of a node in the topology
 * @property {Set<string>} opened groups and events that are unfolded
 * @property {Map<string, number>} limits how much is shown of each long list
 */

/** @param {string} name @returns {Visit} */
export const newVisit = (name) => ({ name, opened: new Set(), limits: new Map() });

export const state = {
  /** @type {Identity | undefined} */
  identity: undefined,
  /** The ways to sign in, while the API asks for that. @type {string[] | undefined} */
  signIn: undefined,
  /** @type {Map<string, Summary> | undefined} */
  stacks: undefined,
  /** @type {Source[]} */
  sources: [],
  daemonRunning: true,
  /** When the daemon was last heard, while it cannot be reached. @type {Date | undefined} */
  lostSince: undefined,
  visit: newVisit(''),
  /** @type {{text: string, failed: boolean} | undefined} */
  toast: undefined,
};

let draw = () => {};
let scheduled = false;

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = drawPage;
}

/** @param {Partial<typeof state>} [change] */
export function update(change) {
  Object.assign(state, change);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    draw();
  });
}

export const mayOperate = () => state.identity?.role === 'operator';

/** @param {string} text */
export function toast(text, failed = false) {
  const mine = { text, failed };
  update({ toast: mine });
  setTimeout(() => state.toast === mine && update({ toast: undefined }), failed ? 10_000 : 4000);
}

/** @param {string} key */
export function toggleOpened(key) {
  const { opened } = state.visit;
  if (!opened.delete(key)) opened.add(key);
  update();
}
