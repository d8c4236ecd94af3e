import { actAs, idOf } from './api.js';
import { button, clearError, div, fill, h, heading, loader, p, showError, toast } from './dom.js';
import { draftsNote, dropAllDrafts, hasDrafts } from './drafts.js';
import { select } from './form.js';
import { scrollBack, turnPage } from './place.js';
import { identify, renewSession, signOut } from './session.js';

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
  '/handover': () => import('./handover.js'),
  '/stats': () => import('./stats.js'),
  '/compare': () => import('./compare.js'),
  '/unknown': () => import('./unknown.js'),
  '/import': () => import('./import.js'),
  '/settings': () => import('./settings.js'),
  '/audit': () => import('./audit.js'),
  '/undo': () => import('./undo.js'),
  '/people': () => import('./people.js'),
  '/webhooks': () => import('./webhooks.js'),
  '/account': () => import('./account.js'),
  '/owners': () => import('./owners.js'),
  '/api': () => import('./reference.js'),
  '/operations': () => import('./operations.js'),
};

/** The pages at which an invitation's or a reset's link arrives. They need no session. */
const doors = ['/join', '/reset'];

/** From the least to the most. */
const scopes = ['read', 'links', 'write', 'admin'];

/** Each has its page, its name and the scope that it needs. */
const tabs = [
  ['/', 'Links', 'read'],
  ['/stats', 'Stats', 'read'],
  ['/import', 'Import', 'read'],
  ['/people', 'People', 'write'],
  ['/audit', 'Audit', 'write'],
  ['/webhooks', 'Webhooks', 'write'],
  ['/settings', 'Settings', 'read'],
  ['/api', 'API', 'read'],
  ['/owners', 'Owners', 'admin'],
  ['/operations', 'Operations', 'admin'],
];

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
  const shown = tabs.filter(([, , needed]) => scopes.indexOf(user.scope) >= scopes.indexOf(needed));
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
      ...shown.map(([to, name]) => h('a', { href: `#${to}`, 'aria-current': to === current && 'page' }, name)),
    ),
    ownerPicker(user),
    user.person && h('a', { class: 'small', href: '#/account', title: user.person.email }, 'Account'),
    button('Sign out', leave),
  );
}

/**
 * Names the owner, and lets a person who has several switch.
 * @param {Me} user
 */
function ownerPicker(user) {
  const owners = [...new Set(user.person?.memberships.map(({ owner }) => owner))];
  if (owners.length < 2) return h('span', { class: 'soft small' }, user.owner, user.scope === 'read' && ' (read only)');
  const options = owners.map((owner) => [owner]);
  const picker = select('acting-for', options, user.owner, { 'aria-label': 'Owner that you act for', class: 'small' });
  picker.onchange = () =>
    renewSession('owner', { owner: picker.value }, '#/').catch((error) => {
      picker.value = user.owner;
      showError(error);
    });
  return picker;
}

/** Signs out. That discards every draft in the tab, also those typed under an earlier sign-in. */
async function leave() {
  const agreed = !hasDrafts() || confirm('Sign out, and discard the unsaved changes in this tab?');
  if (!agreed) return;
  const failure = await signOut().catch((error) => error);
  if (failure?.status === 0) throw failure; // The server was not reached, so the cookie is still there.
  dropAllDrafts();
  await switchTo(null);
  if (failure)
    showError('This browser is signed out, but the server could not end the session for other copies of it.');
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
  const params = new URLSearchParams(query.join('?'));
  if (!me || doors.includes(path)) {
    const { door } = await import('./signin.js');
    return [await door(path, params.get('token') ?? '', me ?? null)];
  }
  if (!Object.hasOwn(pages, path))
    return [heading('There is no such page'), h('a', { href: '#/' }, 'Go to your links')];
  states[path] ??= {};
  const context = { me, params, signal, state: states[path], returning };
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
  if (user) actAs(user);
}

/** @param {Me | null | undefined} user */
const identityOf = (user) => (user ? `${idOf(user)} ${user.owner}` : '');

let checking = new AbortController();

/** Follows a sign-in or sign-out in another tab, or the end of the session. */
async function checkSession() {
  checking.abort();
  checking = new AbortController();
  // After a failure the page stays as it is: the server refuses its next call, which checks again.
  const user = await identify(checking.signal).catch(() => me ?? null);
  if (identityOf(user) === identityOf(me)) return;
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
addEventListener('signed-in', () => {
  me = undefined;
  show();
});
addEventListener('session-changed', checkSession);
show();
