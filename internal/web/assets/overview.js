// Every stack at a glance.

import { sync } from './actions.js';
import { h } from './dom.js';
import { icon } from './icons.js';
import { ago, badge, count, empty, naturally, short, tag } from './parts.js';
import { overviewLink, stackLink } from './route.js';
import { standingOf, standings } from './standing.js';
import { mayOperate, update } from './state.js';
import { activity } from './timeline.js';

/** @import {Route} from './route.js' */
/** @import {Summary} from './types.js' */

/** Beyond this many, stacks that are in sync shrink to their names. */
const CROWD = 48;

/** @param {Summary[]} stacks @param {Route} route */
export function overview(stacks, route) {
  const groups = Map.groupBy(stacks.sort((a, b) => naturally(a.name, b.name)), standingOf);
  const sizes = standings.map((standing) => ({ ...standing, size: groups.get(standing)?.length ?? 0 }));
  const words = route.query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = standings
    .filter(({ id }) => !route.show || id === route.show)
    .flatMap((standing) => groups.get(standing) ?? [])
    .filter((stack) => words.every((word) => `${stack.name} ${stack.headline ?? ''}`.toLowerCase().includes(word)));
  const [calm, notable] = [found.filter(isQuiet), found.filter((stack) => !isQuiet(stack))];

  return h('div.overview', null,
    h('section.stacks', null,
      h('header', null,
        h('h1', { tabindex: -1 }, verdict(stacks)),
        search(route),
        mayOperate() && h('button', { onclick: () => sync() }, icon('sync'), 'Sync all')),
      h('div.share', { 'aria-hidden': true }, sizes.map(({ id, tone, size }) => size > 0 && h('i', { key: id, 'data-tone': tone, style: { 'flex-grow': size } }))),
      h('div.filters', { role: 'group', 'aria-label': 'Filter by condition' },
        sizes.map((standing) => (standing.size > 0 || !standing.rare || standing.id === route.show) && filter(standing, route))),
      h('div.cards', { 'data-crowded': calm.length > CROWD },
        notable.map(card),
        notable.length > 0 && calm.length > 0 && h('h2', null, 'In sync'),
        calm.map(card)),
      found.length === 0 && (stacks.length ? empty('search', 'No stack matches.') : empty('commit', 'Push a damper.yaml, and its stacks appear here.'))),
    activity());
}

/** @param {Summary} stack */
const isQuiet = (stack) => standingOf(stack).id === 'in-sync' && stack.counts.violations === 0;

/** @param {Summary[]} stacks */
export const urgentCount = (stacks) => stacks.filter((stack) => standingOf(stack).urgent).length;

/** @param {Summary[]} stacks */
function verdict(stacks) {
  const all = count(stacks.length, 'stack');
  const urgent = urgentCount(stacks);
  const inSync = stacks.filter((stack) => standingOf(stack).id === 'in-sync').length;
  if (stacks.length === 0) return 'No stacks yet';
  if (urgent > 0) return `${urgent} of ${all} ${urgent === 1 ? 'needs' : 'need'} attention`;
  return inSync === stacks.length ? `All in sync: ${all}` : `${inSync} of ${all} in sync`;
}

/** A filter takes no step in the browser's history. @param {Route} route */
function refine(route) {
  history.replaceState(null, '', overviewLink(route));
  update();
}

/** @param {Route} route */
function search(route) {
  /** @param {Event & {target: HTMLInputElement}} event */
  const oninput = ({ target }) => refine({ ...route, query: target.value });
  return h('label.search', null, icon('search'),
    h('input', { id: 'search', type: 'search', placeholder: 'Search', 'aria-label': 'Search stacks', autocomplete: 'off', value: route.query, oninput }),
    h('kbd', { 'aria-hidden': true }, '/'));
}

/** @param {(typeof standings)[number] & {size: number}} standing @param {Route} route */
function filter({ id, tone, label, size, icon: iconName }, route) {
  const pressed = route.show === id;
  const onclick = () => refine({ ...route, show: pressed ? '' : id });
  return h('button.filter', { key: id, 'data-standing': id, 'data-tone': tone, 'data-none': size === 0, 'aria-pressed': pressed, onclick },
    h('b', null, size.toLocaleString('en')), h('span', null, icon(iconName), label));
}

/** A card is built again only when its stack has changed, or a minute has. @type {WeakMap<Summary, {minute: number, view: import('./dom.js').View}>} */
const cards = new WeakMap();

/** @param {Summary} stack */
function card(stack) {
  const minute = Math.floor(Date.now() / 60_000);
  if (cards.get(stack)?.minute !== minute) cards.set(stack, { minute, view: newCard(stack) });
  return cards.get(stack)?.view;
}

/** @param {Summary} stack */
function newCard(stack) {
  const standing = standingOf(stack);
  const { resources, violations } = stack.counts;
  const calm = isQuiet(stack);
  const headline = standing.id === 'suspended' && stack.suspension ? `${stack.suspension.by}: ${stack.suspension.reason}` : stack.headline;
  const props = { key: stack.name, href: stackLink(stack.name), title: stack.name, 'data-stack': stack.name, 'data-standing': standing.id, 'data-tone': standing.tone };
  return h('a.card', { ...props, 'data-calm': calm },
    h('h3', null, stack.name),
    badge(standing),
    !calm && h('p', null, headline),
    h('footer', null,
      stack.drifted && standing.id !== 'drifted' && tag('yellow', 'drift'),
      stack.suspension && standing.id !== 'suspended' && tag('grey', 'suspended'),
      violations > 0 && tag('orange', count(violations, 'violation')),
      h('span', null, count(resources, 'resource')),
      h('code', null, short(stack.revision)),
      ago(stack.since)));
}
