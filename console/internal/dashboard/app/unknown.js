// The page of codes that people ask for and that have no link.
import { get, url } from './api.js';
import { div, h, heading, p, table } from './dom.js';
import { hint, select } from './form.js';
import { count, shortName } from './format.js';
import { statsTabs } from './statstabs.js';

/** @import { UnknownCode, UnknownCodeList } from '../openapi.js' */
/** @import { Context } from './app.js' */

const windows = [
  ['1d', 'Since yesterday'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
];

/** @param {Context} context */
export async function page({ me, params, signal }) {
  if (me.scope === 'read') {
    return [heading('Unknown codes'), p('soft', 'Only those who may create links see them. This key can only read.')];
  }
  const chosen = params.get('window') ?? '7d';
  /** @type {UnknownCodeList} */
  const { codes, missing_regions: missing } = await get(url('/v1/unknown-codes', { window: chosen }), signal);
  const picker = select('window', windows, chosen, {
    'aria-label': 'Range',
    'data-first': params.has('window'), // Choosing draws the page anew, which must not take the focus away.
    onchange: (event) => {
      location.hash = url('#/unknown', { window: event.target.value });
    },
  });
  return [
    statsTabs(me, '/unknown'),
    div('row', div('grow', heading('Unknown codes')), picker),
    p('soft', 'People asked for these codes and found no link. Claim a misprint to send them to the right place.'),
    ...(missing ?? []).map((region) => p('note', `Region ${region} did not answer, so its visits are missing.`)),
    codes.length
      ? div(
          'card stack tight numbers compact',
          table('Unknown codes', ['Code', 'Visits', ''], codes.map(codeRow)),
          hint('An address counts once a day for each code. Bots and scans are left out.'),
        )
      : div('card', p('empty', 'Nobody has asked for an unknown code in this range.')),
  ];
}

/** @param {UnknownCode} unknown */
function codeRow(unknown) {
  const { domain, code, visits } = unknown;
  const href = url('#/edit', { alias: code, domain });
  return [
    h('span', {}, h('span', { class: 'soft' }, domain), h('b', {}, '/', h('bdi', {}, code))),
    count(visits),
    h('a', { class: 'button', href, 'aria-label': `Claim ${shortName(unknown)}` }, 'Claim'),
  ];
}
