// A link's A/B splits: the verdict on each, and its variants' figures.
import { div, h, p, table } from './dom.js';
import { hint, select } from './form.js';
import { count, rate, when } from './format.js';

/** @import { Stats, VariantStats, Verdict } from '../openapi.js' */
/** @import { SetParam } from './rangepicker.js' */

/** The rates that the verdict rests on, as bars. @param {Verdict} verdict */
function judgedRates({ variants, winner, leader }) {
  const best = Math.max(...variants.map((variant) => variant.rate));
  const items = variants.map((variant) => {
    const ahead = variant.value === leader && (winner ? 'winner' : 'ahead');
    const bar = h('span', { class: 'bar clip' }, h('bdi', {}, variant.value), ahead && h('b', {}, ` · ${ahead}`));
    bar.style.setProperty('--share', `${best ? (100 * variant.rate) / best : 0}%`);
    return h(
      'li',
      {},
      bar,
      h('span', { class: 'soft small share' }, `${count(variant.converted)} of ${count(variant.unique_visitors)}`),
      h('span', { class: 'count' }, rate(variant.rate)),
    );
  });
  return h('ul', { class: 'bars' }, ...items);
}

/** @param {VariantStats[]} variants */
function variantsTable(variants) {
  const rows = variants.map((variant) => [
    h('b', {}, h('bdi', {}, variant.value)),
    count(variant.clicks),
    count(variant.unique_visitors),
    count(variant.conversions),
  ]);
  return div('numbers', table('Variants', ['In this range', 'Clicks', 'Visitors', 'Conversions'], rows));
}

/**
 * Chooses the event that is judged, if there are several.
 * @param {Stats} stats
 * @param {string} judged
 * @param {SetParam} set
 */
function goalPicker({ conversions }, judged, set) {
  const events = (conversions ?? []).map(({ event }) => event).filter((event) => event !== 'other');
  const goals = [...new Set([judged, ...events])].sort();
  if (goals.length < 2) return null;
  const options = goals.map((goal) => [goal, goal || 'The most frequent']);
  const control = select('goal', options, judged, { onchange: (event) => set('goal', event.target.value) });
  return h('label', { class: 'soft small' }, 'Goal ', control);
}

/** @param {Stats} stats @param {SetParam} set */
export function experimentCards(stats, set) {
  if (!stats.verdict) return [];
  const others = stats.other_verdicts ?? [];
  const variants = stats.variants ?? [];
  return [stats.verdict, ...others].map((verdict) => {
    const title = others.length ? `Experiment: ${verdict.rule}` : 'Experiment';
    return h(
      'section',
      { class: 'card stack tight experiment' },
      div('row', h('h2', { class: 'grow' }, title), goalPicker(stats, verdict.event, set)),
      p(verdict.winner ? 'verdict won' : 'verdict', verdict.detail),
      div(
        'columns',
        div(
          'stack tight',
          hint(`Counted since ${when(verdict.since)}, whatever the range`),
          verdict.event && judgedRates(verdict),
        ),
        variantsTable(variants.filter(({ rule }) => rule === verdict.rule)),
      ),
    );
  });
}
