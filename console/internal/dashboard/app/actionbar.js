// The bar above a list, which selects links and acts on them.
import { addTags, remove, removeTags, restore } from './bulk.js';
import { comparisonOf, linkSubject, maxCompared } from './compared.js';
import { button, div, h, showError, toast } from './dom.js';
import { input, listOf } from './form.js';
import { count } from './format.js';
import { maxSelected } from './selection.js';

/** @import { Link } from '../openapi.js' */
/** @import { Selection } from './selection.js' */
/**
 * @typedef {object} List What the bar needs to know of the list below it.
 * @property {Selection} selection
 * @property {boolean} deleted
 * @property {boolean} hasMore Whether more links match than are shown.
 */

/**
 * @param {(most: number) => Promise<Link[]>} fetchMatching
 * @param {() => Promise<unknown>} reloadList
 */
export function actionBar(fetchMatching, reloadList) {
  /** @type {List} */
  let list;
  const all = h('input', { type: 'checkbox', 'aria-label': 'Select all' });
  const status = h('span', { 'aria-live': 'polite' });
  const tag = input('tag', '', { placeholder: 'Tags, with commas', 'aria-label': 'Tag', size: 16 });

  all.addEventListener('change', () => {
    const { selection } = list;
    if (all.checked) selection.add(selection.shown);
    else selection.remove(selection.shown);
  });
  const selectMatching = async () => {
    const links = await fetchMatching(maxSelected + 1);
    const { selection } = list;
    selection.add(links);
    if (selection.links.length === maxSelected) toast(`At most ${count(maxSelected)} links can be selected at once.`);
  };
  /** @param {(selection: Selection, tags: string) => Promise<void>} action */
  const run = async (action) => {
    // A second action would name the versions that the first is replacing.
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    try {
      await action(list.selection, tag.value);
      await reloadList();
    } finally {
      element.ariaBusy = null;
    }
  };
  /** @param {typeof addTags} action */
  const retag = async (action) => {
    if (listOf(tag.value).length) await run(action);
    else tag.focus();
  };
  tag.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && !event.isComposing) retag(addTags).catch(showError);
  });
  const matching = button('Select all that match', selectMatching, { class: 'chip' });
  const clear = button('Clear', () => list.selection.remove(list.selection.links), { class: 'chip' });
  const compare = h('a', { class: 'chip' }, 'Compare');
  const onLive = div(
    'row',
    tag,
    button('Add tag', () => retag(addTags)),
    button('Remove tag', () => retag(removeTags)),
    button('Delete', () => run(remove), { class: 'danger' }),
  );
  const onDeleted = button('Restore', () => run(restore));
  const element = h(
    'div',
    { class: 'row actions', role: 'group', 'aria-label': 'Selected links', hidden: true },
    div('row grow', h('label', { class: 'row' }, all, status), matching, clear, compare),
    onLive,
    onDeleted,
  );

  /** @param {List} current */
  const show = (current) => {
    list = current;
    const { links, shown, inSight } = list.selection;
    const hidden = links.length > inSight ? `, ${count(links.length - inSight)} not shown` : '';
    status.textContent = links.length ? `${count(links.length)} selected${hidden}` : 'Select all';
    all.checked = shown.length > 0 && inSight === shown.length;
    all.indeterminate = inSight > 0 && !all.checked;
    matching.hidden = !all.checked || !list.hasMore;
    clear.hidden = !links.length;
    compare.hidden = list.deleted || links.length < 2 || links.length > maxCompared;
    compare.href = comparisonOf(links.slice(0, maxCompared).map(linkSubject));
    onLive.hidden = !links.length || list.deleted;
    onDeleted.hidden = !links.length || !list.deleted;
    element.hidden = !links.length && !shown.length;
    element.classList.toggle('pinned', links.length > 0);
  };
  return { element, show };
}
