// One modal dialog. The browser keeps focus inside it, and gives it back on closing.

import { messageOf } from './api.js';
import { h } from './dom.js';
import { update } from './state.js';

/**
 * @typedef {object} Dialog
 * @property {string} title
 * @property {() => import('./dom.js').Child} body
 * @property {{label: string, tone: string, run: (form: FormData) => Promise<void>}} [confirm]
 * @property {string} [error]
 * @property {boolean} [busy]
 */

/** @type {Dialog | undefined} */
let current;

const element = () => document.querySelector('dialog');

/** @param {Dialog} dialog */
export function openDialog(dialog) {
  current = dialog;
  update();
}

/** Opens the element, which has to be in the document by then. */
export function showDialog() {
  if (!element()?.open) element()?.showModal();
}

export function dialogView() {
  const dialog = current;
  if (!dialog) return undefined;
  const { title, body, confirm, error, busy } = dialog;
  const close = () => {
    element()?.close();
    current = undefined;
    update();
  };
  /** @param {Event & {target: HTMLFormElement}} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (dialog.busy) return;
    dialog.busy = true;
    update();
    await confirm?.run(new FormData(event.target)).then(close, (failure) => (dialog.error = messageOf(failure)));
    dialog.busy = false;
    update();
  };
  return h('dialog', { 'aria-labelledby': 'dialog-title', oncancel: close, onclose: close },
    h('form', { onsubmit },
      h('h2', { id: 'dialog-title' }, title),
      h('div.body', null, body()),
      error && h('p.error', { role: 'alert' }, error),
      h('footer', null,
        h('button', { type: 'button', onclick: close }, confirm ? 'Cancel' : 'Close'),
        confirm && h('button.primary', { type: 'submit', 'data-tone': confirm.tone, 'aria-busy': !!busy }, confirm.label))));
}
