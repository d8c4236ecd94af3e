import { Problem, actAs } from './api.js';
import { button, clearError, div, fill, h, heading, loader, p, showError, toast } from './dom.js';
import { draftsNote, dropAllDrafts, hasDrafts } from './drafts.js';
import { field, form, hint, input, submitButton } from './form.js';
import { scrollBack, turnPage } from './place.js';
import { identify, signIn, signOut } from './session.js';

/** @import { Me } from '../openapi.js' */
/** @import { Child } from './dom.js' */

/**
 * @typedef {object} Context What a page is given.
 * @property {Me} me
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal Aborts when the page is left.
 * @property {Record<string, any>} state The page's own memory. It outlasts leaving and redraws, but not the session.
 *   While its function `wouldLoseWork` gives true, the tab asks before it reloads or closes.
 * @property {boolean} returning Whether the page is drawn for Back, Forward or a redraw, rather than a new visit.
 */

/** @type {Record<string, () => Promise<{page: (context: Context) => Promise<Child[]>}>>} */
const pages = {
  '/': () => import('./links.js'),
  '/link': () => import('./link.js'),
  '/edit': () => import('./editor.js'),
  '/stats': () => import('./stats.js'),
  '/compare': () => import('./compare.js'),
  '/unknown': () => import('./unknown.js'),
  '/import': () => import('./import.js'),
  '/settings': () => import('./settings.js'),
  '/audit': () => import('./audit.js'),
  '/undo': () => import('./undo.js'),
  '/api': () => import('./reference.js'),
  '/operations': () => import('./operations.js'),
};

/** The tab of each page that has none of its own. @type {Record<string, string | undefined>} */
const parents = { '/compare': '/stats', '/unknown': '/stats', '/undo': '/audit' };

const top = /** @type {HTMLElement} */ (document.getElementById('top'));
const main = /** @type {HTMLElement} */ (document.getElementById('page'));

/** @type {Me | null | undefined} Undefined until the server has been asked. */
let me;
let leaving = new AbortController();
/** @type {Record<string, Context['state']>} */
let states = {};

/** @param {Me} user @param {string} path */
function header(user, path) {
  const tabs = [
    ['/', 'Links'],
    ['/stats', 'Stats'],
    ['/import', 'Import'],
    ['/settings', 'Settings'],
    ['/api', 'API'],
  ];
  if (['write', 'admin'].includes(user.scope)) tabs.splice(3, 0, ['/audit', 'Audit']);
  if (user.scope === 'admin') tabs.push(['/operations', 'Operations']);
  const current = parents[path] ?? path;
  return div(
    'row',
    h(
      'a',
      { class: 'brand', href: '#/' },
      h('img', { src: '/app/icon.svg', alt: '', width: 22, height: 22 }),
      'Waypost',
    ),
    h(
      'nav',
      {},
      ...tabs.map(([to, name]) => h('a', { href: `#${to}`, 'aria-current': to === current && 'page' }, name)),
    ),
    h('span', { class: 'soft small' }, user.owner, user.scope === 'read' && ' (read only)'),
    button('Sign out', leave),
  );
}

/** Signs out. That discards every draft in the tab, also those typed under an earlier sign-in. */
async function leave() {
  const agreed = !hasDrafts() || confirm('Sign out, and discard the unsaved changes in this tab?');
  if (!agreed) return;
  await signOut();
  dropAllDrafts();
  await switchTo(null);
}

function signInCard() {
  const key = input('key', '', { type: 'password', required: true, autocomplete: 'current-password' });
  const submit = async () => {
    const token = key.value.trim();
    if (/[^ -~]/.test(token)) throw new Problem(400, 'This is not an API key: copy it again.', 'key');
    await signIn(token).catch((error) => {
      error.field = 'key';
      throw error;
    });
    me = undefined;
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

/**
 * @param {AbortSignal} signal
 * @param {boolean} returning
 * @returns {Promise<Child[]>}
 */
async function draw(signal, returning) {
  const [path, ...query] = (location.hash.slice(1) || '/').split('?');
  if (me === undefined) adopt(await identify(signal));
  fill(top, me && header(me, path));
  if (!me) return [signInCard()];
  if (!Object.hasOwn(pages, path))
    return [heading('There is no such page'), h('a', { href: '#/' }, 'Go to your links')];
  states[path] ??= {};
  const context = { me, params: new URLSearchParams(query.join('?')), signal, state: states[path], returning };
  const { page } = await pages[path]();
  const content = await page(context);
  const reminder = path !== '/edit' && draftsNote(context.me.owner);
  return [context.me.notice && p('note small', context.me.notice), reminder, ...content];
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const offset = turnPage();
  const box = div('stack');
  fill(main, box);
  const load = loader(box, signal, () => draw(signal, offset !== undefined));
  await load();
  if (signal.aborted) return;
  const first = main.querySelector('[data-first], [name=key]') ?? main.querySelector('h1');
  const errorHasFocus = document.activeElement?.matches('#alert:not(:empty)');
  if (first instanceof HTMLElement && !errorHasFocus) first.focus({ preventScroll: true });
  await scrollBack(offset ?? 0, signal);
}

/** @param {?Me} user */
function switchTo(user) {
  adopt(user);
  return show();
}

/** @param {?Me} user */
function adopt(user) {
  me = user;
  states = {};
  if (user) actAs(user.key_id);
}

let checking = new AbortController();

/** Follows a sign-in or sign-out in another tab, or the end of the session. */
async function checkSession() {
  checking.abort();
  checking = new AbortController();
  // After a failure the page stays as it is: the server refuses its next call, which checks again.
  const user = await identify(checking.signal).catch(() => me ?? null);
  if (user?.key_id === me?.key_id) return;
  clearError();
  await switchTo(user);
  if (user) showError(`You signed in as ${user.owner} in another tab. This tab now acts as ${user.owner} too.`);
  else toast('Your session has ended. Sign in again.');
}

addEventListener('hashchange', () => {
  clearError();
  show();
});
addEventListener('beforeunload', (event) => {
  if (Object.values(states).some((state) => state.wouldLoseWork?.())) event.preventDefault();
});
addEventListener('redraw', show);
addEventListener('session-changed', checkSession);
show();
