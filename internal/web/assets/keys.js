// Shortcuts. All that they do can also be done with Tab and Enter.

import { openDialog } from './dialog.js';
import { h } from './dom.js';
import { switchTheme } from './theme.js';

const help = [
  [['/'], 'Search the stacks'],
  [['j', 'k'], 'Go to the next or the previous stack, or thing in the drawing'],
  [['←', '↑', '↓', '→'], 'Move among them'],
  [['Enter'], 'Open'],
  [['1', '…', '7'], 'Show a tab of the stack'],
  [['Esc'], 'Go back to all stacks'],
  [['t'], 'Switch between light and dark'],
  [['?'], 'Show these keys'],
];

export function showKeys() {
  openDialog({
    title: 'Keys',
    body: () => h('dl.keys', null, help.map(([keys, effect]) => [h('dt', null, [...keys].map((key) => h('kbd', null, key))), h('dd', null, effect)])),
  });
}

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
const stops = () => all('.card, .node');

/** @param {number} by */
function step(by) {
  const among = stops();
  among[Math.max(0, among.findIndex((stop) => stop === document.activeElement) + by)]?.focus();
}

/** Focuses the nearest stop in a direction, and prefers one that is in line. @param {Element} from @param {number} dx @param {number} dy */
function move(from, dx, dy) {
  const origin = from.getBoundingClientRect();
  const ahead = stops().flatMap((stop) => {
    const { x, y } = stop.getBoundingClientRect();
    const [along, across] = dx ? [(x - origin.x) * dx, y - origin.y] : [(y - origin.y) * dy, x - origin.x];
    return along > 8 ? [{ stop, distance: along + 2 * Math.abs(across) }] : [];
  });
  ahead.sort((a, b) => a.distance - b.distance)[0]?.stop.focus();
}

/** @type {Record<string, [number, number]>} */
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {Record<string, () => void>} */
const shortcuts = {
  '/': () => all('#search')[0]?.focus(),
  '?': showKeys,
  Escape: () => all('.back')[0]?.click(),
  j: () => step(1),
  k: () => step(-1),
  t: switchTheme,
};

/** @param {string} key @param {Element} target @returns {(() => void) | undefined} */
function actionFor(key, target) {
  if (target.id === 'search') return key === 'ArrowDown' || key === 'Enter' ? () => step(1) : undefined;
  if (target.closest('input, select') || document.querySelector('dialog[open]')) return undefined;
  if (arrows[key] && target.matches('.card, .node')) return () => move(target, ...arrows[key]);
  const tab = all('.tabs a')[Number(key) - 1];
  return tab ? () => (tab.focus(), tab.click()) : shortcuts[key];
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const plain = !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing;
  const action = plain && event.target instanceof Element && actionFor(event.key, event.target);
  if (action) {
    event.preventDefault();
    action();
  }
}
