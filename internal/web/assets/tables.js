// The tabs that are plain lists: findings, resources and outputs.

import { h } from './dom.js';
import { badge, empty, naturally, paged, tag } from './parts.js';
import { lookOf } from './standing.js';

/** @import {Child} from './dom.js' */
/** @import {Stack} from './types.js' */

/** @template T @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cellsOf */
function table(headings, items, cellsOf) {
  const [shown, more] = paged(headings.join(), items);
  return [
    h('div.table', null, h('table', null,
      h('thead', null, h('tr', null, headings.map((heading) => h('th', { scope: 'col' }, heading)))),
      h('tbody', null, shown.map((item) => h('tr', null, cellsOf(item).map((cell) => h('td', null, cell))))))),
    more,
  ];
}

/** @type {Record<string, string>} */
const severities = { deny: 'red', warn: 'yellow', deferred: 'blue' };

/** @param {Stack} stack */
export function findingsTab({ findings }) {
  if (findings.length === 0) return empty('shield', 'Policy has found nothing.');
  return table(['Verdict', 'Rule', 'Finding', 'Place'], findings, ({ severity, rule, resource, message, file, line, live, mandatory }) => [
    tag(severities[severity] ?? 'grey', severity),
    [h('code', null, rule), mandatory && h('small', null, 'mandatory')],
    [message, h('small', null, resource)],
    live ? 'in the cloud' : h('code', null, line ? `${file}:${line}` : file),
  ]);
}

/** @param {Stack} stack */
export function resourcesTab({ resources }) {
  if (resources.length === 0) return empty('box', 'The stack has no resources.');
  const sorted = resources.toSorted((a, b) => naturally(a.address, b.address));
  return table(['Resource', 'State', 'Facts', 'ID'], sorted, (resource) => [
    [h('code', null, resource.address), h('small', null, resource.type)],
    badge(lookOf(resource)),
    Object.values(resource.facts ?? {}).join(' · '),
    h('small', null, h('code', null, resource.id)),
  ]);
}

/** @param {Stack} stack */
export function outputsTab({ outputs }) {
  const entries = Object.entries(outputs);
  if (entries.length === 0) return empty('box', 'There are no outputs. They appear once the stack has been built in full.');
  return table(['Output', 'Value'], entries, ([name, value]) => [
    h('code', null, name),
    h('pre', null, typeof value === 'string' ? value : JSON.stringify(value, null, 2)),
  ]);
}
