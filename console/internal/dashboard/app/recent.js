import { get } from './api.js';
import { ceiling, plot } from './chart.js';
import { card, div, h, p, svg } from './dom.js';
import { compact, count, plural } from './format.js';

/** @import { RegionHistory, StatusHistory } from '../openapi.js' */
/** @typedef {(number | null)[]} Series */
/** @typedef {(value: number) => string} Format */

/**
 * @typedef {object} Figure
 * @property {string} title
 * @property {{name?: string, values: Series}[]} lines A second one is dashed.
 * @property {Format} format
 * @property {Format} [axisFormat]
 * @property {number[]} [levels] The values of the rules. By default they follow the highest value.
 * @property {number} [unit] The axis reaches at least two of these.
 * @property {boolean} [lowIsBad]
 * @property {(i: number) => string} [remarkAt]
 */

const modes = ['Normal', 'Recovery', 'Degraded', 'Stalled'];

/** A value counts as the latest for this many steps, since the newest may still be on their way. */
const latestSteps = 5;

/** @type {Format} */
const amount = (n) => (n < 100 ? n.toLocaleString(undefined, { maximumSignificantDigits: 2 }) : count(n));

/** @type {Format} */
const share = (n) => n.toLocaleString(undefined, { style: 'percent', maximumFractionDigits: 1 });

/** @type {Format} */
function duration(seconds) {
  if (seconds === 0) return '0';
  if (seconds < 0.001) return `${amount(seconds * 1e6)} µs`;
  return seconds < 1 ? `${amount(seconds * 1e3)} ms` : `${amount(seconds)} s`;
}

/** @param {Series} values */
const known = (values) => values.filter((value) => value !== null);

/**
 * A line that breaks where a value is missing. Each piece begins with a dot, so that a lone value shows.
 * @param {Series} values
 * @param {number} top
 */
function pathOf(values, top) {
  const moves = values.map((value, i) => {
    if (value === null) return '';
    const place = `${((100 * i) / (values.length - 1)).toFixed(2)} ${(100 - (100 * value) / top).toFixed(2)}`;
    return i === 0 || values[i - 1] === null ? `M${place}h0` : `L${place}`;
  });
  return moves.join('');
}

/** @param {Figure} figure */
function summaryOf({ lines, format, lowIsBad }) {
  return lines.map(({ name, values }) => {
    const all = known(values);
    const latest = known(values.slice(-latestSteps)).at(-1);
    const worst = lowIsBad ? `lowest ${format(Math.min(...all))}` : `peak ${format(Math.max(...all))}`;
    const text = all.length ? `now ${latest === undefined ? 'unknown' : format(latest)}, ${worst}` : 'no data';
    return name ? `${name}: ${text}` : text;
  });
}

/** @param {Figure} figure @param {string} region @param {(i: number) => Date} timeAt */
function figureChart(figure, region, timeAt) {
  const { title, lines, format, axisFormat = format, unit = 1, remarkAt } = figure;
  const highest = Math.max(0, ...lines.flatMap(({ values }) => known(values)));
  const levels = figure.levels ?? [0, 0.5, 1].map((part) => part * unit * ceiling(highest / unit));
  const top = levels[levels.length - 1];
  /** @param {number} i */
  const readAt = (i) => {
    const readings = lines.map(({ name, values }) => {
      const text = values[i] === null ? 'no data' : format(values[i]);
      return name ? `${name}: ${text}` : text;
    });
    const value = lines[0].values[i];
    if (remarkAt && value !== null) readings.push(remarkAt(i));
    return { lines: [timeAt(i).toLocaleTimeString(), ...readings], heights: [value === null ? null : value / top] };
  };
  const keys = summaryOf(figure).map((text, i) =>
    p('soft small', lines.length > 1 && h('span', { class: i ? 'key second' : 'key' }), text),
  );
  return h(
    'figure',
    {},
    h('figcaption', {}, h('h3', {}, title), ...keys),
    plot({
      name: `${title} in ${region}`,
      length: lines[0].values.length,
      levels: levels.map((level) => axisFormat(level)),
      labelled: [0, 0.5, 1],
      labelAt: (i) => timeAt(i).toLocaleTimeString(undefined, { timeStyle: 'short' }),
      readAt,
      shapes: lines.map(({ values }, i) =>
        svg('path', { class: i ? 'stroke second' : 'stroke', d: pathOf(values, top) }),
      ),
    }),
  );
}

/**
 * @param {RegionHistory} history
 * @returns {Figure[]}
 */
function figuresOf(history) {
  const levelOfMode = new Map(modes.map((mode, level) => [mode.toUpperCase(), level]));
  return [
    {
      title: 'Requests a second',
      lines: [{ values: history.requests_per_second }],
      format: amount,
      axisFormat: compact,
      remarkAt: (i) => `at ${plural(history.edges[i], 'edge')}`,
    },
    {
      title: 'Latency',
      lines: [
        { name: 'p99', values: history.latency_p99_seconds },
        { name: 'p50', values: history.latency_p50_seconds },
      ],
      format: duration,
      unit: 1e-5,
    },
    {
      title: 'Cache hits',
      lines: [{ values: history.cache_hit_share }],
      format: share,
      levels: [0, 0.5, 1],
      lowIsBad: true,
    },
    {
      title: 'Mode',
      lines: [{ values: history.mode.map((mode) => levelOfMode.get(mode ?? '') ?? null) }],
      format: (level) => modes[level],
      levels: [...modes.keys()],
    },
    { title: 'Link lag', lines: [{ values: history.behind_seconds }], format: duration },
    {
      title: 'Store lag',
      lines: [
        { name: 'Link events', values: history.projector_lag_events },
        { name: 'Click batches', values: history.analytics_lag_batches },
      ],
      format: count,
      axisFormat: compact,
    },
  ];
}

/**
 * A card of charts for each region.
 * @param {AbortSignal} signal
 */
export async function recentCards(signal) {
  /** @type {StatusHistory} */
  const { start, step_seconds: stepSeconds, regions } = await get('/v1/status/history', signal);
  /** @param {number} i */
  const timeAt = (i) => new Date(Date.parse(start) + 1000 * stepSeconds * (i + 1));
  return regions.map((history) => {
    const { region, silent, processes_without_history: tooOld } = history;
    return card(
      `The last 15 minutes in ${region}`,
      silent && p('note', 'No process of this region answers. The charts show what they sent earlier, if anything.'),
      tooOld > 0 && p('note', `Processes left out, since they are too old to keep a history: ${count(tooOld)}.`),
      div('recent', ...figuresOf(history).map((figure) => figureChart(figure, region, timeAt))),
    );
  });
}
