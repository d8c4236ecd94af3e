// The world map. It is drawn once its outlines arrive, so no page waits for them.
import { get } from './api.js';
import { fill, h, p, svg } from './dom.js';
import { countryName } from './format.js';

/** @import { BreakdownRow } from '../openapi.js' */
/** @typedef {{width: number, height: number, outlines: Record<string, string>}} World */
/**
 * @typedef {object} Countries
 * @property {BreakdownRow[]} rows The most clicked first.
 * @property {string} chosen The country that the stats are filtered by, if any.
 * @property {(row: BreakdownRow) => string[]} describe
 * @property {(country: string) => unknown} filter An empty country removes the filter.
 */

/** @type {Record<string, number>} */
const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** @type {World | undefined} */
let world;

/** @param {Countries} countries */
export function worldMap(countries) {
  const box = h('div', { class: 'map' });
  const show = async () => {
    world ??= /** @type {World} */ (await get('/app/world.json'));
    draw(box, world, countries);
  };
  show().catch(() => fill(box, p('empty', 'The map could not be loaded.')));
  return box;
}

/**
 * @param {HTMLElement} box
 * @param {World} world
 * @param {Countries} countries
 */
function draw(box, { width, height, outlines }, { rows, chosen, describe, filter }) {
  const drawn = new Map(rows.filter((row) => Object.hasOwn(outlines, row.value)).map((row) => [row.value, row]));
  const largest = Math.max(1, ...[...drawn.values()].map((row) => row.clicks));
  const tip = h('p', { class: 'tip', 'aria-hidden': 'true' });
  // A country's own border would lie partly under its neighbours.
  const highlight = svg('path', { class: 'highlight' });

  /** @param {string} code */
  const linesOf = (code) => {
    const row = drawn.get(code);
    return [countryName(code), ...(row ? describe(row) : [])];
  };
  /** @param {string} code @param {number} x @param {number} y */
  const point = (code, x, y) => {
    highlight.setAttribute('d', outlines[code]);
    tip.textContent = linesOf(code).join('\n');
    const frame = box.getBoundingClientRect();
    tip.style.left = `clamp(0px, ${x - frame.left - tip.offsetWidth / 2}px, 100% - ${tip.offsetWidth}px)`;
    tip.style.top = `${y - frame.top + 20}px`;
  };
  const hide = () => {
    highlight.removeAttribute('d');
    tip.replaceChildren();
  };
  /** @param {string} code */
  const toggle = (code) => filter(code === chosen ? '' : code);

  /** @param {string} code */
  const outline = (code) =>
    svg('path', {
      d: outlines[code],
      'data-country': code,
      onpointermove: (event) => point(code, event.clientX, event.clientY),
      onpointerleave: hide,
      // Under a filter, the other countries' clicks are not known, so each of them can be tried.
      onclick: Boolean(chosen || drawn.has(code)) && (() => toggle(code)),
    });
  const buttons = [...drawn].map(([code, row], i) => {
    const shape = outline(code);
    // The square root keeps the small ones apart when one country has most of the clicks.
    shape.style.setProperty('--depth', `${20 + 80 * Math.sqrt(row.clicks / largest)}%`);
    Object.assign(shape, { role: 'button', tabIndex: i ? -1 : 0, ariaLabel: linesOf(code).join(', ') });
    shape.ariaPressed = String(code === chosen);
    shape.addEventListener('focus', () => {
      const { x, y, width: across, height: down } = shape.getBoundingClientRect();
      if (shape.matches(':focus-visible')) point(code, x + across / 2, y + down - 12);
    });
    shape.addEventListener('blur', hide);
    shape.addEventListener('keydown', (event) => {
      if (event.key === 'Enter' || event.key === ' ') toggle(code);
      else if (steps[event.key]) buttons.at((i + steps[event.key]) % buttons.length)?.focus();
      else return;
      event.preventDefault();
    });
    return shape;
  });
  const others = Object.keys(outlines).filter((code) => !drawn.has(code));
  const picture = svg(
    'svg',
    {
      class: chosen && 'filtered',
      viewBox: `0 0 ${width} ${height}`,
      role: 'group',
      'aria-label': 'Clicks by country. The arrow keys go through the countries, and Enter filters by one.',
    },
    svg('g', { 'aria-hidden': 'true' }, ...others.map(outline)),
    ...buttons,
    highlight,
  );
  fill(box, picture, tip);
}
