import { barList } from './bars.js';
import { button, card, div, fill, h, p } from './dom.js';
import { hint } from './form.js';
import { countryName, labelFrom, pageOf, percent, plural, shortName } from './format.js';
import { worldMap } from './map.js';

/** @import { BreakdownRow, Stats } from '../openapi.js' */
/**
 * @typedef {object} View What the reader has chosen, which is kept when the stats are drawn again.
 * @property {Map<string, string>} tabs Each card's dimension.
 * @property {Set<string>} expanded The lists that show all their rows, and the help that is open.
 * @property {boolean} [shared] Whether the reader has only a share, and so no other page to go to.
 */

/**
 * Labels that are not simply the dimension's name.
 * @type {Record<string, string>}
 */
const labels = {
  utm_source: 'Source',
  utm_medium: 'Medium',
  utm_campaign: 'Campaign',
  utm_term: 'Term',
  utm_content: 'Content',
  region: 'Serving region',
  os: 'System',
  trigger: 'Link or QR',
};

/** The card of each dimension. One that is not listed here goes on a card called More. */
const cards = {
  Countries: ['country'],
  Referrers: ['referrer'],
  Campaigns: ['utm_source', 'utm_medium', 'utm_campaign', 'utm_term', 'utm_content'],
  Devices: ['device', 'browser', 'os'],
  Routes: ['trigger', 'variant', 'region'],
};

const maxTopLinks = 100;

/** @param {string} dimension */
export const dimensionLabel = (dimension) =>
  Object.hasOwn(labels, dimension) ? labels[dimension] : labelFrom(dimension);

/** @param {string} dimension @param {string} value */
export function valueLabel(dimension, value) {
  if (dimension === 'country') return countryName(value);
  if (dimension === 'trigger' && value === 'qr') return 'QR code';
  return value;
}

const noCountries = () =>
  p('soft', 'No countries are known. Whoever runs this server can give it a source of countries.');

/** @param {BreakdownRow} row @param {number} total */
function describeCountry({ clicks, low, high, conversions }, total) {
  const clicked = `${low === high ? '' : '~'}${plural(clicks, 'click')} (${percent(clicks / total)})`;
  return conversions ? [clicked, plural(conversions, 'conversion')] : [clicked];
}

/**
 * Sorts the dimensions of an answer into cards.
 * @param {string[]} dimensions
 */
function group(dimensions) {
  const placed = Object.values(cards).flat();
  const all = { ...cards, More: dimensions.filter((name) => !placed.includes(name)) };
  return Object.entries(all)
    .map(([title, names]) => ({ title, names: names.filter((name) => dimensions.includes(name)) }))
    .filter(({ names }) => names.length > 0);
}

/**
 * @param {Stats} stats
 * @param {View} view
 * @param {Record<string, string>} filters Those that apply now.
 * @param {(dimension: string, value: string) => void} filter
 */
export function breakdowns(stats, view, filters, filter) {
  /** @param {string} dimension */
  const content = (dimension) => {
    const rows = stats.breakdowns[dimension] ?? [];
    if (dimension === 'country' && rows.every((row) => row.value === 'unknown')) return [noCountries()];
    const bars = rows.map((row) => {
      const bar = { ...row, name: valueLabel(dimension, row.value) };
      if (row.value === 'other') return bar;
      return { ...bar, href: location.hash, select: () => filter(dimension, row.value) };
    });
    const list = barList(dimension, bars, stats.clicks, view);
    if (dimension === 'region') return [...list, hint('The region that served the click, not where the visitor is.')];
    if (dimension !== 'country') return list;
    const map = worldMap({
      rows,
      chosen: filters.country?.toUpperCase() ?? '',
      describe: (row) => describeCountry(row, stats.clicks),
      filter: (country) => filter('country', country),
    });
    return [div('columns', map, div('stack tight', ...list))];
  };
  const sections = group(Object.keys(stats.breakdowns)).map(({ title, names }) => {
    const body = div('stack tight');
    const tabs = names.map((name) => button(dimensionLabel(name), () => choose(name)));
    /** @param {string} dimension */
    const choose = (dimension) => {
      view.tabs.set(title, dimension);
      for (const [i, tab] of tabs.entries()) tab.ariaPressed = String(names[i] === dimension);
      fill(body, ...content(dimension));
    };
    choose(view.tabs.get(title) ?? names[0]);
    const needsTabs = names.length > 1 || !Object.hasOwn(cards, title);
    const header = div('row tabs', h('h2', {}, title), ...(needsTabs ? tabs : []));
    return h(
      'section',
      { class: names.includes('country') ? 'card stack tight wide' : 'card stack tight' },
      header,
      body,
    );
  });
  const topLinks = stats.top_links?.map((link) => ({
    name: shortName(link),
    href: view.shared ? undefined : pageOf(link),
    clicks: link.clicks,
    low: 0,
    high: 0,
  }));
  const estimated = stats.sampled && Object.keys(filters).length > 0;
  const topTitle = estimated ? 'Top links, estimated' : 'Top links';
  const cutOff =
    topLinks?.length === maxTopLinks && p('soft small', `Only the ${maxTopLinks} most clicked links are listed.`);
  return [
    topLinks && card(topTitle, ...barList('links', topLinks, stats.clicks, view), cutOff),
    div('halves', ...sections),
  ];
}
