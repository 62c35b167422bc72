// Small pieces that several views share.

import { h } from './dom.js';
import { icon } from './icons.js';
import { state, update } from './state.js';

/** @import {Child, Children} from './dom.js' */

const PAGE = 100;

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} revision */
export const short = (revision) => revision.slice(0, 8);

/** "OS::Nova::Server" is "Server". @param {string} type */
export const shortType = (type) => type.replace(/.*(::|\.)/, '');

/** Puts node-2 ahead of node-10. */
export const naturally = new Intl.Collator('en', { numeric: true }).compare;

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** @param {string | Date} time */
export const moment = (time) => moments.format(new Date(time));

/** @param {string} time */
export function age(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 24 / 60)} days ago`;
}

/** @param {string} time */
export const ago = (time) => Date.parse(time) > 0 && h('time', { datetime: time, onpointerenter: showMoment }, age(time));

/** Formatting a date is slow, so it waits for a pointer. @param {Event & {target: HTMLTimeElement}} event */
function showMoment({ target }) {
  target.title = moment(target.dateTime);
}

/** @param {import('./standing.js').Look} look */
export const badge = (look) => h('span.badge', { 'data-tone': look.tone }, icon(look.icon), look.label);

/** @param {string} tone @param {string} text */
export const tag = (tone, text) => h('span.tag', { 'data-tone': tone }, text);

/** @param {{tone: string, icon: string}} look @param {string} title @param {Child} [body] @param {Child} [action] */
export function banner(look, title, body, action) {
  return h('section.banner', { key: look.icon, 'data-tone': look.tone }, icon(look.icon), h('div', null, h('strong', null, title), body), action);
}

/** @param {string[]} lines */
export const problemList = (lines) => h('ul.problems', null, lines.map((line) => h('li', null, line)));

/** @param {string} iconName @param {Children} text */
export const empty = (iconName, ...text) => h('p.empty', null, icon(iconName), text);

/**
 * Cuts a long list short, with a button for more.
 * @template T @param {string} key @param {T[]} items @returns {[T[], Child]}
 */
export function paged(key, items) {
  const { limits } = state.visit;
  const limit = limits.get(key) ?? PAGE;
  const showMore = () => {
    limits.set(key, limit * 4);
    update();
  };
  const more = h('button.more', { type: 'button', onclick: showMore }, `Show more (${items.length - limit} left)`);
  return [items.slice(0, limit), items.length > limit && more];
}
