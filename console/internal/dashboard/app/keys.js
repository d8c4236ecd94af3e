// The card that lists, makes and revokes API keys.
import { change, get, url } from './api.js';
import { button, card, copyButton, div, h, loader, p, table } from './dom.js';
import { checkbox, field, form, hint, input, select, submitButton } from './form.js';
import { count, plural, when } from './format.js';
import { ask } from './modal.js';
import { canManage } from './rights.js';

/** @import { CreatedKey, Key, KeyList, Me, OwnerList, RevocationPreview } from '../openapi.js' */
/** @import { Context } from './app.js' */

const scopes = [
  ['read', 'read: only look'],
  ['links', 'links: change links'],
  ['write', 'write: also keys, people'],
  ['admin', 'admin: everything'],
];
const lifeInDays = [7, 30, 90, 365];
const day = 24 * 60 * 60 * 1000;
const noAdminLeft = 'No admin key will be left. Only “waypost keys recover” on the server makes a new one then.';

/** @param {CreatedKey} key */
function tokenNotice({ name, token }) {
  const notice = div(
    'row made',
    p('grow', h('code', {}, token), h('br'), `The key “${name}”. Save it now: it is not shown again.`),
    copyButton(token, { class: 'primary' }),
    button('Dismiss', () => notice.remove()),
  );
  return notice;
}

/** @param {Key} key */
const origin = ({ created_at: at, created_by: maker }) =>
  div('', when(at), maker.name && h('p', { class: 'soft small', title: maker.id }, 'by ', h('bdi', {}, maker.name)));

/** @param {Key} key */
const lastUse = (key) => (key.last_used_at ? when(key.last_used_at) : 'None known');

/** @param {Key} key */
const expiry = (key) =>
  div(
    '',
    key.expires_at ? when(key.expires_at) : 'Never',
    ' ',
    key.expired && h('span', { class: 'badge' }, 'expired'),
  );

/**
 * Asks, and revokes.
 * @param {Context} context
 * @param {{id: string, name: string, scope: string}} key
 * @param {() => unknown} revoked
 */
export async function revokeKey({ me, signal }, key, revoked) {
  /** @param {boolean} descendants */
  const send = async (descendants) => {
    await change('DELETE', url(`/v1/keys/${key.id}`, { descendants }));
    revoked();
  };
  const manages = key.scope === 'write' || key.scope === 'admin';
  const consequence =
    (key.id === me.key_id ? 'You are signed in with it.' : 'Whatever uses it stops working.') +
    (manages ? ' Webhooks that it changed last are paused until someone resumes them.' : '');
  /** @type {?RevocationPreview} A flood from the key can crowd this out, but must not stop its revocation. */
  const preview = await get(`/v1/keys/${key.id}/revocation`, signal).catch((error) => {
    if (error.status === 429) return null;
    throw error;
  });
  const title = `Revoke the key “${key.name}”?`;
  if (preview?.total_descendants === 0) {
    const notes = [manages && 'Any key that it makes meanwhile is revoked too.', preview.last_admin && noAdminLeft];
    const agreed = confirm([title, consequence, ...notes].filter(Boolean).join(' '));
    if (agreed) await send(manages);
    return;
  }
  const alsoTheirs = checkbox('descendants', false);
  const warning = h('p', { class: 'note', role: 'alert', hidden: !preview?.last_admin }, noAdminLeft);
  alsoTheirs.addEventListener('change', () => {
    warning.hidden = !(alsoTheirs.checked ? preview?.last_admin_with_descendants : preview?.last_admin);
  });
  ask(
    { title, action: 'Revoke', signal, submit: () => send(alsoTheirs.checked) },
    p('', consequence),
    preview
      ? descendantList(preview, me)
      : p('note', 'The server is too busy to say which keys it made, or whether it is the last admin key.'),
    field(
      'Also revoke the keys that it made',
      alsoTheirs,
      'Choose this if it has leaked. Otherwise they keep working.',
    ),
    warning,
  );
}

/** @param {RevocationPreview} preview @param {Me} me */
function descendantList({ descendants, total_descendants: total }, me) {
  const rows = descendants.map((key) => [nameOf(key, me), key.owner, key.scope, origin(key), lastUse(key)]);
  return div(
    'stack tight',
    p('', `It made ${plural(total, 'key')}, directly or through others:`),
    table('Keys that it made', ['Name', 'Owner', 'Scope', 'Created', 'Last use'], rows),
    total > rows.length && hint(`And ${count(total - rows.length)} more.`),
  );
}

/** @param {Key} key @param {Me} me */
const nameOf = (key, me) => key.name + (key.id === me.key_id ? ' (this session)' : '');

/**
 * Offers to add the owner if there is none of that name, and reports whether there is one now.
 * @param {string} name
 */
async function ensureOwner(name) {
  /** @type {OwnerList} */
  const { owners } = await get(url('/v1/owners', { q: name }));
  if (owners.some((known) => known.name === name)) return true;
  const agreed = confirm(`There is no owner “${name}”. Add them?`);
  if (!agreed) return false;
  await change('POST', '/v1/owners', { name }).catch((error) => {
    error.field = 'owner';
    throw error;
  });
  return true;
}

/**
 * @param {Me} me
 * @param {string | undefined} ownExpiry That of the key which is signed in. No key that it makes can outlive it.
 * @param {(key: CreatedKey) => unknown} created
 */
function newKeyForm(me, ownExpiry, created) {
  const admin = me.scope === 'admin';
  const name = input('name', '', { required: true });
  const owner = input('owner', me.owner, { required: true });
  const scope = select(
    'scope',
    scopes.filter(([value]) => admin || value !== 'admin'),
    'links',
  );
  const possible = lifeInDays.filter((days) => !ownExpiry || Date.now() + days * day < Date.parse(ownExpiry));
  const life = select(
    'expires_at',
    [['', ownExpiry ? 'With your key' : 'Never'], ...possible.map((days) => [String(days), `In ${days} days`])],
    '',
  );
  const create = async () => {
    const ownerExists = admin ? await ensureOwner(owner.value) : true;
    if (!ownerExists) return;
    const end = life.value ? new Date(Date.now() + Number(life.value) * day) : undefined;
    const request = { name: name.value, scope: scope.value, owner: owner.value, expires_at: end };
    const key = await change('POST', '/v1/keys', request);
    name.value = '';
    await created(key);
  };
  return form(
    'row ends',
    create,
    field('Name of a new key', name),
    admin && field('Owner', owner),
    field('Scope', scope),
    field('Expires', life),
    submitButton('Create key'),
  );
}

/** @param {Context} context */
export async function keysCard(context) {
  const { me, signal, state } = context;
  const list = div('stack tight');
  // The element itself outlasts redraws, so a token still shows if its answer comes after one.
  state.newTokens ??= h('div', { class: 'stack tight', 'aria-live': 'polite' });
  /** @type {HTMLElement} */
  const made = state.newTokens;
  state.wouldLoseWork = () => made.hasChildNodes();
  /** @type {string | undefined} */
  let ownExpiry;
  const load = loader(list, signal, async () => {
    /** @type {KeyList} */
    const { keys, missing_regions: missing } = await get('/v1/keys', signal);
    ownExpiry = keys.find((key) => key.id === me.key_id)?.expires_at;
    const rows = keys.map((key) => [
      nameOf(key, me),
      key.owner,
      key.scope,
      origin(key),
      key.id === me.key_id ? 'Now' : lastUse(key),
      expiry(key),
      (me.scope === 'admin' || (canManage(me) && key.scope !== 'admin')) &&
        button('Revoke', () => revokeKey(context, key, load), { class: 'danger', 'aria-label': `Revoke ${key.name}` }),
    ]);
    return [
      table('API keys', ['Name', 'Owner', 'Scope', 'Created', 'Last use', 'Expires', ''], rows, 'There are no keys.'),
      missing && p('note small', `The last uses leave out ${missing.join(', ')}, which did not answer.`),
    ];
  });
  await load();
  /** @param {CreatedKey} key */
  const created = (key) => {
    const notice = tokenNotice(key);
    made.append(notice);
    notice.scrollIntoView({ block: 'nearest' });
    return load();
  };
  return card('API keys', list, canManage(me) && newKeyForm(me, ownExpiry, created), made);
}
