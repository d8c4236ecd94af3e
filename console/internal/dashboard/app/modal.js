// A dialog for a question that needs more than confirm() can show.
import { button, div, h } from './dom.js';
import { form } from './form.js';

/** @import { Child } from './dom.js' */

/**
 * Shows a form over the page until it has succeeded, is cancelled or the page is left. Cancel has the focus, unless a
 * control asks for it.
 * @param {{title: string, action: string, signal: AbortSignal, submit: () => Promise<unknown>}} question
 * @param {...Child} children
 */
export function ask({ title, action, signal, submit }, ...children) {
  const dialog = h('dialog', { class: 'card', 'aria-label': title });
  dialog.addEventListener('close', () => dialog.remove());
  const close = () => dialog.close();
  const actions = div('row', h('button', { class: 'danger' }, action), button('Cancel', close, { autofocus: true }));
  dialog.append(form('stack', () => submit().then(close), h('h2', {}, title), ...children, actions));
  signal.addEventListener('abort', close);
  document.body.append(dialog);
  dialog.showModal();
}
