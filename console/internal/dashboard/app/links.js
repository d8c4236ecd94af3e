import { change, creator, get, linkURL, url } from './api.js';
import { sparkline } from './chart.js';
import { button, copyButton, div, fill, h, heading, loader, p, toast } from './dom.js';
import { field, form, input, select, submitButton } from './form.js';
import { count, pageOf, plural, shortName, stateOf, withoutScheme } from './format.js';

/** @import { BulkResult, DomainList, Link, LinkPage, ListedLink } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @import { Child } from './dom.js' */

const orders = [
  ['newest', 'Newest'],
  ['clicks', 'Most clicked'],
  ['updated', 'Last changed'],
  ['oldest', 'Oldest'],
];

/** @param {Context} context */
export async function page({ me, params, signal }) {
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', signal);
  const query = Object.fromEntries(
    ['q', 'tag', 'sort', 'deleted', 'domain'].map((name) => [name, params.get(name) ?? '']),
  );
  if (!domains[0]?.default) query.domain ||= domains[0]?.host ?? '';
  const canWrite = me.scope !== 'read';
  /** @type {Set<ListedLink>} */
  const chosen = new Set();
  const results = h('div', { class: 'stack tight', tabindex: -1 });
  const actions = h('div', { class: 'row', hidden: true });
  const tagFilter = h('span');
  const tag = input('tag', '', { placeholder: 'Tag', 'aria-label': 'Tag', size: 12 });

  /** @param {Record<string, string>} changes */
  const refine = async (changes) => {
    Object.assign(query, changes);
    history.replaceState(null, '', url('#/', query));
    await load();
    if (document.activeElement === document.body) results.focus({ preventScroll: true });
  };
  const showActions = () => {
    actions.hidden = !chosen.size;
    fill(actions, ...bulkActions([...chosen], Boolean(query.deleted), tag, () => refine({})));
  };
  /** @param {ListedLink} link */
  const row = (link) => {
    const selector = h('input', { type: 'checkbox', 'aria-label': `Select ${shortName(link)}` });
    selector.addEventListener('change', () => {
      if (selector.checked) chosen.add(link);
      else chosen.delete(link);
      showActions();
    });
    const showOwner = me.scope === 'admin' && link.owner !== me.owner;
    return linkRow(link, (name) => refine({ tag: name }), showOwner, canWrite && selector);
  };
  /** @param {string} cursor @returns {Promise<LinkPage>} */
  const fetchPage = (cursor) => get(url('/v1/links', { ...query, cursor, trend: true, limit: 30 }), signal);

  const load = loader(results, signal, async () => {
    fill(
      tagFilter,
      query.tag &&
        button(`Tag: ${query.tag} ×`, () => refine({ tag: '' }), { class: 'chip', title: 'Remove the filter' }),
      ' ',
      query.tag && h('a', { class: 'small', href: url('#/stats', { tag: query.tag }) }, 'Stats for this tag'),
    );
    const first = await fetchPage('').finally(() => {
      chosen.clear(); // Only now, since the old rows could be ticked meanwhile.
      showActions();
    });
    if (!first.links.length) return [div('card', emptyList(query))];
    const list = h('ul', { class: 'card links', 'aria-label': 'Links' }, ...first.links.map(row));
    let cursor = first.next_cursor;
    const showMore = async () => {
      const next = await fetchPage(cursor ?? '');
      cursor = next.next_cursor;
      const rows = next.links.map(row);
      list.append(...rows);
      rows[0]?.querySelector('a')?.focus();
      more.hidden = !cursor;
    };
    const more = button('Show more', showMore, { hidden: !cursor });
    return [list, more];
  });
  load();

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
    div('row', div('grow', heading('Links')), canWrite && h('a', { href: '#/edit' }, 'New link with settings')),
    canWrite && shortener(() => query.domain, load),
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
      domains.length > 1 &&
        choice(
          'domain',
          'Domain',
          domains.map((domain) => [domain.default ? '' : domain.host, domain.host]),
        ),
      choice('sort', 'Order', orders),
      choice('deleted', 'Show', [
        ['', 'Live'],
        ['true', 'Deleted'],
      ]),
    ),
    actions,
    results,
  ];
}

/** @param {Record<string, string>} query */
function emptyList(query) {
  if (query.q || query.tag) return p('empty', 'No link matches. Try fewer words, or remove the tag.');
  if (query.deleted) return p('empty', 'No link is deleted.');
  return p(
    'empty',
    'No links yet. Paste a URL above, or ',
    h('a', { href: '#/import' }, 'import from another shortener'),
    '.',
  );
}

/** @param {() => string} domain @param {() => unknown} created */
function shortener(domain, created) {
  const target = input('long_url', '', {
    required: true,
    placeholder: 'Paste a long URL',
    inputmode: 'url',
    'data-first': true,
  });
  const made = h('div', { 'aria-live': 'polite' });
  const create = creator();
  const paste = field('Long URL', target);
  paste.classList.add('grow');
  paste.querySelector('label')?.classList.add('unseen');
  const shorten = async () => {
    /** @type {Link} */
    const link = await create(url('/v1/shorten', { domain: domain() }), { long_url: target.value });
    const copy = copyButton(link.short_url, { class: 'primary' });
    fill(
      made,
      div('row made', h('b', { class: 'grow' }, link.short_url), h('a', { href: pageOf(link, 'edit') }, 'Edit'), copy),
    );
    target.value = '';
    copy.focus();
    created();
  };
  return div('stack tight', form('row paste', shorten, paste, submitButton('Shorten')), made);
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
    ),
    sparkline(link.trend ?? []),
    h('span', { class: 'count' }, count(link.clicks), h('span', { class: 'unseen' }, ' clicks')),
    copyButton(link.short_url, { class: 'copy', 'aria-label': `Copy ${shortName(link)}` }),
  );
}

/**
 * @param {ListedLink[]} links
 * @param {boolean} deleted
 * @param {HTMLInputElement} tag
 * @param {() => unknown} done
 */
function bulkActions(links, deleted, tag, done) {
  /**
   * @param {'edit' | 'delete'} action
   * @param {string} verb
   * @param {(link: ListedLink) => object} changes
   */
  const bulk = async (action, verb, changes) => {
    const items = links.map((link) => ({
      code: link.code,
      domain: link.domain,
      if_version: link.version,
      ...changes(link),
    }));
    /** @type {BulkResult} */
    const { failed, results } = await change('POST', `/v1/bulk/${action}`, { links: items });
    const cause = results.find((result) => result.problem)?.problem?.detail;
    toast(`${verb} ${plural(links.length - failed, 'link')}.${failed ? ` ${count(failed)} failed: ${cause}.` : ''}`);
    await done();
  };
  const restore = async () => {
    try {
      for (const link of links) {
        await change('POST', linkURL(link, '/restore'), { version: link.version });
      }
      toast(`Restored ${plural(links.length, 'link')}.`);
    } finally {
      await done();
    }
  };
  const selected = h('b', {}, `${count(links.length)} selected`);
  if (deleted) return [selected, button('Restore', restore)];
  /** @param {(tags: string[], tag: string) => string[]} changeTags */
  const retag = async (changeTags) => {
    const name = tag.value.trim();
    if (name) await bulk('edit', 'Changed', (link) => ({ tags: changeTags(link.tags, name) }));
    else tag.focus();
  };
  const addTag = () => retag((tags, name) => [...tags, name]);
  const removeTag = () => retag((tags, name) => tags.filter((other) => other !== name));
  const remove = () => bulk('delete', 'Deleted', () => ({}));
  return [
    selected,
    tag,
    button('Add tag', addTag),
    button('Remove tag', removeTag),
    button('Delete', remove, { class: 'danger' }),
  ];
}
