// One stack: how it stands, what it asks of people, and its tabs.

import { approve, resume, suspend, sync } from './actions.js';
import { h } from './dom.js';
import { icon } from './icons.js';
import { logsTab } from './logs.js';
import { ago, badge, banner, count, empty, moment, problemList, short } from './parts.js';
import { planTab } from './plan.js';
import { stackLink } from './route.js';
import { standingOf } from './standing.js';
import { mayOperate, state } from './state.js';
import { findingsTab, outputsTab, resourcesTab } from './tables.js';
import { commitView, timelineTab } from './timeline.js';
import { topologyTab } from './topology.js';

/** @import {Stack, Summary} from './types.js' */

/** @type {{id: string, label: string, view: (stack: Stack) => import('./dom.js').Child, size?: (stack: Stack) => number}[]} */
export const tabs = [
  { id: 'topology', label: 'Topology', view: topologyTab },
  { id: 'plan', label: 'Plan', view: planTab, size: (stack) => stack.plan.length + stack.refused_plan.length },
  { id: 'findings', label: 'Findings', view: findingsTab, size: (stack) => stack.findings.length },
  { id: 'resources', label: 'Resources', view: resourcesTab, size: (stack) => stack.counts.resources },
  { id: 'outputs', label: 'Outputs', view: outputsTab, size: (stack) => Object.keys(stack.outputs).length },
  { id: 'logs', label: 'Logs', view: logsTab },
  { id: 'timeline', label: 'Timeline', view: timelineTab },
];

/** @param {Summary | undefined} summary @param {string} tabID @param {string} home the link back to the overview */
export function stackPage(summary, tabID, home) {
  const { name, error } = state.visit;
  const stack = summary && state.visit.stack;
  const tab = tabs.find(({ id }) => id === tabID) ?? tabs[0];
  const shown = stack ?? summary;
  return h('div.stack', { key: name, 'data-standing': shown && standingOf(shown).id },
    h('header', null,
      h('a.back', { href: home, 'aria-label': 'All stacks' }, icon('back')),
      h('h1', { tabindex: -1 }, name),
      shown && [badge(standingOf(shown)), ago(shown.since)],
      stack && mayOperate() && controls(stack)),
    !summary && empty('search', 'There is no stack of this name.'),
    summary && error && h('p.error', { role: 'alert' }, error),
    stack && [
      origins(stack),
      banners(stack),
      h('nav.tabs', { 'aria-label': 'Views of the stack' }, tabs.map(({ id, label, size }) =>
        h('a', { key: id, href: stackLink(name, id), 'aria-current': id === tab.id ? 'page' : undefined }, label, !!size?.(stack) && h('b', null, size(stack))))),
      h('section.tab', { key: tab.id, 'aria-label': tab.label }, tab.view(stack)),
    ]);
}

/** @param {Stack} stack */
function controls(stack) {
  const [id, label, iconName, act] = stack.suspension ? ['resume', 'Resume', 'play', resume] : ['suspend', 'Suspend', 'pause', suspend];
  return h('div.controls', null,
    h('button', { id, onclick: () => act(stack) }, icon(iconName), label),
    h('button', { id: 'sync', onclick: () => sync(stack.name) }, icon('sync'), 'Sync'));
}

/** @param {Stack} stack */
function origins({ commit, revision, applied_revision: applied, cloud, mode, manifest, origin, depends_on }) {
  return h('p.meta', null,
    revision && commitView(commit ?? { id: revision }),
    applied && applied !== revision && h('span', null, 'built from', h('code', null, short(applied))),
    manifest && h('span', { title: origin }, h('code', null, manifest)),
    cloud && h('span', null, icon('globe'), cloud),
    mode && mode !== 'sync' && h('span', null, `mode: ${mode}`),
    depends_on.length > 0 && h('span', null, 'after', depends_on.map((name) => h('a', { href: stackLink(name) }, name))));
}

/** @param {Stack} stack */
function banners(stack) {
  const { problems, violations, notices, suspension, hold } = stack;
  const held = { tone: 'grey', icon: 'pause' };
  const until = suspension?.until ? `, until ${moment(suspension.until)}` : '';
  return [
    stack.plan_id && approvalBanner(stack),
    stack.drifted && !stack.plan_id && stack.plan.length > 0 && driftBanner(stack),
    problems.length > 0 && banner(standingOf(stack), count(problems.length, 'problem'), problemList(problems)),
    suspension ? banner(held, `Suspended by ${suspension.by}${until}`, h('p', null, suspension.reason)) : hold && banner(held, 'Changes are held back', h('p', null, hold)),
    violations.length > 0 && banner({ tone: 'orange', icon: 'globe' }, 'The cloud breaks policy', problemList(violations)),
    notices.length > 0 && banner({ tone: 'blue', icon: 'dot' }, count(notices.length, 'notice'), problemList(notices)),
  ];
}

/** @param {Stack} stack */
function approvalBanner(stack) {
  const look = { tone: 'violet', icon: 'hourglass' };
  if (stack.approved) return banner(look, 'The plan is approved, and waits for its pass');
  return banner(look, 'The plan waits for approval',
    h('p', null, stack.headline),
    mayOperate() && h('button.primary', { id: 'approve', onclick: () => approve(stack) }, 'Review and approve'));
}

/** @param {Stack} stack */
function driftBanner({ name, plan }) {
  const addresses = plan.filter(({ drift, fields }) => drift || fields.some((field) => field.drift)).map(({ address }) => address);
  const more = addresses.length > 5 && ` and ${addresses.length - 5} more`;
  return banner({ tone: 'yellow', icon: 'wave' }, 'Changed in the cloud, and not in git',
    h('p', null, addresses.slice(0, 5).join(', '), more),
    h('a.button', { href: stackLink(name, 'plan') }, 'See the difference'));
}
