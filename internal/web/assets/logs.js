// What deployments and scripts have written.

import { h } from './dom.js';
import { ago, badge, count, empty, paged } from './parts.js';
import { state } from './state.js';

/** @import {Run} from './types.js' */

/** @type {Record<string, import('./standing.js').Look>} */
const statuses = {
  waiting: { label: 'Waiting', tone: 'grey', icon: 'hourglass' },
  running: { label: 'Running', tone: 'blue', icon: 'spinner' },
  succeeded: { label: 'Succeeded', tone: 'green', icon: 'check' },
  failed: { label: 'Failed', tone: 'red', icon: 'cross' },
  skipped: { label: 'Skipped', tone: 'grey', icon: 'minus' },
};

const terminalCodes = /\x1b\[[\d;?]*[a-zA-Z]/g;

export function logsTab() {
  const { runs } = state.visit;
  if (!runs) return undefined;
  if (runs.length === 0) return empty('server', 'No software deployment or script has run for this stack.');
  const [shown, more] = paged('runs', runs);
  return [shown.map(runView), more];
}

/** @param {Run} run */
function runView({ resource, kind, status, note, started, lines, omitted }, /** @type {number} */ index) {
  return h('details.run', { key: resource, open: index < 5 || status === 'failed' },
    h('summary', null, h('code', null, resource), h('small', null, kind), badge(statuses[status] ?? { label: status, tone: 'grey', icon: 'dot' }), ago(started)),
    note && h('p', null, note),
    lines.length > 0 && h('pre', { tabindex: 0 },
      !!omitted && h('i', null, `${count(omitted, 'earlier line')} not shown\n`),
      lines.map(({ level, text }) => h('span', { 'data-level': level }, `${text.replace(terminalCodes, '')}\n`))));
}
