// Places a link's edits on its chart, and words them.
import { count, labelFrom, when } from './format.js';
import { labelOf } from './wording.js';

/** @import { EditMark, Stats } from '../openapi.js' */

const maxTold = 3;

/** The edits by the place of their interval in the series. @param {Stats} stats */
export function editsByPlace({ series, edits }) {
  const starts = series.map((point) => Date.parse(point.start));
  /** @type {Map<number, EditMark[]>} */
  const places = new Map();
  for (const edit of edits ?? []) {
    const place = starts.findLastIndex((start) => start <= Date.parse(edit.at));
    if (place >= 0) places.set(place, [...(places.get(place) ?? []), edit]);
  }
  return places;
}

/** @param {EditMark[]} edits Those of one interval. @param {string} timeZone */
export function editLines(edits, timeZone) {
  const lines = edits.slice(-maxTold).map(({ at, change, fields }) => {
    const labels = fields.filter((field) => field !== 'deleted').map(labelOf);
    const what = labels.length ? `: ${labels.join(', ')}` : '';
    return `◆ ${labelFrom(change)} ${when(at, timeZone)}${what}`;
  });
  return edits.length > maxTold ? [...lines, `and ${count(edits.length - maxTold)} before`] : lines;
}
