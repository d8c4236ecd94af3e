import { div, fill, h, svg } from './dom.js';
import { editLines, editsByPlace } from './edits.js';
import { compact, count, plural } from './format.js';

/** @import { SeriesPoint, Stats } from '../openapi.js' */
/** @import { Attributes, Child } from './dom.js' */

/**
 * A polyline's points, scaled to a square of 100 by 100.
 * @param {number[]} values
 * @param {number} top
 * @param {number} [places]
 */
function points(values, top, places = values.length) {
  const drawn = places === 1 ? [values[0], values[0]] : values.slice(0, places);
  return drawn.map((value, i) => `${(100 * i) / Math.max(places - 1, 1)},${100 - (100 * value) / top}`).join(' ');
}

/** @param {Attributes} attributes @param {...Child} shapes */
const square = (attributes, ...shapes) =>
  svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none', ...attributes }, ...shapes);

/** @param {string} classes Those of the line that it stands for. */
const keyOf = (classes) =>
  square({ class: 'swatch', 'aria-hidden': 'true' }, svg('path', { class: `stroke ${classes}`, d: 'M0 50H100' }));

/** A sample of a comparison's line. Lines differ in their dashes as well as their colours. @param {number} i */
export const lineKey = (i) => keyOf(`line-${i}`);

/** @param {number[]} days */
export function sparkline(days) {
  const sum = days.reduce((a, b) => a + b, 0);
  return square(
    { class: 'spark', role: 'img', 'aria-label': `${plural(sum, 'click')} in ${days.length} days` },
    svg('polyline', { class: 'stroke', points: points(days, Math.max(...days, 1)), opacity: sum ? 1 : 0.25 }),
  );
}

/**
 * Rounds up to a number for the top of the axis, whose half is round too.
 * @param {number} value
 */
export function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  const steps = power === 1 ? [2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  const step = steps.find((candidate) => candidate * power >= value) ?? 10;
  return power * step;
}

/**
 * @param {string} start
 * @param {string} interval
 * @param {string} timeZone
 * @param {boolean} full
 */
function label(start, interval, timeZone, full) {
  /** @type {Intl.DateTimeFormatOptions} */
  const day = { timeZone, month: 'short', day: 'numeric', weekday: full ? 'short' : undefined };
  const at = new Date(start);
  if (interval === 'month') return at.toLocaleDateString(undefined, { timeZone, month: 'short', year: 'numeric' });
  if (interval === 'day' || interval === 'week')
    return (full && interval === 'week' ? 'Week of ' : '') + at.toLocaleDateString(undefined, day);
  return at.toLocaleString(undefined, {
    ...(full ? day : { timeZone, weekday: 'short' }),
    hour: 'numeric',
    minute: '2-digit',
  });
}

/**
 * @typedef {object} Plot
 * @property {string} name
 * @property {number} length How many places it has from left to right.
 * @property {string[]} levels The labels of its rules, from the bottom up.
 * @property {number[]} labelled Where the bottom has a label, from 0 to 1.
 * @property {(i: number) => string} labelAt
 * @property {(i: number) => {lines: Child[], heights: (number | null)[]}} readAt Each dot's height is from 0 to 1, or null in a gap.
 * @property {number[]} [marked] The places that get a mark at the bottom.
 * @property {Child[]} [under] Shapes to draw under the rules.
 * @property {Child[]} shapes
 */

const tipGap = 12;

/** @param {number} height @param {number} line */
function dot(height, line) {
  const element = h('span', { class: `dot line-${line}` });
  element.style.bottom = `${100 * height}%`;
  return element;
}

/**
 * The frame of a chart. The pointer and the arrow keys read out values.
 * @param {Plot} plot
 */
export function plot({ name, length, levels, labelled, labelAt, readAt, marked = [], under = [], shapes }) {
  const last = length - 1;
  /** @param {number} i */
  const across = (i) => (last ? (100 * i) / last : 50);
  /**
   * @param {string} classes
   * @param {string} text
   * @param {Partial<CSSStyleDeclaration>} place
   */
  const tick = (classes, text, place) => {
    const element = h('span', { class: `tick ${classes}`, 'aria-hidden': 'true' }, text);
    Object.assign(element.style, place);
    return element;
  };
  const cursor = h('div', { class: 'cursor', hidden: true });
  const tip = h('p', { class: 'tip', 'aria-live': 'polite' });
  let current = last;
  /** @param {number} i */
  const showValue = (i) => {
    current = Math.min(Math.max(i, 0), last);
    const { lines, heights } = readAt(current);
    const x = across(current);
    fill(tip, ...lines.flatMap((line, n) => [n > 0 && '\n', line]));
    const shift = x > 50 ? -tip.offsetWidth - tipGap : tipGap;
    tip.style.left = `clamp(0px, ${x}% + ${shift}px, 100% - ${tip.offsetWidth}px)`;
    fill(cursor, ...heights.map((height, n) => height !== null && dot(height, n)));
    cursor.style.left = `${x}%`;
    cursor.hidden = false;
  };
  const hide = () => {
    cursor.hidden = true;
    tip.replaceChildren();
  };
  const marks = marked.map((i) => tick('mark', '', { left: `${across(i)}%` }));
  /** @param {PointerEvent} event */
  const follow = (event) => {
    const { left, width } = box.getBoundingClientRect();
    // A mark is wider than its place, which could be too narrow to hit.
    const onMark = marked[marks.findIndex((mark) => mark === event.target)];
    showValue(onMark ?? Math.round(((event.clientX - left) / width) * last));
  };
  const rules = levels.map((_, i) => 100 - (100 * i) / (levels.length - 1));
  const yTicks = levels.map((text, i) => tick('y', text, { top: `${rules[i]}%` }));
  const xTicks = [...new Set(labelled.map((share) => Math.round(share * last)))].map((i) =>
    tick('x', labelAt(i), {
      left: `${across(i)}%`,
      transform: `translateX(-${across(i)}%)`,
    }),
  );
  const box = h(
    'div',
    {
      class: 'chart',
      tabindex: 0,
      role: 'group',
      'aria-label': `${name}. The arrow keys read each value.`,
      onpointerenter: follow, // Also when a redraw puts a new chart under a pointer at rest.
      onpointermove: follow,
      onpointerdown: follow,
      onpointerleave: (event) => {
        if (event.pointerType !== 'touch') hide();
      },
      onfocus: () => showValue(current),
      onblur: hide,
      onkeydown: (event) => {
        if (event.key === 'ArrowLeft') showValue(current - 1);
        if (event.key === 'ArrowRight') showValue(current + 1);
      },
    },
    square(
      { 'aria-hidden': 'true' },
      ...under,
      svg('path', { class: 'stroke rule', d: rules.map((y) => `M0 ${y}H100`).join('') }),
      ...shapes,
    ),
    div('', ...yTicks),
    div('', ...xTicks),
    cursor,
    ...marks,
    tip,
  );
  return box;
}

/**
 * The part of a plot that every chart of clicks shares.
 * @param {Stats} stats
 * @param {number} top
 */
const clickAxes = ({ series, interval, tz }, top) => ({
  name: `Clicks by ${interval}`,
  length: series.length,
  levels: [0, top / 2, top].map(compact),
  labelled: [0, 0.25, 0.5, 0.75, 1],
  labelAt: (/** @type {number} */ i) => label(series[i].start, interval, tz, false),
});

/**
 * Clicks over time, with the period before as a dashed line.
 * @param {Stats} stats
 * @param {?Stats} before
 */
export function chart(stats, before) {
  const { series, interval, tz } = stats;
  const values = series.map((point) => point.clicks);
  const earlier = before?.series.map((point) => point.clicks) ?? [];
  const top = ceiling(Math.max(...values, ...earlier));
  const line = points(values, top);
  const edits = editsByPlace(stats);
  /** @param {number} i */
  const readAt = (i) => {
    const { start, clicks, unique_visitors: visitors, bot_clicks: bots } = series[i];
    const lines = [label(start, interval, tz, true), plural(clicks, 'click')];
    if (visitors !== null) lines.push(`${plural(visitors, 'visitor')}, ${plural(bots, 'bot')}`);
    if (i < earlier.length) lines.push(`${count(earlier[i])} the period before`);
    return { lines: [...lines, ...editLines(edits.get(i) ?? [], tz)], heights: [clicks / top] };
  };
  return plot({
    ...clickAxes(stats, top),
    readAt,
    marked: [...edits.keys()],
    under: [
      svg('linearGradient', { id: 'fade', x2: 0, y2: 1 }, svg('stop', {}), svg('stop', { offset: 1 })),
      svg('polygon', { fill: 'url(#fade)', points: `0,100 ${line} 100,100` }),
    ],
    shapes: [
      earlier.length > 0 && svg('polyline', { class: 'stroke before', points: points(earlier, top, values.length) }),
      svg('polyline', { class: 'stroke', points: line }),
    ],
  });
}

/**
 * Says what the lines of `chart` are.
 * @param {Stats} stats
 * @param {?Stats} before
 */
export function chartKeys(stats, before) {
  return div(
    'row soft small keys',
    h('span', {}, keyOf(''), `Clicks by ${stats.interval}`),
    before && h('span', {}, keyOf('before'), 'The period before'),
    stats.edits &&
      h('span', { class: 'edit' }, stats.edits_truncated ? 'The latest edits of the link' : 'An edit of the link'),
  );
}

/**
 * The clicks of several links or tags, a line for each.
 * @param {Stats} axis The answer whose intervals all the lines follow.
 * @param {{name: string, series?: SeriesPoint[]}[]} compared One without a series keeps its colour, but is not drawn.
 */
export function comparisonChart(axis, compared) {
  // Answers come at different moments, so their series can begin an interval apart.
  const lines = compared.map(({ series }) => {
    const clicks = new Map(series?.map((point) => [point.start, point.clicks]));
    return series && axis.series.map(({ start }) => clicks.get(start) ?? 0);
  });
  const top = ceiling(Math.max(...lines.flatMap((values) => values ?? [])));
  /** @param {number} i */
  const readAt = (i) => {
    const readings = lines.flatMap((values, n) => {
      if (!values) return [];
      return h('span', {}, lineKey(n), h('b', {}, count(values[i])), ` ${compared[n].name}`);
    });
    return {
      lines: [label(axis.series[i].start, axis.interval, axis.tz, true), ...readings],
      heights: lines.map((values) => (values ? values[i] / top : null)),
    };
  };
  return plot({
    ...clickAxes(axis, top),
    readAt,
    shapes: lines.map(
      (values, n) => values && svg('polyline', { class: `stroke line-${n}`, points: points(values, top) }),
    ),
  });
}
