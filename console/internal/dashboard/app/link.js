import { change, get, historyOf, ifMatch, linkURL } from './api.js';
import { blank, differences } from './changes.js';
import { button, card, copyButton, div, h, heading, p, reload, toast } from './dom.js';
import { field, form, hint, input } from './form.js';
import { count, pageOf, shortName, stateOf, when } from './format.js';
import { statsPanel } from './stats.js';

/** @import { Change, Code, Context, Link } from './types.js' */

const shownChanges = 50;

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  const named = { code: params.get('code') ?? '', domain: params.get('domain') ?? '' };
  /** @type {[Change[], {codes: Code[]}]} */
  const [changes, { codes }] = await Promise.all([historyOf(named, signal), get(linkURL(named, '/codes'), signal)]);
  const last = changes[changes.length - 1].link;
  /** @type {Link} */
  const link = last.deleted ? last : await get(linkURL(named), signal);
  const canWrite = me.scope !== 'read' && !link.erased;
  /** @param {string} method @param {string} route @param {unknown} body @param {string} done */
  const act = async (method, route, body, done) => {
    await change(method, linkURL(link, route), body, ifMatch(link));
    toast(done);
    reload();
  };
  /** @param {number} version */
  const restore = (version) => act('POST', '/restore', { version }, `Back at version ${version}.`);
  const block = () => {
    const reason = prompt('Why is this link blocked? Its owner sees the reason.');
    return reason !== null && act('POST', '/block', { reason }, 'Blocked.');
  };
  return [
    div('row', div('grow stack tight', div('row', heading(shortName(link)), stateOf(link) && h('span', { class: 'badge' }, stateOf(link))),
      p('soft clip', link.title && h('bdi', {}, link.title), link.title && ' · ',
        /^https?:/i.test(link.long_url) ? h('a', { href: link.long_url, rel: 'noreferrer' }, link.long_url) : link.long_url)),
    div('row', copyButton(link.short_url), canWrite && !link.deleted && h('a', { class: 'button', href: pageOf(link, 'edit') }, 'Edit'),
      canWrite && (link.deleted ? button('Restore', () => restore(link.version)) : button('Delete', () => act('DELETE', '', undefined, 'Deleted. You can restore it.'), { class: 'danger' })),
      me.scope === 'admin' && !link.deleted && (link.blocked ? button('Unblock', () => act('DELETE', '/block', undefined, 'Its own blocks are lifted.')) : button('Block', block, { class: 'danger' })))),
    link.blocked && p('note', `This link is blocked: ${link.block_reason || 'no reason was given'}.`),
    link.max_clicks && !link.deleted ? p('soft', `${count(link.uses ?? 0)} of ${count(link.max_clicks)} clicks are used.`) : null,
    statsPanel(context, `/v1/links/${encodeURIComponent(link.code)}`, { domain: link.domain }),
    div('halves', !link.deleted && sharing(link, codes, canWrite), historyCard(changes, canWrite && restore)),
  ];
}

/** @param {Link} link @param {Code[]} codes @param {boolean} canWrite */
function sharing(link, codes, canWrite) {
  const alias = input('alias', '', { required: true });
  const add = async () => {
    await change('POST', linkURL(link, '/codes'), { alias: alias.value });
    reload();
  };
  /** @param {Code} code */
  const remove = async (code) => {
    await change('DELETE', linkURL(code));
    location.hash = pageOf(link);
    reload();
  };
  return card('QR code and extra codes',
    div('row', h('img', { class: 'qr', src: linkURL(link, '/qr', { format: 'svg' }), alt: `QR code of ${link.short_url}`, width: 136, height: 136 }),
      div('stack tight', div('row', ...['png', 'svg'].map((format) =>
        h('a', { class: 'button', href: linkURL(link, '/qr', { format, size: 1024 }), download: `${link.code}.${format}` }, format.toUpperCase()))), hint('Scans are counted apart.'))),
    ...codes.slice(1).map((code) => div('row', h('span', { class: 'grow' }, shortName(code)),
      canWrite && button('Remove', () => remove(code), { class: 'danger', 'aria-label': `Remove ${code.code}` }))),
    canWrite && form('row ends', add, field('Another code for this link', alias), h('button', {}, 'Add')));
}

/** @param {Change[]} changes @param {false | ((version: number) => unknown)} restore */
function historyCard(changes, restore) {
  const items = changes.slice(-shownChanges).map((entry, i, shown) => {
    const [before, latest] = [changes[changes.length - shown.length + i - 1], i === shown.length - 1];
    const what = entry.restored_version ? `Restored version ${entry.restored_version}` : entry.change[0].toUpperCase() + entry.change.slice(1);
    const lines = entry.link.erased ? [] : differences(before?.link ?? blank, entry.link);
    if (entry.change === 'edited' && !lines.length && entry.link.has_password) lines.push('Password changed, or nothing');
    const undoable = latest && before && !before.link.deleted;
    return h('li', { class: 'row' },
      div('grow', p('', h('b', {}, what), h('span', { class: 'soft small' }, ` version ${entry.version} · ${when(entry.at)} · ${entry.by.owner || 'Waypost'} (${entry.by.key})`)),
        ...lines.map((line) => p('small', line))),
      restore && undoable && button('Undo', () => restore(before.version)),
      restore && !latest && !entry.link.deleted && button('Restore', () => restore(entry.version), { 'aria-label': `Restore version ${entry.version}` }));
  });
  return card('History', h('ol', { class: 'history' }, ...items.reverse()),
    changes.length > shownChanges && hint('For earlier changes, run ', h('code', {}, 'waypost history'), '.'));
}
