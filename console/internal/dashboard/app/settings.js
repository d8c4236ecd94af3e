import { change, get } from './api.js';
import { button, card, copyButton, div, fill, h, heading, loader, p, reload, table, toast } from './dom.js';
import { field, form, hint, input, listOf, select, submitButton } from './form.js';
import { when } from './format.js';

/** @import { Context, Domain } from './types.js' */
/** @typedef {{id: string, name: string, owner: string, scope: string, created_at: string}} Key */

/** @param {Context} context */
export async function page(context) {
  return [heading('Settings'), await keys(context), await domains(context)];
}

/** @param {Context} context */
async function keys({ me, signal }) {
  const [list, made, admin] = [div(''), h('div', { 'aria-live': 'polite' }), me.scope === 'admin'];
  /** @param {Key} key */
  const revoke = async (key) => {
    if (!confirm(`Revoke the key “${key.name}”? ${key.id === me.key_id ? 'You are signed in with it.' : 'Whatever uses it stops working.'}`)) return;
    await change('DELETE', `/v1/keys/${key.id}`);
    await load();
  };
  const load = loader(list, signal, async () => {
    /** @type {Key[]} */
    const all = (await get('/v1/keys', signal)).keys;
    return [table('API keys', ['Name', 'Owner', 'Scope', 'Created', ''], all.map((key) => [
      key.name + (key.id === me.key_id ? ' (this session)' : ''), key.owner, key.scope, when(key.created_at),
      me.scope !== 'read' && button('Revoke', () => revoke(key), { class: 'danger', 'aria-label': `Revoke ${key.name}` }),
    ]))];
  });
  await load();
  const [name, owner] = [input('name', '', { required: true }), input('owner', me.owner, { required: true })];
  const scope = select('scope', [['write'], ['read'], ...(admin ? [['admin']] : [])], 'write');
  const create = async () => {
    /** @type {{name: string}[]} */
    const owners = admin ? (await get('/v1/owners')).owners : [{ name: me.owner }];
    if (!owners.some((known) => known.name === owner.value)) {
      if (!confirm(`There is no owner “${owner.value}”. Add them?`)) return;
      await change('POST', '/v1/owners', { name: owner.value }).catch((error) => Promise.reject(Object.assign(error, { field: 'owner' })));
    }
    const { token } = await change('POST', '/v1/keys', { name: name.value, scope: scope.value, owner: owner.value });
    fill(made, div('row made', p('grow', h('code', {}, token), h('br'), 'Save it now: it is not shown again.'), copyButton(token, { class: 'primary' })));
    name.value = '';
    await load();
  };
  return card('API keys', list, me.scope !== 'read' &&
    form('row ends', create, field('Name of a new key', name), admin && field('Owner', owner), field('Scope', scope), submitButton('Create key')), made);
}

/** @param {Domain} domain */
function domainEditor(domain) {
  const route = `/v1/domains/${encodeURIComponent(domain.host)}`;
  const [owners, root, missing] = [input('owners', domain.owners.join(', ')), input('root_url', domain.root_url), input('not_found_url', domain.not_found_url)];
  const style = select('code_style', [['snowflake', '11 characters'], ['short', '7 characters'], ['random', '17, unguessable']], domain.code_style);
  const save = async () => {
    await change('PATCH', route, { owners: listOf(owners.value), root_url: root.value, not_found_url: missing.value, code_style: style.value });
    toast('Saved.');
  };
  const remove = async () => {
    if (!confirm(`Remove ${domain.host}? Its links stop working until it is added again.`)) return;
    await change('DELETE', route);
    reload();
  };
  return h('details', {}, h('summary', {}, h('b', {}, domain.host), h('span', { class: 'soft' }, domain.default && ' · default', ` · home region ${domain.home_region}`)),
    form('stack tight', save, div('grid', field('Owners', owners, 'Empty means everyone.'), field('Root goes to', root), field('Unknown codes go to', missing), field('Generated codes', style)),
      div('row', submitButton('Save'), !domain.default && button('Remove', remove, { class: 'danger' }))));
}

/** @param {Context} context */
async function domains({ me, signal }) {
  /** @type {Domain[]} */
  const all = (await get('/v1/domains', signal)).domains;
  if (me.scope !== 'admin') return card('Domains', ...all.map((domain) => p('', domain.host, domain.default && ' (default)')), hint('An admin can add more.'));
  const host = input('host', '', { required: true, placeholder: 'go.example' });
  const add = async () => {
    await change('POST', '/v1/domains', { host: host.value });
    reload();
  };
  return card('Domains', ...all.map(domainEditor), form('row ends', add, field('New domain', host), submitButton('Add domain')), hint('Point its DNS at this server first.'));
}
