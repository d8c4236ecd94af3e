import { change, get, historyOf, ifMatch, linkURL } from './api.js';
import { defaults, differences } from './changes.js';
import { button, card, copyButton, div, h, heading, p, reload, toast } from './dom.js';
import { field, form, hint, input } from './form.js';
import { count, labelFrom, pageOf, shortName, stateOf, when } from './format.js';
import { statsPanel } from './stats.js';

/** @import { Code, CodeList, Event as Change, Link } from '../openapi.js' */
/** @import { Context } from './app.js' */

const shownChanges = 50;

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  const named = { code: params.get('code') ?? '', domain: params.get('domain') ?? '' };
  /** @type {[Change[], CodeList]} */
  const [changes, { codes }] = await Promise.all([
    historyOf(named, shownChanges + 1, signal),
    get(linkURL(named, '/codes'), signal),
  ]);
  const last = changes[changes.length - 1].link;
  // A deleted link can be read only from its history.
  /** @type {Link} */
  const link = last.deleted ? last : await get(linkURL(named), signal);
  const canWrite = me.scope !== 'read' && !link.erased;
  /**
   * @param {string} method
   * @param {string} route
   * @param {unknown} body
   * @param {string} done
   */
  const act = async (method, route, body, done) => {
    await change(method, linkURL(link, route), body, ifMatch(link));
    toast(done);
    reload();
  };
  /** @param {number} version */
  const restore = (version) => act('POST', '/restore', { version }, `Back at version ${version}.`);
  const block = async () => {
    const reason = prompt('Why is this link blocked? Its owner sees the reason.');
    if (reason !== null) await act('POST', '/block', { reason }, 'Blocked.');
  };
  const remove = () => act('DELETE', '', undefined, 'Deleted. You can restore it.');
  const unblock = () => act('DELETE', '/block', undefined, 'Its own blocks are lifted.');
  const canEdit = canWrite && !link.deleted;
  const canBlock = me.scope === 'admin' && !link.deleted;
  const actions = div(
    'row',
    copyButton(link.short_url),
    canEdit && h('a', { class: 'button', href: pageOf(link, 'edit') }, 'Edit'),
    canEdit && button('Delete', remove, { class: 'danger' }),
    canWrite && link.deleted && button('Restore', () => restore(link.version)),
    canBlock && (link.blocked ? button('Unblock', unblock) : button('Block', block, { class: 'danger' })),
  );
  return [
    div('row', summary(link), actions),
    link.blocked && p('note', `This link is blocked: ${link.block_reason || 'no reason was given'}.`),
    link.max_clicks && !link.deleted
      ? p('soft', `${count(link.uses ?? 0)} of ${count(link.max_clicks)} clicks are used.`)
      : null,
    statsPanel(context, `/v1/links/${encodeURIComponent(link.code)}`, { domain: link.domain }),
    div('halves', !link.deleted && sharing(link, codes, canWrite), historyCard(changes, canWrite && restore)),
  ];
}

/** @param {Link} link */
function summary(link) {
  const state = stateOf(link);
  const isWebPage = /^https?:/i.test(link.long_url);
  const destination = isWebPage ? h('a', { href: link.long_url, rel: 'noreferrer' }, link.long_url) : link.long_url;
  return div(
    'grow stack tight',
    div('row', heading(shortName(link)), state && h('span', { class: 'badge' }, state)),
    p('soft clip', link.title && h('bdi', {}, link.title), link.title && ' · ', destination),
  );
}

/**
 * @param {Link} link
 * @param {Code[]} codes
 * @param {boolean} canWrite
 */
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
  const image = h('img', {
    class: 'qr',
    src: linkURL(link, '/qr', { format: 'svg' }),
    alt: `QR code of ${link.short_url}`,
    width: 136,
    height: 136,
  });
  const downloads = ['png', 'svg'].map((format) => {
    const href = linkURL(link, '/qr', { format, size: 1024 });
    return h('a', { class: 'button', href, download: `${link.code}.${format}` }, format.toUpperCase());
  });
  return card(
    'QR code and extra codes',
    div('row', image, div('stack tight', div('row', ...downloads), hint('Scans are counted apart.'))),
    ...codes
      .slice(1)
      .map((code) =>
        div(
          'row',
          h('span', { class: 'grow' }, shortName(code)),
          canWrite && button('Remove', () => remove(code), { class: 'danger', 'aria-label': `Remove ${code.code}` }),
        ),
      ),
    canWrite && form('row ends', add, field('Another code for this link', alias), h('button', {}, 'Add')),
  );
}

/** @param {Change[]} changes @param {false | ((version: number) => unknown)} restore */
function historyCard(changes, restore) {
  const items = changes.slice(-shownChanges).map((entry, i, shown) => {
    const before = changes[changes.length - shown.length + i - 1];
    const latest = i === shown.length - 1;
    const what = entry.restored_version ? `Restored version ${entry.restored_version}` : labelFrom(entry.change);
    const lines = entry.link.erased ? [] : differences(before?.link ?? defaults, entry.link);
    if (entry.change === 'edited' && !lines.length && entry.link.has_password)
      lines.push('Password changed, or nothing');
    const undoable = latest && before && !before.link.deleted;
    const origin = ` version ${entry.version} · ${when(entry.at)} · ${entry.by.owner || 'Waypost'} (${entry.by.key})`;
    return h(
      'li',
      { class: 'row' },
      div(
        'grow',
        p('', h('b', {}, what), h('span', { class: 'soft small' }, origin)),
        ...lines.map((line) => p('small', line)),
      ),
      restore && undoable && button('Undo', () => restore(before.version)),
      restore &&
        !latest &&
        !entry.link.deleted &&
        button('Restore', () => restore(entry.version), { 'aria-label': `Restore version ${entry.version}` }),
    );
  });
  return card(
    'History',
    h('ol', { class: 'history' }, ...items.reverse()),
    changes.length > shownChanges && hint('For earlier changes, run ', h('code', {}, 'waypost history'), '.'),
  );
}
