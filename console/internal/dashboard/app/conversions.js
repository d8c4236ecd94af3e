// Shows what clicks led to. Amounts in different currencies are never added up.
import { card, div, h, p, table } from './dom.js';
import { hint } from './form.js';
import { count, plural, rate } from './format.js';

/** @import { ConversionSum, Stats } from '../openapi.js' */
/** @import { View } from './breakdowns.js' */

const helpName = 'how to report';

// ISO 4217's decimal places, where they are not 2. The browser's own follow custom: it gives none to IDR, for one.
const currenciesByDecimals = {
  0: 'BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF',
  3: 'BHD IQD JOD KWD LYD OMR TND',
  4: 'CLF UYW',
};

/** @param {number} amount In the currency's minor unit. @param {string} currency */
function money(amount, currency) {
  const listed = Object.entries(currenciesByDecimals).find(([, codes]) => codes.includes(currency));
  const decimals = Number(listed?.[0] ?? 2);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (amount / 10 ** decimals).toLocaleString(undefined, { style: 'currency', currency, ...digits });
}

/** The sum of each currency over the events. @param {ConversionSum[]} sums */
function amountsOf(sums) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const [currency, amount] of sums.flatMap(({ amounts }) => Object.entries(amounts))) {
    totals.set(currency, (totals.get(currency) ?? 0) + amount);
  }
  const texts = [...totals].map(([currency, amount]) => money(amount, currency));
  return sums.some((sum) => sum.omitted_currencies) ? [...texts, 'and more'] : texts;
}

/** How many conversions the events have together, or null if that is unknown. @param {?ConversionSum[]} [sums] */
export const conversionCount = (sums) => sums?.reduce((total, sum) => total + sum.count, 0) ?? null;

/** A link's conversions in one line. @param {ConversionSum[]} sums @param {number} clicks */
export function conversionSummary(sums, clicks) {
  const total = conversionCount(sums) ?? 0;
  const counted = plural(total, 'conversion') + (clicks ? ` (${rate(total / clicks)})` : '');
  return [counted, ...amountsOf(sums)].join(' · ');
}

/** @param {View} view @param {boolean} [tracked] Whether the link tracks conversions. Not given for many links. */
export function howToReport({ expanded }, tracked) {
  const body = '{"click": "TOKEN", "event": "signup", "id": "user-17"}';
  return h(
    'details',
    {
      class: 'card',
      open: expanded.has(helpName),
      ontoggle: (event) => (event.target.open ? expanded.add(helpName) : expanded.delete(helpName)),
    },
    h('summary', { class: 'soft' }, 'No conversions in this range. How to report one'),
    div(
      'stack tight',
      p(
        '',
        tracked ? 'Visitors' : "Turn on “Track conversions” in a link's editor. Its visitors then",
        ' arrive with ',
        h('code', {}, 'wp_click=TOKEN'),
        ' in the address. When one signs up or buys, have your server send:',
      ),
      h(
        'code',
        { class: 'made' },
        `curl ${location.origin}/v1/conversions -H "Authorization: Bearer $WAYPOST_KEY" --json '${body}'`,
      ),
      hint('For a sale, add "amount": 1990 and "currency": "EUR", which is €19.90.'),
    ),
  );
}

/** @param {Stats} stats */
export function conversionsCard({ conversions }) {
  if (!conversions?.length) return null;
  const rows = conversions.map((sum) => [
    h('b', {}, h('bdi', {}, sum.event)),
    count(sum.count),
    sum.rate === null ? '–' : rate(sum.rate),
    h('ul', { class: 'amounts' }, ...amountsOf([sum]).map((text) => h('li', {}, text))),
  ]);
  return card(
    'Conversions',
    div('numbers', table('Conversions', ['Event', 'Count', 'Rate', 'Amount'], rows)),
    hint("A conversion counts at the time of its click. The rate is of people's clicks."),
  );
}
