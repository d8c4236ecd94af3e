import { change, get } from './api.js';
import { button, card, copyButton, div, h, heading, loader, p, reload, table, toast } from './dom.js';
import { field, form, hint, input, listOf, select, submitButton } from './form.js';
import { when } from './format.js';
import { allSharesCard } from './shares.js';

/** @import { CreatedKey, Domain, DomainList, Key, KeyList, OwnerList } from '../openapi.js' */
/** @import { Context } from './app.js' */

/** @param {Context} context */
export async function page(context) {
  return [heading('Settings'), await keysCard(context), allSharesCard(context), await domainsCard(context)];
}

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

/** @param {Context} context */
async function keysCard({ me, signal, state }) {
  const list = div('');
  // The element itself outlasts redraws, so a token still shows if its answer comes after one.
  state.newTokens ??= h('div', { class: 'stack tight', 'aria-live': 'polite' });
  /** @type {HTMLElement} */
  const made = state.newTokens;
  state.wouldLoseWork = () => made.hasChildNodes();
  const admin = me.scope === 'admin';
  /** @param {Key} key */
  const revoke = async (key) => {
    const consequence = key.id === me.key_id ? 'You are signed in with it.' : 'Whatever uses it stops working.';
    const agreed = confirm(`Revoke the key “${key.name}”? ${consequence}`);
    if (!agreed) return;
    await change('DELETE', `/v1/keys/${key.id}`);
    await load();
  };
  const load = loader(list, signal, async () => {
    /** @type {KeyList} */
    const { keys } = await get('/v1/keys', signal);
    const rows = keys.map((key) => [
      key.name + (key.id === me.key_id ? ' (this session)' : ''),
      key.owner,
      key.scope,
      when(key.created_at),
      me.scope !== 'read' &&
        button('Revoke', () => revoke(key), { class: 'danger', 'aria-label': `Revoke ${key.name}` }),
    ]);
    return [table('API keys', ['Name', 'Owner', 'Scope', 'Created', ''], rows)];
  });
  await load();
  const name = input('name', '', { required: true });
  const owner = input('owner', me.owner, { required: true });
  const scope = select('scope', [['write'], ['read'], ...(admin ? [['admin']] : [])], 'write');
  /** Offers to add the owner if there is none of that name, and reports whether there is one now. */
  const ensureOwner = async () => {
    /** @type {OwnerList} */
    const { owners } = await get('/v1/owners');
    if (owners.some((known) => known.name === owner.value)) return true;
    const agreed = confirm(`There is no owner “${owner.value}”. Add them?`);
    if (!agreed) return false;
    await change('POST', '/v1/owners', { name: owner.value }).catch((error) => {
      error.field = 'owner';
      throw error;
    });
    return true;
  };
  const create = async () => {
    const ownerExists = admin ? await ensureOwner() : true;
    if (!ownerExists) return;
    /** @type {CreatedKey} */
    const key = await change('POST', '/v1/keys', { name: name.value, scope: scope.value, owner: owner.value });
    const notice = tokenNotice(key);
    made.append(notice);
    notice.scrollIntoView({ block: 'nearest' });
    name.value = '';
    await load();
  };
  return card(
    'API keys',
    list,
    me.scope !== 'read' &&
      form(
        'row ends',
        create,
        field('Name of a new key', name),
        admin && field('Owner', owner),
        field('Scope', scope),
        submitButton('Create key'),
      ),
    made,
  );
}

/** @param {Domain} domain */
function domainEditor(domain) {
  const route = `/v1/domains/${encodeURIComponent(domain.host)}`;
  const owners = input('owners', domain.owners.join(', '));
  const root = input('root_url', domain.root_url);
  const missing = input('not_found_url', domain.not_found_url);
  const style = select(
    'code_style',
    [
      ['snowflake', '11 characters'],
      ['short', '7 characters'],
      ['random', '17, unguessable'],
    ],
    domain.code_style,
  );
  const read = () => ({
    owners: listOf(owners.value),
    root_url: root.value,
    not_found_url: missing.value,
    code_style: style.value,
  });
  /** @type {Record<string, unknown>} */
  let saved = read();
  // Only what was edited here is sent, so that a page that is out of date undoes nobody's change.
  const save = async () => {
    const typed = read();
    const edited = Object.entries(typed).filter(([name, value]) => String(value) !== String(saved[name]));
    if (edited.length) await change('PATCH', route, Object.fromEntries(edited));
    saved = typed;
    toast('Saved.');
  };
  const remove = async () => {
    const agreed = confirm(`Remove ${domain.host}? Its links stop working until it is added again.`);
    if (!agreed) return;
    await change('DELETE', route);
    reload();
  };
  return h(
    'details',
    {},
    h(
      'summary',
      {},
      h('b', {}, domain.host),
      h('span', { class: 'soft' }, domain.default && ' · default', ` · home region ${domain.home_region}`),
    ),
    form(
      'stack tight',
      save,
      div(
        'grid',
        field('Owners', owners, 'Empty means everyone.'),
        field('Root goes to', root),
        field('Unknown codes go to', missing),
        field('Generated codes', style),
      ),
      div('row', submitButton('Save'), !domain.default && button('Remove', remove, { class: 'danger' })),
    ),
  );
}

/** @param {Context} context */
async function domainsCard({ me, signal }) {
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', signal);
  if (me.scope !== 'admin')
    return card(
      'Domains',
      ...domains.map((domain) => p('', domain.host, domain.default && ' (default)')),
      hint('An admin can add more.'),
    );
  const host = input('host', '', { required: true, placeholder: 'go.example' });
  const add = async () => {
    /** @type {Domain} */
    const added = await change('POST', '/v1/domains', { host: host.value.trim() });
    if (added.owners.length) toast(`${added.host} is back, and still only for ${added.owners.join(', ')}.`);
    reload();
  };
  return card(
    'Domains',
    ...domains.map(domainEditor),
    form('row ends', add, field('New domain', host), submitButton('Add domain')),
    hint('Point its DNS at this server first.'),
  );
}
