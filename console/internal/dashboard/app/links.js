import { change, creator, get, linkURL, url } from './api.js';
import { sparkline } from './chart.js';
import { button, copyButton, div, fill, h, heading, loader, p, toast } from './dom.js';
import { field, form, input, select, submitButton } from './form.js';
import { bare, count, pageOf, plural, shortName, stateOf } from './format.js';

/** @import { Context, Domain, Link, ListedLink } from './types.js' */

const orders = [['newest', 'Newest'], ['clicks', 'Most clicked'], ['updated', 'Last changed'], ['oldest', 'Oldest']];

/** @param {Context} context */
export async function page({ me, params, signal }) {
  /** @type {Domain[]} */
  const domains = (await get('/v1/domains', signal)).domains;
  const query = Object.fromEntries(['q', 'tag', 'sort', 'deleted', 'domain'].map((name) => [name, params.get(name) ?? '']));
  if (!domains[0]?.default) query.domain ||= domains[0]?.host ?? '';
  const canWrite = me.scope !== 'read';
  /** @type {Set<ListedLink>} */
  const chosen = new Set();
  const [results, actions, tagFilter] = [h('div', { class: 'stack tight', tabindex: -1 }), h('div', { class: 'row', hidden: true }), h('span')];
  const tag = input('tag', '', { placeholder: 'Tag', 'aria-label': 'Tag', size: 12 });

  /** @param {Record<string, string>} changes */
  const refine = async (changes) => {
    history.replaceState(null, '', url('#/', Object.assign(query, changes)));
    await load();
    if (document.activeElement === document.body) results.focus({ preventScroll: true });
  };
  const showActions = () => {
    actions.hidden = !chosen.size;
    fill(actions, ...bulkActions([...chosen], Boolean(query.deleted), tag, () => refine({})));
  };
  /** @param {ListedLink} link */
  const row = (link) => linkRow(link, (name) => refine({ tag: name }), me.scope === 'admin' && link.owner !== me.owner, canWrite && h('input', {
    type: 'checkbox', 'aria-label': `Select ${shortName(link)}`,
    onchange: (event) => {
      chosen[event.target.checked ? 'add' : 'delete'](link);
      showActions();
    },
  }));
  /** @param {string} cursor @returns {Promise<{links: ListedLink[], next_cursor: ?string}>} */
  const fetchPage = (cursor) => get(url('/v1/links', { ...query, cursor, trend: true, limit: 30 }), signal);

  const load = loader(results, signal, async () => {
    fill(tagFilter, query.tag && button(`Tag: ${query.tag} ×`, () => refine({ tag: '' }), { class: 'chip', title: 'Remove the filter' }),
      ' ', query.tag && h('a', { class: 'small', href: url('#/stats', { tag: query.tag }) }, 'Stats for this tag'));
    let { links, next_cursor: cursor } = await fetchPage('').finally(() => {
      chosen.clear(); // Only now, since the old rows could be ticked meanwhile.
      showActions();
    });
    if (!links.length) return [div('card', emptyList(query))];
    const list = h('ul', { class: 'card links', 'aria-label': 'Links' }, ...links.map(row));
    const more = button('Show more', async () => {
      ({ links, next_cursor: cursor } = await fetchPage(cursor ?? ''));
      const rows = links.map(row);
      list.append(...rows);
      rows[0]?.querySelector('a')?.focus();
      more.hidden = !cursor;
    }, { hidden: !cursor });
    return [list, more];
  });
  load();

  let typing = 0;
  /** @param {string} name @param {string} label @param {string[][]} options */
  const choice = (name, label, options) => select(name, options, query[name], { 'aria-label': label, onchange: (event) => refine({ [name]: event.target.value }) });
  return [
    div('row', div('grow', heading('Links')), canWrite && h('a', { href: '#/edit' }, 'New link with settings')),
    canWrite && shortener(() => query.domain, load),
    div('row', input('q', query.q, {
      type: 'search', class: 'grow', placeholder: 'Search', 'aria-label': 'Search links',
      oninput: (event) => {
        clearTimeout(typing);
        typing = setTimeout(() => signal.aborted || refine({ q: event.target.value }), 200);
      },
    }), tagFilter, domains.length > 1 && choice('domain', 'Domain', domains.map((d) => [d.default ? '' : d.host, d.host])),
    choice('sort', 'Order', orders), choice('deleted', 'Show', [['', 'Live'], ['true', 'Deleted']])),
    actions, results,
  ];
}

/** @param {Record<string, string>} query */
function emptyList(query) {
  if (query.q || query.tag) return p('empty', 'No link matches. Try fewer words, or remove the tag.');
  if (query.deleted) return p('empty', 'No link is deleted.');
  return p('empty', 'No links yet. Paste a URL above, or ', h('a', { href: '#/import' }, 'import from another shortener'), '.');
}

/** @param {() => string} domain @param {() => unknown} created */
function shortener(domain, created) {
  const target = input('long_url', '', { required: true, placeholder: 'Paste a long URL', inputmode: 'url', 'data-first': true });
  const [made, create] = [h('div', { 'aria-live': 'polite' }), creator()];
  const paste = field('Long URL', target);
  paste.classList.add('grow');
  paste.querySelector('label')?.classList.add('unseen');
  return div('stack tight', form('row paste', async () => {
    /** @type {Link} */
    const link = await create(url('/v1/shorten', { domain: domain() }), { long_url: target.value });
    const copy = copyButton(link.short_url, { class: 'primary' });
    fill(made, div('row made', h('b', { class: 'grow' }, link.short_url), h('a', { href: pageOf(link, 'edit') }, 'Edit'), copy));
    target.value = '';
    copy.focus();
    created();
  }, paste, submitButton('Shorten')), made);
}

/** @param {ListedLink} link @param {(tag: string) => unknown} filter @param {boolean} nameOwner @param {import('./dom.js').Child} selector */
function linkRow(link, filter, nameOwner, selector) {
  return h('li', {}, selector,
    div('about', div('row', h('a', { class: 'short', href: pageOf(link) }, h('span', {}, link.domain), `/${link.code}`), stateOf(link) && h('span', { class: 'badge' }, stateOf(link)),
      ...link.tags.map((tag) => button(tag, () => filter(tag), { class: 'chip', 'aria-label': `Only the tag ${tag}` }))),
    p('soft small clip', nameOwner && `${link.owner} · `, link.title && h('bdi', {}, link.title), link.title && ' · ', bare(link.long_url))),
    sparkline(link.trend), h('span', { class: 'count' }, count(link.clicks), h('span', { class: 'unseen' }, ' clicks')),
    copyButton(link.short_url, { class: 'copy', 'aria-label': `Copy ${shortName(link)}` }));
}

/** @param {ListedLink[]} links @param {boolean} deleted @param {HTMLInputElement} tag @param {() => unknown} done */
function bulkActions(links, deleted, tag, done) {
  /** @param {'edit' | 'delete'} action @param {string} verb @param {(link: ListedLink) => object} changes */
  const bulk = async (action, verb, changes) => {
    const items = links.map((link) => ({ code: link.code, domain: link.domain, if_version: link.version, ...changes(link) }));
    /** @type {{failed: number, results: {problem?: {detail: string}}[]}} */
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
  /** @param {(tags: string[], tag: string) => string[]} retag */
  const tagging = (retag) => () => (tag.value.trim() ? bulk('edit', 'Changed', (link) => ({ tags: retag(link.tags, tag.value.trim()) })) : tag.focus());
  return [
    selected, tag, button('Add tag', tagging((tags, name) => [...tags, name])), button('Remove tag', tagging((tags, name) => tags.filter((t) => t !== name))),
    button('Delete', () => bulk('delete', 'Deleted', () => ({})), { class: 'danger' }),
  ];
}
