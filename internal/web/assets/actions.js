// What an operator can do.

import { call, messageOf, stackPath } from './api.js';
import { openDialog } from './dialog.js';
import { h } from './dom.js';
import { count } from './parts.js';
import { changeList, tally } from './plan.js';
import { toast } from './state.js';

/** @import {Stack} from './types.js' */

/** @param {string} path @param {unknown} body @param {string} done */
const post = (path, body, done) => call(path, body).then(() => toast(done), (error) => toast(messageOf(error), true));

/** @param {string} [name] */
export const sync = (name) => post('api/v1/sync', name ? { stacks: [name] } : {}, `Asked for a pass over ${name ?? 'all stacks'}.`);

/** @param {Stack} stack */
export const resume = ({ name }) => post(`${stackPath(name)}/resume`, {}, `Resumed ${name}.`);

/**
 * The dialog holds on to the plan that it was opened with, so only what was shown can be approved.
 * @param {Stack} stack
 */
export function approve({ name, plan, plan_id }) {
  const destructive = plan.filter((change) => change.destructive);
  openDialog({
    title: `Approve the plan of ${name}?`,
    body: () => [tally(plan), changeList('approval', [...destructive, ...plan.filter((change) => !change.destructive)])],
    confirm: {
      label: destructive.length ? `Approve ${count(destructive.length, 'destructive step')}` : 'Approve',
      tone: destructive.length ? 'red' : 'violet',
      run: () => call(`${stackPath(name)}/approve`, { plan_id }).then(() => toast(`Approved the plan of ${name}.`)),
    },
  });
}

/** @type {[hours: number, label: string][]} */
const spans = [[0, 'When it is resumed'], [1, 'In an hour'], [4, 'In 4 hours'], [24, 'In a day'], [168, 'In a week']];

/** @param {Stack} stack */
export function suspend({ name }) {
  openDialog({
    title: `Suspend ${name}`,
    body: () => [
      h('p', null, 'Damper will neither apply commits to it nor repair its drift.'),
      h('label', null, 'Reason', h('input', { name: 'reason', required: true, autofocus: true, autocomplete: 'off' })),
      h('label', null, 'End', h('select', { name: 'hours' }, spans.map(([value, label]) => h('option', { value }, label)))),
    ],
    confirm: {
      label: 'Suspend',
      tone: 'brand',
      async run(form) {
        const hours = Number(form.get('hours'));
        const until = hours ? new Date(Date.now() + hours * 3_600_000) : undefined;
        await call(`${stackPath(name)}/suspend`, { reason: form.get('reason'), until });
        toast(`Suspended ${name}.`);
      },
    },
  });
}
