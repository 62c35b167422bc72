// Changes, shown as a diff.

import { diff } from './diff.js';
import { h } from './dom.js';
import { icon } from './icons.js';
import { count, empty, paged, tag } from './parts.js';

/** @import {Change, Field, Stack} from './types.js' */

/** @type {Record<string, {tone: string, icon: string}>} */
const actions = {
  create: { tone: 'green', icon: 'plus' },
  update: { tone: 'blue', icon: 'pencil' },
  replace: { tone: 'violet', icon: 'swap' },
  delete: { tone: 'red', icon: 'minus' },
};
const otherAction = { tone: 'grey', icon: 'dot' };

/** @type {Record<string, string>} */
const costs = { disrupt: 'interrupts service', rebuild: 'rebuilds it', replace: 'forces replacement' };

/** @param {Stack} stack */
export function planTab({ plan, refused_plan }) {
  if (plan.length + refused_plan.length === 0) return empty('check', 'No change is planned.');
  return [
    plan.length > 0 && [tally(plan), changeList('plan', plan)],
    refused_plan.length > 0 && [h('h2', null, 'What the refused commit would change'), changeList('refused', refused_plan)],
  ];
}

/** @param {Change[]} changes */
export function tally(changes) {
  const destructive = changes.filter((change) => change.destructive).length;
  return h('p.tally', null,
    [...Map.groupBy(changes, ({ action }) => action)].map(([action, { length }]) => tag((actions[action] ?? otherAction).tone, `${length} to ${action}`)),
    destructive > 0 && h('span', null, `${count(destructive, 'step')} can lose data.`));
}

/** @param {string} key @param {Change[]} changes */
export function changeList(key, changes) {
  const [shown, more] = paged(key, changes);
  return h('div.changes', { key }, shown.map(changeView), more);
}

/** @param {Change} change */
function changeView({ action, address, type, drift, destructive, reason, fields }) {
  const look = actions[action] ?? otherAction;
  return h('article.change', { key: `${action} ${address}`, 'data-tone': look.tone },
    h('header', null,
      h('span.action', null, icon(look.icon), action),
      h('code', null, address),
      h('small', null, type),
      drift && tag('yellow', 'drift'),
      destructive && tag('red', 'destructive')),
    reason && h('p', null, reason),
    fields.length > 0 && h('dl', null, fields.map(fieldView)));
}

/** @param {Field} field */
function fieldView(field) {
  const lines = 'shown_new' in field ? diff(field.shown_old, field.shown_new) : diff(field.old, field.new);
  const notes = [
    costs[field.cost ?? ''],
    field.drift && 'changed in the cloud',
    field.clipped ? 'cut short' : lines.length > 0 && lines.every(({ sign }) => sign === ' ') && 'a secret or unknown part changes',
  ];
  return [
    h('dt', null, field.name, notes.map((note) => note && h('small', null, note))),
    h('dd', null, lines.map(({ sign, text }) => h(sign === '-' ? 'del' : sign === '+' ? 'ins' : 'span', { 'data-sign': sign }, text))),
  ];
}
