// The field that shortens a pasted URL.
import { creator, url } from './api.js';
import { copyButton, div, fill, h } from './dom.js';
import { field, form, input, submitButton } from './form.js';
import { pageOf } from './format.js';

/** @import { Link } from '../openapi.js' */

/**
 * @param {{typedURL?: string}} state Keeps what was typed while the reader is on other pages.
 * @param {() => {domain: string, owner: string}} place Where the link goes, and for whom. Empty means the usual.
 * @param {() => unknown} created
 */
export function shortener(state, place, created) {
  const target = input('long_url', state.typedURL, {
    required: true,
    placeholder: 'Paste a long URL',
    inputmode: 'url',
    'data-first': true,
  });
  target.addEventListener('input', () => {
    state.typedURL = target.value;
  });
  const made = h('div', { 'aria-live': 'polite' });
  const create = creator();
  const paste = field('Long URL', target);
  paste.classList.add('grow');
  paste.querySelector('label')?.classList.add('unseen');
  const shorten = async () => {
    /** @type {Link} */
    const link = await create(url('/v1/shorten', place()), { long_url: target.value });
    const copy = copyButton(link.short_url, { class: 'primary' });
    fill(
      made,
      div('row made', h('b', { class: 'grow' }, link.short_url), h('a', { href: pageOf(link, 'edit') }, 'Edit'), copy),
    );
    target.value = '';
    state.typedURL = '';
    copy.focus();
    created();
  };
  return div('stack tight', form('row paste', shorten, paste, submitButton('Shorten')), made);
}
