// The page of who changed what.
import { get, url } from './api.js';
import { actorName, changeLines } from './changes.js';
import { button, div, fill, h, heading, p } from './dom.js';
import { field, form, hint, input, submitButton, timeInput } from './form.js';
import { labelFrom, pageOf, shortName, when } from './format.js';

/** @import { AuditEvent, AuditPage } from '../openapi.js' */
/** @import { Context } from './app.js' */

const filterNames = ['actor', 'link', 'domain', 'owner', 'since', 'until'];
const pageSize = 50;
/** A call that finds nothing has searched for about a second. After this many, the reader is asked to go on. */
const emptyCalls = 5;
/** An event can have thousands of changes, such as one for each rule. */
const shownLines = 8;
/** The types that do not read well as they are. @type {Record<string, string | undefined>} */
const typeLabels = {
  'webhook.updated': 'Webhook edited or resumed',
  'webhook.rotated': 'Webhook given a new secret',
  'webhook.replayed': 'Webhook’s events replayed',
};

/** @param {Context} context */
export async function page({ me, params, signal }) {
  if (!['write', 'admin'].includes(me.scope)) {
    return [heading('Audit'), p('soft', 'Only managers, and keys with the write scope, see who changed what.')];
  }
  const filter = Object.fromEntries(filterNames.map((name) => [name, params.get(name) ?? '']));
  const list = h('ol', { class: 'history', 'aria-label': 'Changes' });
  const notes = div('stack tight');
  const progress = h('p', { class: 'soft small grow', role: 'status' });
  /** @type {?string} */
  let cursor = '';
  const loadMore = async () => {
    const before = list.childElementCount;
    for (let call = 0; call < emptyCalls && cursor !== null && list.childElementCount === before; call++) {
      /** @type {AuditPage} */
      const found = await get(url('/v1/audit', { ...filter, cursor, limit: pageSize }), signal);
      cursor = found.next_cursor;
      list.append(...found.events.map((event) => item(event, filter, me.scope === 'admin')));
      const missing = found.missing_regions ?? [];
      fill(
        notes,
        ...missing.map((name) => p('note', `Region ${name} is out of reach, so its latest changes may be missing.`)),
      );
      const end = list.hasChildNodes() ? 'There are no earlier changes.' : 'No changes match.';
      progress.textContent = found.searched_to ? `Searched back to ${when(found.searched_to)}.` : end;
    }
    more.hidden = cursor === null;
  };
  const more = button('Show earlier', loadMore);
  await loadMore().catch((error) => {
    if (![404, 422].includes(error.status)) throw error;
    // The filters stay on the page, so that a mistyped one can be put right.
    fill(notes, p('error', error.message));
    more.hidden = true;
  });
  /** @param {string} label @param {string} format */
  const exportLink = (label, format) =>
    h('a', { class: 'button', href: url('/v1/audit/export', { ...filter, format }), download: true }, label);
  const undoPage = url('#/undo', { actor: filter.actor, since: filter.since, owner: filter.owner });
  return [
    div(
      'row',
      div('grow', heading('Audit')),
      exportLink('Export CSV', 'csv'),
      exportLink('Export JSON Lines', 'jsonl'),
      h('a', { class: 'button', href: undoPage }, 'Undo changes…'),
    ),
    filterCard(filter, me.scope === 'admin'),
    div('card stack tight', notes, list, div('row', progress, more)),
  ];
}

/** @param {Record<string, string>} filter @param {boolean} admin */
function filterCard(filter, admin) {
  const actor = input('actor', filter.actor);
  const link = input('link', filter.link);
  const owner = input('owner', filter.owner);
  const since = timeInput('since', filter.since);
  const until = timeInput('until', filter.until);
  const apply = async () => {
    const code = link.value.trim();
    location.hash = url('#/audit', {
      actor: actor.value.trim(),
      link: code,
      domain: code === filter.link && filter.domain,
      owner: owner.value.trim(),
      since: since.read(),
      until: until.read(),
    });
  };
  const isFiltered = Object.values(filter).some(Boolean);
  return div(
    'card',
    form(
      'stack tight',
      apply,
      div(
        'grid',
        field('Id of a key or person', actor),
        field('Code of a link', link, filter.domain),
        field('From', since.control),
        field('Until', until.control),
        admin && field('Owner', owner),
      ),
      div('row', submitButton('Filter'), isFiltered && h('a', { href: '#/audit' }, 'Show all')),
    ),
  );
}

/**
 * @param {AuditEvent} event
 * @param {Record<string, string>} filter
 * @param {boolean} admin
 */
function item(event, filter, admin) {
  const { by, link } = event;
  const details = Object.entries(event.details ?? {}).map(([name, value]) => `${labelFrom(name)}: ${value}`);
  const lines = [...changeLines(event.changes ?? []), ...details];
  const what = typeLabels[event.type] ?? labelFrom(event.type.replace('.', ' '));
  const webhook = /^webhook\.(?!deleted)/.test(event.type) && event.details;
  const undoPage = url('#/undo', { actor: by.id, since: event.at, owner: filter.owner });
  return h(
    'li',
    { class: 'row' },
    div(
      'grow',
      p(
        '',
        h('b', {}, what),
        ' ',
        link && h('a', { href: pageOf(link) }, shortName(link)),
        webhook &&
          h('a', { href: url('#/webhooks', { id: webhook.id }) }, h('bdi', {}, webhook.name || webhook.receiver)),
        admin && event.owner && h('span', { class: 'soft' }, ` · ${event.owner}`),
      ),
      hint(
        `${when(event.at)} · `,
        h('bdi', {}, actorName(by)),
        by.id && ' · ',
        by.id && h('a', { href: url('#/audit', { ...filter, actor: by.id }) }, h('code', {}, by.id)),
      ),
      ...lines.slice(0, shownLines).map((line) => p('small', line)),
      lines.length > shownLines && hint(`And ${lines.length - shownLines} more, which the export lists.`),
    ),
    event.version && by.id ? h('a', { class: 'button small', href: undoPage }, 'Undo from here…') : null,
  );
}
