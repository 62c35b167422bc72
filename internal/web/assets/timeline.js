// History: the activity of all stacks, and the timeline of one.

import { h } from './dom.js';
import { icon } from './icons.js';
import { loadOlder } from './live.js';
import { ago, empty, moment, problemList, short } from './parts.js';
import { changeList } from './plan.js';
import { stackLink } from './route.js';
import { state, toggleOpened } from './state.js';

/** @import {HistoryEvent} from './types.js' */

/** @type {Record<string, [tone: string, icon: string]>} */
const kinds = {
  applying: ['blue', 'play'],
  applied: ['green', 'check'],
  drift: ['yellow', 'wave'],
  repaired: ['green', 'sync'],
  'awaiting-approval': ['violet', 'hourglass'],
  approved: ['violet', 'person'],
  denied: ['orange', 'shield'],
  invalid: ['orange', 'alert'],
  blocked: ['orange', 'barrier'],
  failed: ['red', 'cross'],
  recovered: ['green', 'check'],
  suspended: ['grey', 'pause'],
  resumed: ['blue', 'play'],
  'sync-requested': ['grey', 'sync'],
  removed: ['grey', 'minus'],
};

/** @param {HistoryEvent} event */
const labelOf = ({ kind }) => kind.replaceAll('-', ' ');

/** @param {HistoryEvent} event @param {import('./dom.js').Children} content */
function entry({ id, kind }, ...content) {
  const [tone, iconName] = kinds[kind] ?? ['grey', 'dot'];
  return h('li', { key: id, 'data-kind': kind, 'data-tone': tone }, h('span.mark', null, icon(iconName)), h('div', null, content));
}

export function activity() {
  const { history, error } = state.visit;
  return h('aside.activity', { 'aria-label': 'Activity' },
    h('h2', null, 'Activity'),
    error && h('p.error', null, error),
    h('ol.events', null, history?.events.map((event) => entry(event,
      h('header', null, h('a', { href: event.stack ? stackLink(event.stack, 'timeline') : undefined }, event.stack || 'All stacks'), h('span', null, labelOf(event)), ago(event.at)),
      h('p', null, event.message)))));
}

export function timelineTab() {
  const { history } = state.visit;
  if (history?.events.length === 0) return empty('commit', 'Nothing has happened yet.');
  return [
    h('ol.events.timeline', null, history?.events.map(eventView)),
    history?.more && h('button.more', { onclick: loadOlder }, 'Show older'),
  ];
}

/** @param {HistoryEvent} event */
function eventView(event) {
  const { id, at, actor, commit, message, problems = [], changes = [], omitted } = event;
  const key = `event ${id}`;
  const open = state.visit.opened.has(key);
  return entry(event,
    h('header', null, h('strong', null, labelOf(event)), ago(at)),
    h('p', null, message),
    h('p.meta', null,
      h('span', null, moment(at)),
      actor && h('span', null, icon('person'), actor),
      commit && commitView(commit),
      problems.length + changes.length > 0 && h('button.link', { 'aria-expanded': open, onclick: () => toggleOpened(key) }, open ? 'Hide details' : 'Details')),
    open && [problemList(problems), changeList(key, changes), !!omitted && h('p', null, `${omitted} more were not kept.`)]);
}

/** @param {import('./types.js').Commit} commit */
export const commitView = ({ id, subject, author }) => h('span', null, icon('commit'), h('code', null, short(id)), subject, author && h('i', { title: author }, author.replace(/ <.*>$/, '')));
