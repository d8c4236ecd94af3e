// A list of values, each with a bar as long as its clicks.
import { button, div, h } from './dom.js';
import { count, percent, rate } from './format.js';

/** @import { BreakdownRow } from '../openapi.js' */
/** @import { View } from './breakdowns.js' */
/** @typedef {Omit<BreakdownRow, 'value'> & {name: string, href?: string, select?: () => void}} Bar */

const shownAtFirst = 6;

/**
 * @param {Bar} bar
 * @param {number} largest
 * @param {number} total
 * @param {boolean} converts Whether its list has a column of conversions.
 */
function barItem({ name, href, select, clicks, low, high, conversions = 0 }, largest, total, converts) {
  const label = h(href ? 'a' : 'span', { class: 'bar clip', title: name, href }, name);
  label.style.setProperty('--share', `${(100 * clicks) / largest}%`);
  if (select) {
    label.addEventListener('click', (event) => {
      event.preventDefault();
      select();
    });
  }
  const estimated = low !== high;
  return h(
    'li',
    {},
    label,
    estimated && h('span', { class: 'soft small', title: '95% interval' }, `${count(low)}–${count(high)}`),
    h('span', { class: 'count' }, estimated && '~', count(clicks)),
    h('span', { class: 'count soft small' }, percent(clicks / total)),
    converts &&
      h('span', { class: 'count converted' }, count(conversions), h('span', { class: 'unseen' }, ' conversions')),
    converts &&
      h('span', { class: 'count soft small' }, clicks ? (estimated ? '~' : '') + rate(conversions / clicks) : '–'),
  );
}

const columnNames = () =>
  h('li', { class: 'names soft small', 'aria-hidden': 'true' }, h('span', {}, 'Clicks'), h('span', {}, 'Conversions'));

/**
 * @param {string} name Identifies the list in the view.
 * @param {Bar[]} bars
 * @param {number} total
 * @param {View} view
 */
export function barList(name, bars, total, view) {
  const largest = Math.max(1, ...bars.map((bar) => bar.clicks));
  const converts = bars.some((bar) => bar.conversions);
  const items = bars.map((bar) => barItem(bar, largest, total, converts));
  const list = h('ul', { class: converts ? 'bars converts' : 'bars' }, converts && columnNames(), ...items);
  const rest = items.slice(shownAtFirst);
  if (!rest.length || view.expanded.has(name)) return [list];

  const expand = () => {
    for (const item of rest) item.hidden = false;
    view.expanded.add(name);
    more.remove();
    rest[0].querySelector('a')?.focus();
  };
  const more = button(`Show all ${bars.length}`, expand, { class: 'chip' });
  for (const item of rest) item.hidden = true;
  return [list, div('', more)];
}
