import { button, div, fill, h, p } from './dom.js';
import { count, pageOf, percent, shortName } from './format.js';

/** @import { Share, Stats } from './types.js' */

/** @type {Record<string, string>} */
export const dimensions = {
  referrer: 'Referrer', utm_source: 'Source', utm_medium: 'Medium', utm_campaign: 'Campaign', country: 'Country', region: 'Region',
  device: 'Device', browser: 'Browser', os: 'System', variant: 'Variant', trigger: 'Link or QR',
};

/** @type {[string, string[]][]} */
const groups = [
  ['Sources', ['referrer', 'utm_source', 'utm_medium', 'utm_campaign']], ['Places', ['country', 'region']],
  ['Devices', ['device', 'browser', 'os']], ['Routes', ['trigger', 'variant']],
];

const countries = new Intl.DisplayNames(undefined, { type: 'region' });
const shownAtFirst = 6;

/** @param {string} dimension @param {string} value */
export function nameOf(dimension, value) {
  if (dimension === 'country' && /^[A-Z]{2}$/.test(value)) return countries.of(value) ?? value;
  if (dimension === 'trigger' && value === 'qr') return 'QR code';
  return value;
}

/** @param {(Share & {name: string, open?: string | (() => void)})[]} rows @param {number} total @param {Record<string, string>} kept @param {string} list Its name in kept, once it is opened. */
function bars(rows, total, kept, list) {
  const items = rows.map(({ name, open, clicks, low, high }, i) => {
    const onclick = typeof open === 'function' ? (/** @type {Event} */ event) => (event.preventDefault(), open()) : undefined;
    const bar = h(open ? 'a' : 'span', { class: 'bar clip', title: name, href: open && (onclick ? location.hash : String(open)), onclick }, name);
    bar.style.setProperty('--share', `${(100 * clicks) / Math.max(...rows.map((row) => row.clicks))}%`);
    return h('li', { hidden: i >= shownAtFirst && !kept[list] }, bar, low !== high && h('span', { class: 'soft small', title: '95% interval' }, `${count(low)}–${count(high)}`),
      h('span', { class: 'count' }, low !== high && '~', count(clicks)), h('span', { class: 'count soft small' }, percent(clicks / total)));
  });
  const more = button(`Show all ${rows.length}`, () => {
    for (const item of items) item.hidden = false;
    kept[list] = 'all';
    more.remove();
    items[shownAtFirst].querySelector('a')?.focus();
  }, { class: 'chip' });
  return [h('ul', { class: 'bars' }, ...items), rows.length > shownAtFirst && !kept[list] && div('', more)];
}

/**
 * @param {Stats} stats @param {Record<string, string>} tabs Each group's dimension and each opened list, which outlast a redrawing.
 * @param {(dimension: string, value: string) => void} filter @param {boolean} estimated Whether the totals are.
 */
export function breakdowns(stats, tabs, filter, estimated) {
  const cards = groups.map(([title, names]) => {
    const body = div('stack tight');
    const buttons = names.map((name) => button(dimensions[name], () => choose(name)));
    /** @param {string} name */
    const choose = (name) => {
      tabs[title] = name;
      buttons.forEach((tab, i) => (tab.ariaPressed = String(names[i] === name)));
      const rows = stats.breakdowns[name];
      if (name === 'country' && rows.every((row) => row.value === 'unknown')) {
        fill(body, p('soft', 'No countries are known. To turn them on, run ', h('code', {}, 'make geoip'), ' and serve with ',
          h('code', {}, '--geoip FILE'), ', or behind a CDN with ', h('code', {}, '--country-header'), '.'));
        return;
      }
      fill(body, ...bars(rows.map((row) => ({ ...row, name: nameOf(name, row.value), open: row.value === 'other' ? undefined : () => filter(name, row.value) })), stats.clicks, tabs, name));
    };
    choose(tabs[title] ?? names[0]);
    return h('section', { class: 'card stack tight' }, div('row tabs', h('h2', {}, title), ...buttons), body);
  });
  const top = stats.top_links?.map((link) => ({ value: link.code, name: shortName(link), open: pageOf(link), clicks: link.clicks, low: 0, high: 0 }));
  return [top && h('section', { class: 'card stack tight' }, h('h2', {}, estimated ? 'Top links, estimated' : 'Top links'), ...bars(top, stats.clicks, tabs, 'links')), div('halves', ...cards)];
}
