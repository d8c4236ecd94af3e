import { Problem, change, get, historyOf, ifMatch, linkURL, url } from './api.js';
import { actorName, bringsVisits, changeLines, changedLabels, eventName, isHandover } from './changes.js';
import { codesCard } from './codes.js';
import { comparisonOf, linkSubject } from './compared.js';
import { button, card, copyButton, div, h, heading, p, reload, toast } from './dom.js';
import { hint } from './form.js';
import { count, pageOf, shortName, stateOf, when } from './format.js';
import { canHandOver } from './rights.js';
import { sharingCard } from './shares.js';
import { statsPanel } from './stats.js';
import { messageOf } from './wording.js';

/** @import { CodeList, Event as Change, Link } from '../openapi.js' */
/** @import { Context } from './app.js' */

/** @typedef {(version: number, done: string) => Promise<void>} Restore */

const shownChanges = 50;

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  const named = { code: params.get('code') ?? '', domain: params.get('domain') ?? '' };
  /** @type {[Change[], CodeList]} */
  const [changes, codes] = await Promise.all([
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
    try {
      // The link was read after its history, so it could include a change that the page does not list.
      await change(method, linkURL(link, route), body, ifMatch(last));
    } catch (error) {
      if (error instanceof Problem && error.status === 412) reload();
      throw error;
    }
    toast(done);
    reload();
  };
  /** @type {Restore} */
  const restore = (version, done) => act('POST', '/restore', { version }, done);
  const block = async () => {
    const reason = prompt('Why is this link blocked? Its owner sees the reason.');
    if (reason !== null) await act('POST', '/block', { reason }, 'Blocked.');
  };
  const remove = () => act('DELETE', '', undefined, 'Deleted. You can restore it.');
  const unblock = () => act('DELETE', '/block', undefined, 'Its own blocks are lifted.');
  const canEdit = canWrite && !link.deleted;
  const canAudit = ['write', 'admin'].includes(me.scope);
  const canBlock = me.scope === 'admin' && !link.deleted;
  const actions = div(
    'row buttons',
    copyButton(link.short_url),
    canEdit && h('a', { class: 'button', href: pageOf(link, 'edit') }, 'Edit'),
    !link.deleted && h('a', { class: 'button', href: comparisonOf([linkSubject(link)]) }, 'Compare'),
    canHandOver(me) && !link.erased && h('a', { class: 'button', href: pageOf(link, 'handover') }, 'Hand over'),
    canEdit && button('Delete', remove, { class: 'danger' }),
    canWrite && link.deleted && button('Restore', () => restore(link.version, 'Restored.')),
    canBlock && (link.blocked ? button('Unblock', unblock) : button('Block', block, { class: 'danger' })),
  );
  return [
    div('row', summary(link), actions),
    link.blocked && p('note', `This link is blocked: ${link.block_reason || 'no reason was given'}.`),
    ...(link.warnings ?? []).map((warning) => p('note', messageOf(warning))),
    link.max_clicks && !link.deleted
      ? p('soft', `${count(link.uses ?? 0)} of ${count(link.max_clicks)} clicks are used.`)
      : null,
    statsPanel(context, `/v1/links/${encodeURIComponent(link.code)}`, { domain: link.domain }, link.track_conversions),
    div(
      'halves',
      !link.deleted && codesCard(link, codes, canWrite),
      historyCard(changes, canWrite && restore, canAudit),
    ),
    !link.erased && sharingCard(context, `/v1/links/${encodeURIComponent(link.code)}/shares`, { domain: link.domain }),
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

/** @param {Change[]} changes @param {false | Restore} restore @param {boolean} canAudit */
function historyCard(changes, restore, canAudit) {
  const items = changes.slice(-shownChanges).map((entry, i, shown) => {
    const before = changes[changes.length - shown.length + i - 1];
    const latest = i === shown.length - 1;
    const what = eventName(entry);
    const lines = changeLines(entry.changes);
    const undone = changedLabels(entry.changes).join(', ') || what;
    const undoable = latest && before && !before.link.deleted && !isHandover(entry) && !bringsVisits(entry);
    const origin = ` version ${entry.version} · ${when(entry.at)} · ${actorName(entry.by)} `;
    const id = h('code', {}, entry.by.id);
    const author = canAudit && entry.by.id ? h('a', { href: url('#/audit', { actor: entry.by.id }) }, id) : id;
    return h(
      'li',
      { class: 'row' },
      div(
        'grow',
        p('', h('b', {}, what), h('span', { class: 'soft small' }, origin, author)),
        ...lines.map((line) => p('small', line)),
      ),
      restore && undoable && button('Undo', () => restore(before.version, `Undone: ${undone}.`)),
      restore &&
        !latest &&
        !entry.link.deleted &&
        button('Restore', () => restore(entry.version, `Back at version ${entry.version}.`), {
          'aria-label': `Restore version ${entry.version}`,
        }),
    );
  });
  return card(
    'History',
    h('ol', { class: 'history' }, ...items.reverse()),
    changes.length > shownChanges && hint('For earlier changes, run ', h('code', {}, 'waypost history'), '.'),
  );
}
