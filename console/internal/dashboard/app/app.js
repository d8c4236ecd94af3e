import { Problem, change, get } from './api.js';
import { button, div, fill, h, heading, loader, p, toast } from './dom.js';
import { field, form, hint, input, submitButton } from './form.js';

/** @import { Context, Me } from './types.js' */

/** @type {Record<string, () => Promise<{page: (context: Context) => Promise<import('./dom.js').Child[]>}>>} */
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
  const tabs = [['/', 'Links'], ['/stats', 'Stats'], ['/import', 'Import'], ['/settings', 'Settings'], ['/api', 'API']];
  if (user.scope === 'admin') tabs.push(['/operations', 'Operations']);
  return div('row', h('a', { class: 'brand', href: '#/' }, h('img', { src: '/app/icon.svg', alt: '', width: 22, height: 22 }), 'Waypost'),
    h('nav', {}, ...tabs.map(([to, name]) => h('a', { href: `#${to}`, 'aria-current': to === path && 'page' }, name))),
    h('span', { class: 'soft small' }, user.owner, user.scope === 'read' && ' (read only)'),
    button('Sign out', async () => {
      await change('DELETE', '/session');
      me = null;
      await show();
    }));
}

function signIn() {
  const key = input('key', '', { type: 'password', required: true, autocomplete: 'current-password' });
  const submit = async () => {
    if (/[^ -~]/.test(key.value.trim())) throw new Problem(400, 'This is not an API key: copy it again.', 'key');
    await change('POST', '/session', undefined, { Authorization: `Bearer ${key.value.trim()}` }).catch((error) => {
      throw Object.assign(error, { field: 'key' });
    });
    await show();
  };
  return div('card stack narrow', heading('Sign in to Waypost'), form('stack', submit, field('API key', key), submitButton('Sign in')),
    hint('The server prints an admin key on its first start. If it is lost, ', h('code', {}, 'waypost keys recover'), ' makes a new one.'));
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = (location.hash.slice(1) || '/').split('?');
  const box = div('stack');
  fill(main, box);
  await loader(box, signal, async () => {
    if (!me && (await get('/session', signal)).signed_in) me = await get('/v1/me', signal);
    fill(top, me && header(me, path));
    if (!me) return [signIn()];
    if (!Object.hasOwn(pages, path)) return [heading('There is no such page'), h('a', { href: '#/' }, 'Go to your links')];
    const context = { me, params: new URLSearchParams(query), signal };
    return [me.notice && p('note small', me.notice), ...await (await pages[path]()).page(context)];
  })();
  if (!signal.aborted) /** @type {?HTMLElement} */ (main.querySelector('[data-first], [name=key]') ?? main.querySelector('h1'))?.focus({ preventScroll: true });
}

addEventListener('hashchange', show);
addEventListener('signed-out', () => {
  if (!me) return;
  me = null;
  toast('Your session has ended. Sign in again.');
  show();
});
show();
