import { Problem, change, get } from './api.js';
import { button, div, fill, h, heading, loader, p, toast } from './dom.js';
import { field, form, hint, input, submitButton } from './form.js';

/** @import { Me } from '../openapi.js' */
/** @import { Child } from './dom.js' */

/**
 * @typedef {object} Context What a page is given.
 * @property {Me} me
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal Aborts when the page is left.
 */

/** @type {Record<string, () => Promise<{page: (context: Context) => Promise<Child[]>}>>} */
const pages = {
  '/': () => import('./links.js'),
  '/link': () => import('./link.js'),
  '/edit': () => import('./editor.js'),
  '/stats': () => import('./stats.js'),
  '/import': () => import('./import.js'),
  '/settings': () => import('./settings.js'),
  '/api': () => import('./reference.js'),
  '/operations': () => import('./operations.js'),
};

const top = /** @type {HTMLElement} */ (document.getElementById('top'));
const main = /** @type {HTMLElement} */ (document.getElementById('page'));

/** @type {?Me} */
let me = null;
let leaving = new AbortController();

/** @param {Me} user @param {string} path */
function header(user, path) {
  const tabs = [
    ['/', 'Links'],
    ['/stats', 'Stats'],
    ['/import', 'Import'],
    ['/settings', 'Settings'],
    ['/api', 'API'],
  ];
  if (user.scope === 'admin') tabs.push(['/operations', 'Operations']);
  return div(
    'row',
    h(
      'a',
      { class: 'brand', href: '#/' },
      h('img', { src: '/app/icon.svg', alt: '', width: 22, height: 22 }),
      'Waypost',
    ),
    h('nav', {}, ...tabs.map(([to, name]) => h('a', { href: `#${to}`, 'aria-current': to === path && 'page' }, name))),
    h('span', { class: 'soft small' }, user.owner, user.scope === 'read' && ' (read only)'),
    button('Sign out', async () => {
      await change('DELETE', '/session');
      me = null;
      await show();
    }),
  );
}

function signIn() {
  const key = input('key', '', { type: 'password', required: true, autocomplete: 'current-password' });
  const submit = async () => {
    const token = key.value.trim();
    if (/[^ -~]/.test(token)) throw new Problem(400, 'This is not an API key: copy it again.', 'key');
    await change('POST', '/session', undefined, { Authorization: `Bearer ${token}` }).catch((error) => {
      error.field = 'key';
      throw error;
    });
    await show();
  };
  return div(
    'card stack narrow',
    heading('Sign in to Waypost'),
    form('stack', submit, field('API key', key), submitButton('Sign in')),
    hint(
      'The server prints an admin key on its first start. If it is lost, ',
      h('code', {}, 'waypost keys recover'),
      ' makes a new one.',
    ),
  );
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [path, query] = (location.hash.slice(1) || '/').split('?');
  const box = div('stack');
  fill(main, box);
  const load = loader(box, signal, async () => {
    if (!me) {
      const session = await get('/session', signal);
      if (session.signed_in) me = await get('/v1/me', signal);
    }
    fill(top, me && header(me, path));
    if (!me) return [signIn()];
    if (!Object.hasOwn(pages, path))
      return [heading('There is no such page'), h('a', { href: '#/' }, 'Go to your links')];
    const context = { me, params: new URLSearchParams(query), signal };
    const { page } = await pages[path]();
    const content = await page(context);
    return [context.me.notice && p('note small', context.me.notice), ...content];
  });
  await load();
  if (signal.aborted) return;
  const first = main.querySelector('[data-first], [name=key]') ?? main.querySelector('h1');
  if (first instanceof HTMLElement) first.focus({ preventScroll: true });
}

addEventListener('hashchange', show);
addEventListener('signed-out', () => {
  if (!me) return;
  me = null;
  toast('Your session has ended. Sign in again.');
  show();
});
show();
