import { Problem, change, get } from './api.js';
import { defaultDomainForm, defaultDomainOf } from './defaultdomain.js';
import { button, card, div, h, heading, p, reload, toast } from './dom.js';
import { field, form, hint, input, listOf, select, submitButton } from './form.js';
import { keysCard } from './keys.js';
import { same } from './linkform.js';
import { canManage } from './rights.js';
import { allSharesCard } from './shares.js';

/** @import { Domain, DomainList } from '../openapi.js' */
/** @import { Context } from './app.js' */

/** @param {Context} context */
export async function page(context) {
  return [heading('Settings'), await keysCard(context), allSharesCard(context), await domainsCard(context)];
}

/** @param {string} name @param {unknown} content */
function jsonInput(name, content) {
  const text = content ? JSON.stringify(content, null, 2) : '';
  const control = h('textarea', { name, rows: 4, spellcheck: 'false' }, text);
  const read = () => {
    try {
      return JSON.parse(control.value.trim() || 'null');
    } catch {
      throw new Problem(422, 'This is not valid JSON.', name);
    }
  };
  return { control, read };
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
  const apple = jsonInput('apple_app_site_association', domain.apple_app_site_association);
  const android = jsonInput('assetlinks', domain.assetlinks);
  const read = () => ({
    owners: listOf(owners.value),
    root_url: root.value,
    not_found_url: missing.value,
    code_style: style.value,
    apple_app_site_association: apple.read(),
    assetlinks: android.read(),
  });
  /** @type {Record<string, unknown>} */
  let saved = read();
  // Only what was edited here is sent, so that a page that is out of date undoes nobody's change.
  const save = async () => {
    const typed = read();
    const edited = Object.entries(typed).filter(([name, value]) => !same(value, saved[name]));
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
      div(
        'halves',
        field('File for iOS apps', apple.control, 'Served as /.well-known/apple-app-site-association.'),
        field('File for Android apps', android.control, 'Served as /.well-known/assetlinks.json.'),
      ),
      div('row', submitButton('Save'), !domain.default && button('Remove', remove, { class: 'danger' })),
    ),
  );
}

/** @param {Context} context */
async function domainsCard({ me, signal }) {
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', signal);
  const chosen = await defaultDomainOf(me, '', signal);
  const choice = canManage(me) && defaultDomainForm(me.owner, domains, chosen);
  if (me.scope !== 'admin')
    return card(
      'Domains',
      ...domains.map((domain) =>
        p('', domain.host, (chosen ? domain.host === chosen : domain.default) && ' (default)'),
      ),
      choice,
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
    choice,
  );
}
