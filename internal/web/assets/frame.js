// What surrounds every view: the bar on top, and warnings that what is shown may be out of date.

import { h } from './dom.js';
import { icon } from './icons.js';
import { showKeys } from './keys.js';
import { banner, count, moment, problemList, short } from './parts.js';
import { signOut } from './session.js';
import { state } from './state.js';
import { switchTheme } from './theme.js';

export function topBar() {
  const { identity, sources, lostSince, stacks } = state;
  const [tone, line] = lostSince ? ['red', 'Offline'] : stacks ? ['green', 'Live'] : ['grey', 'Connecting'];
  /** @param {string} iconName @param {string} label @param {() => void} onclick */
  const tool = (iconName, label, onclick) => h('button.tool', { key: iconName, title: label, 'aria-label': label, onclick }, icon(iconName));
  return h('header.bar', null,
    h('a.brand', { href: '#/' }, h('img', { src: 'assets/logo.svg', alt: '', width: 26, height: 26 }), 'Damper'),
    h('p.source', { title: sources.map(({ origin, revision }) => `${origin} ${short(revision)}`).join('\n') },
      sources.length === 1 ? [h('span', null, sources[0].origin), icon('commit'), h('code', null, short(sources[0].revision))] : sources.length > 1 && count(sources.length, 'source')),
    h('span.line', { role: 'status', 'data-tone': tone }, line),
    tool('keyboard', 'Keys', showKeys),
    tool('theme', 'Switch between light and dark', switchTheme),
    identity && h('span.identity', null, identity.name, h('small', null, identity.role)),
    identity && identity.via !== 'local' && h('button.link', { id: 'sign-out', onclick: signOut }, 'Sign out'));
}

export function warnings() {
  const { lostSince, daemonRunning, sources } = state;
  const look = { tone: 'red', icon: 'alert' };
  return h('div.warnings', { role: 'alert' },
    lostSince && banner(look, 'The daemon cannot be reached', h('p', null, `Nothing has been heard since ${moment(lostSince)}. The page keeps trying.`)),
    !daemonRunning && banner(look, 'No daemon is running', h('p', null, 'Commits are not applied, and drift is not repaired.')),
    sources.map(({ origin, problems }) => !!problems?.length && banner({ tone: 'orange', icon: 'commit' }, origin, problemList(problems))));
}

export function toastView() {
  const { toast } = state;
  return h('div.toasts', { role: 'status' }, toast && h('p', { key: toast.text, 'data-tone': toast.failed ? 'red' : 'green' }, icon(toast.failed ? 'cross' : 'check'), toast.text));
}
