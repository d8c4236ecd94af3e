// The totals above the chart.
import { conversionCount } from './conversions.js';
import { h } from './dom.js';
import { count, percent, rate } from './format.js';

/** @import { Stats } from '../openapi.js' */
/** @import { Child } from './dom.js' */

/** @param {string} name @param {string} value @param {...Child} remarks */
const tile = (name, value, ...remarks) => h('div', {}, h('dt', {}, name), h('dd', {}, h('b', {}, value), ...remarks));

/** @param {?number} now @param {?number} [before] */
function trend(now, before) {
  if (now === null || !before) return null;
  const change = now / before - 1;
  return h(
    'span',
    { class: `trend small ${change < 0 ? 'down' : 'up'}` },
    `${change < 0 ? '−' : '+'}${percent(Math.abs(change))}`,
    h('span', { class: 'unseen' }, ' against the period before'),
  );
}

/**
 * @param {string} name
 * @param {?number} now
 * @param {?number} [before]
 * @param {{low: number, high: number}} [interval] Given if the figure is an estimate.
 */
function figure(name, now, before, interval) {
  return tile(
    name,
    now === null ? '–' : (interval ? '~' : '') + count(now),
    interval &&
      h('span', { class: 'soft small', title: '95% interval' }, `${count(interval.low)}–${count(interval.high)} `),
    trend(now, before),
  );
}

/** @param {Stats} stats @param {?Stats} before @param {boolean} estimated Whether the clicks are an estimate. */
function conversionFigures(stats, before, estimated) {
  const total = conversionCount(stats.conversions);
  if (!total) return [];
  const earlier = conversionCount(before?.conversions);
  const share = stats.clicks ? total / stats.clicks : null;
  const earlierShare = earlier && before?.clicks ? earlier / before.clicks : null;
  return [
    figure('Conversions', total, earlier),
    tile('Conversion rate', share === null ? '–' : (estimated ? '~' : '') + rate(share), trend(share, earlierShare)),
  ];
}

/**
 * @param {Stats} stats
 * @param {?Stats} before
 * @param {Record<string, string>} filters
 */
export function figures(stats, before, filters) {
  const [filtered] = Object.keys(filters);
  // Under a filter, that dimension's only row is the total, with its interval.
  const interval = filtered && stats.sampled ? stats.breakdowns[filtered]?.[0] : undefined;
  return h(
    'dl',
    { class: 'figures' },
    figure('Clicks', stats.clicks, before?.clicks, interval),
    figure('Unique visitors', stats.unique_visitors, before?.unique_visitors),
    ...conversionFigures(stats, before, Boolean(interval)),
    figure('Bots', filtered ? null : stats.bot_clicks, before?.bot_clicks),
    stats.imported_clicks > 0 && figure('Before the import', filtered ? null : stats.imported_clicks),
  );
}
