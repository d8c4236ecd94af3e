// The controls that choose a range of time, which lives in the page's address.
import { button, div, p } from './dom.js';
import { input, select } from './form.js';
import { zone } from './format.js';
import { datesOf, zoneOf } from './range.js';

/** @typedef {(name: string, value: string) => unknown} SetParam */

const ranges = [
  ['1h', 'Last hour'],
  ['1d', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  ['90d', 'Last 90 days'],
  ['365d', 'Last 365 days'],
  ['dates', 'Dates…'],
];

export const dateLabels = { from: 'First day', to: 'Last day' };

/**
 * Makes the parameters the page's address, as a new entry of the browser's history.
 * Chosen dates are spelled out, so that a copy of the address means the same range anywhere.
 * @param {URLSearchParams} params
 */
export function pushAddress(params) {
  if (params.get('range') === 'dates') {
    for (const [name, value] of Object.entries({ ...datesOf(params), tz: zoneOf(params) })) params.set(name, value);
  }
  history.pushState(history.state, '', `${location.hash.split('?')[0]}?${params}`);
}

/** @param {URLSearchParams} params @param {SetParam} set */
export function rangePicker(params, set) {
  /** @param {'from' | 'to'} name */
  const dateInput = (name) => {
    const control = input(name, datesOf(params)[name], { type: 'date', 'aria-label': dateLabels[name] });
    control.addEventListener('change', () => {
      if (control.value > '1970') set(name, control.value); // An earlier year is still being typed.
    });
    return control;
  };
  const dates = div('row', dateInput('from'), dateInput('to'));
  dates.hidden = params.get('range') !== 'dates';
  const range = select('range', ranges, params.get('range') ?? '30d', {
    'aria-label': 'Range',
    onchange: (event) => {
      dates.hidden = event.target.value !== 'dates';
      set('range', event.target.value);
    },
  });
  return { dates, range };
}

/** Says when the dates are not the reader's own days. @param {string} timeZone @param {SetParam} set */
export function zoneNote(timeZone, set) {
  // A zone can have several names, of which the browser uses one.
  if (new Intl.DateTimeFormat(undefined, { timeZone }).resolvedOptions().timeZone === zone) return null;
  return div(
    'note row',
    p('grow', `These dates are days in ${timeZone}.`),
    button('Use my time zone', () => set('tz', zone), { class: 'chip' }),
  );
}
