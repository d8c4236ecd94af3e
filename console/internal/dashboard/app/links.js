import { actionBar } from './actionbar.js';
import { get, url } from './api.js';
import { sparkline } from './chart.js';
import { conversionSummary } from './conversions.js';
import { hasDefaultDomain } from './defaultdomain.js';
import { button, copyButton, div, fill, h, heading, loader, p } from './dom.js';
import { input, select } from './form.js';
import { count, pageOf, shortName, stateOf, withoutScheme } from './format.js';
import { canHandOver } from './rights.js';
import { Selection, maxSelected } from './selection.js';
import { shortener } from './shortener.js';

/** @import { DomainList, LinkPage, ListedLink } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @import { Child } from './dom.js' */

const pageSize = 30;
const largestPage = 200;
const orders = [
  ['newest', 'Newest'],
  ['clicks', 'Most clicked'],
  ['updated', 'Last changed'],
  ['oldest', 'Oldest'],
];

/**
 * Fetches as many links as wanted, or all that there are.
 * @param {Record<string, string>} query
 * @param {number} wanted
 * @param {AbortSignal} signal
 * @param {?string} cursor
 */
async function fetchLinks(query, wanted, signal, cursor = '') {
  const order = { domain: query.domain || '*', sort: query.sort || 'newest' };
  /** @type {ListedLink[]} */
  const links = [];
  while (cursor !== null && links.length < wanted) {
    const limit = Math.min(wanted - links.length, largestPage);
    /** @type {LinkPage} */
    const found = await get(url('/v1/links', { ...query, ...order, cursor, limit, trend: true }), signal);
    links.push(...found.links);
    cursor = found.next_cursor;
  }
  return { links, cursor };
}

/**
 * The list and its action bar. The page's state keeps the selection, and how many rows were shown.
 * @param {Context} context
 * @param {Record<string, string>} query The filters, which the caller changes before it loads again.
 * @param {boolean} severalDomains
 * @param {(tag: string) => unknown} filterByTag
 */
function linkList({ me, signal, state, returning }, query, severalDomains, filterByTag) {
  state.live ??= new Map();
  state.deleted ??= new Map();
  if (!returning) state.rows = undefined;
  const canWrite = me.scope !== 'read';
  const results = h('div', { class: 'stack tight', tabindex: -1 });
  let latest = query;

  const load = loader(results, signal, async () => {
    const asked = { ...query };
    latest = asked;
    const address = url('', asked);
    const rowsBefore = state.rows?.address === address ? state.rows.count : 0;
    const first = await fetchLinks(asked, Math.min(Math.max(rowsBefore, pageSize), maxSelected), signal);
    if (latest !== asked) return []; // A later load has taken over the bar.

    let { cursor } = first;
    const deleted = Boolean(asked.deleted);
    const showBar = () => bar.show({ selection, deleted, hasMore: cursor !== null });
    const selection = new Selection(deleted ? state.deleted : state.live, showBar);
    const list = h('ul', { class: severalDomains ? 'card links domains' : 'card links', 'aria-label': 'Links' });
    /** @param {ListedLink[]} links */
    const append = (links) => {
      const rows = links.map((link) => {
        const showOwner = me.scope === 'admin' && link.owner !== me.owner;
        return linkRow(link, filterByTag, showOwner, canWrite && selection.checkbox(link));
      });
      list.append(...rows);
      state.rows = { address, count: list.childElementCount };
      more.hidden = cursor === null;
      showBar();
      return rows;
    };
    const more = button('Show more', async () => {
      const next = await fetchLinks(asked, pageSize, signal, cursor);
      if (latest !== asked) return;
      cursor = next.cursor;
      append(next.links)[0]?.querySelector('a')?.focus();
    });
    append(first.links);
    return first.links.length ? [list, more] : [div('card', emptyList(asked))];
  });
  /** @param {number} most */
  const fetchMatching = async (most) => (await fetchLinks(latest, most, signal)).links;
  const refresh = async () => {
    await load();
    if (document.activeElement === document.body) results.focus({ preventScroll: true });
  };
  const bar = actionBar(fetchMatching, refresh);
  load();
  return { element: div('stack tight', canWrite && bar.element, results), refresh };
}

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', signal);
  const query = Object.fromEntries(
    ['q', 'tag', 'sort', 'deleted', 'domain', 'owner'].map((name) => [name, params.get(name) ?? '']),
  );
  const canWrite = me.scope !== 'read';
  const usualDomain = hasDefaultDomain(me, domains) ? '' : (domains[0]?.host ?? '');
  const tagFilter = h('span');
  const handOver = h('a', {}, 'Hand over');
  const showTagFilter = () => {
    handOver.href = url('#/handover', { tag: query.tag, from: query.owner });
    fill(
      tagFilter,
      query.tag &&
        button(`Tag: ${query.tag} ×`, () => refine({ tag: '' }), { class: 'chip', title: 'Remove the filter' }),
      ' ',
      query.tag &&
        h('a', { class: 'small', href: url('#/stats', { tag: query.tag, owner: query.owner }) }, 'Stats for this tag'),
    );
  };
  /** @param {Record<string, string>} changes */
  const refine = async (changes) => {
    Object.assign(query, changes);
    history.replaceState(history.state, '', url('#/', query));
    showTagFilter();
    await list.refresh();
  };
  const list = linkList(context, query, domains.length > 1, (tag) => refine({ tag }));
  showTagFilter();

  let searchTimer = 0;
  /**
   * @param {string} name
   * @param {string} label
   * @param {string[][]} options
   */
  const choice = (name, label, options) =>
    select(name, options, query[name], {
      'aria-label': label,
      onchange: (event) => refine({ [name]: event.target.value }),
    });
  return [
    div(
      'row',
      div('grow', heading(query.owner ? `Links of ${query.owner}` : 'Links')),
      canHandOver(me) && handOver,
      canWrite && h('a', { href: url('#/edit', { owner: query.owner }) }, 'New link with settings'),
    ),
    canWrite &&
      shortener(context.state, () => ({ domain: query.domain || usualDomain, owner: query.owner }), list.refresh),
    div(
      'row',
      input('q', query.q, {
        type: 'search',
        class: 'grow',
        placeholder: 'Search',
        'aria-label': 'Search links',
        oninput: (event) => {
          clearTimeout(searchTimer);
          searchTimer = setTimeout(() => {
            if (!signal.aborted) refine({ q: event.target.value });
          }, 200);
        },
      }),
      tagFilter,
      domains.length > 1 && choice('domain', 'Domain', [['', 'All domains'], ...domains.map(({ host }) => [host])]),
      choice('sort', 'Order', orders),
      choice('deleted', 'Show', [
        ['', 'Live'],
        ['true', 'Deleted'],
      ]),
    ),
    list.element,
  ];
}

/** @param {Record<string, string>} query */
function emptyList(query) {
  if (query.q || query.tag) return p('empty', 'No link matches. Try fewer words, or remove the tag.');
  if (query.deleted) return p('empty', 'No link is deleted.');
  if (query.owner) return p('empty', 'This owner has no links here yet.');
  if (query.domain) return p('empty', 'No links on this domain yet.');
  return p(
    'empty',
    'No links yet. Paste a URL above, or ',
    h('a', { href: '#/import' }, 'import from another shortener'),
    '.',
  );
}

/**
 * @param {ListedLink} link
 * @param {(tag: string) => unknown} filter
 * @param {boolean} showOwner
 * @param {Child} selector
 */
function linkRow(link, filter, showOwner, selector) {
  return h(
    'li',
    {},
    selector,
    div(
      'about',
      div(
        'row',
        h('a', { class: 'short', href: pageOf(link) }, h('span', {}, link.domain), `/${link.code}`),
        stateOf(link) && h('span', { class: 'badge' }, stateOf(link)),
        ...link.tags.map((tag) =>
          button(tag, () => filter(tag), { class: 'chip', 'aria-label': `Only the tag ${tag}` }),
        ),
      ),
      p(
        'soft small clip',
        showOwner && `${link.owner} · `,
        link.title && h('bdi', {}, link.title),
        link.title && ' · ',
        withoutScheme(link.long_url),
      ),
      link.conversions && p('small converted', conversionSummary(link.conversions, link.clicks)),
    ),
    sparkline(link.trend ?? []),
    h('span', { class: 'count' }, count(link.clicks), h('span', { class: 'unseen' }, ' clicks')),
    copyButton(link.short_url, { class: 'copy', 'aria-label': `Copy ${shortName(link)}` }),
  );
}
