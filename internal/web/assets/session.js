// Signing in and out. The session is a cookie that scripts cannot read, and the token is not kept.

import { call, messageOf } from './api.js';
import { h } from './dom.js';
import { connect } from './live.js';
import { toast } from './state.js';

/** @param {unknown} error */
const complain = (error) => toast(messageOf(error), true);

/** @param {string} token */
export const signIn = (token) => call('auth/token', { token }).catch(complain).then(connect);

/** Loading the page anew leaves nothing of the session in memory. */
export const signOut = () => call('auth/logout', {}).then(() => location.reload(), complain);

/** @param {string[]} ways */
export function signInPage(ways) {
  /** @param {Event & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(String(new FormData(event.target).get('token')).trim());
  };
  const oidc = ways.includes('oidc');
  return h('form.sign-in', { onsubmit },
    h('img', { src: 'assets/logo.svg', alt: '', width: 48, height: 48 }),
    h('h1', { tabindex: -1 }, 'Sign in to Damper'),
    oidc && h('a.button.primary', { href: 'auth/login' }, 'Use single sign-on'),
    h('label', null, oidc ? 'Or use a token' : 'Token', h('input', { id: 'token', name: 'token', type: 'password', required: true, autofocus: !oidc, autocomplete: 'current-password' })),
    h(oidc ? 'button' : 'button.primary', { type: 'submit' }, 'Sign in'));
}
