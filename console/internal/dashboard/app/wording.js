// Puts what the API says into the dashboard's words: labels for field names, and the reader's time zone for UTC.
import { labelFrom, when } from './format.js';

/** @typedef {Record<string, string | undefined>} Labels By the API's name of a field. */

/**
 * The labels that are not just the field's name. The editor's controls take theirs from here.
 * @type {Labels}
 */
const linkLabels = {
  long_url: 'Destination',
  alias: 'Code',
  code_style: 'Generated code',
  starts_at: 'Starts',
  expires_at: 'Expires',
  fallback_url: 'Fallback',
  max_clicks: 'Click limit',
  confirm: 'Put a button before the redirect',
  utm: 'UTM',
  'card.image_url': 'Card image',
  forward_query: "Pass a visit's query on",
  forward_path: "Pass a visit's extra path on",
  redirect_status: 'Status',
  cache_ttl_seconds: 'Cache for seconds',
  q: 'Search',
  tz: 'Time zone',
};

/** @type {Labels} */
const ruleLabels = {
  long_url: 'Goes to',
  country: 'Countries',
  device: 'Devices',
  os: 'Systems',
  language: 'Languages',
  to: 'Until',
  tz: 'Time zone',
  split: 'Variants',
};

/** @param {string} name A field of a rule or variant. */
export const ruleLabel = (name) => ruleLabels[name] ?? labelFrom(name);

/**
 * Turns a field such as rules[0].split[1].weight into "Rule 1, variant 2, Weight".
 * @param {string} field
 */
export function labelOf(field) {
  const inRule = /^rules\[(\d+)\](?:\.split\[(\d+)\])?(?:\.(\w+)(?:\.(.*))?)?/.exec(field);
  if (!inRule) {
    const label = linkLabels[field];
    if (label) return label;
    const [name, ...members] = field.replace(/\[\d+\]/g, '').split('.');
    return [linkLabels[name] ?? labelFrom(name), ...members].join(' ');
  }
  const [, rule, variant, name, parameter] = inRule;
  const parts = [`Rule ${Number(rule) + 1}`];
  if (variant) parts.push(`variant ${Number(variant) + 1}`);
  if (name) parts.push(parameter ? `${ruleLabel(name)} “${parameter}”` : ruleLabel(name));
  return parts.join(', ');
}

const tokens = new RegExp(
  [
    /"(?:[^"\\]|\\.)*"|\w+:\/\/\S+/, // The user's own text, which must stay as it is.
    /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)/,
    /rules\[\d+\](?:\.\w+|\[\d+\])*/,
    /\w+(?:[-./=@]\w+)*/, // A word. Hosts and paths are taken whole, so that no part of one passes as a field.
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'g',
);

/**
 * Rewords a sentence of the API.
 * @param {string} text
 * @param {string} [field] The field that it is about.
 * @param {Labels} [pageLabels] The labels of the page's own controls.
 */
export function reword(text, field = '', pageLabels = {}) {
  const inRule = field.startsWith('rules[');
  const sentence = text
    .replace(/ \(--[^)]*\)/g, '') // An operator's flag.
    .replace(/; null removes it$/, '')
    .replace(/^(rules\[\d+\]): (country|device|os|language|days|hours|tz|query|from)\b/, '$1.$2:')
    .replace(/(: | )must be before to\b/, `$1must be before ${pageLabels.to ?? ruleLabel('to')}`);
  const reworded = sentence.replace(tokens, (token, offset) => {
    if (/^\d{4}-\d\d-\d\dT/.test(token) && Date.parse(token)) return when(token);
    if (token.startsWith('rules[')) return labelOf(token);
    if (token === 'alias') return 'code';
    // A plain word such as "title" names a field only where it opens the sentence.
    const opens = offset === 0 && token === field;
    const known = Object.hasOwn(pageLabels, token) || Object.hasOwn(linkLabels, token);
    const isField = opens || (known && /_|^tz$|^utm$/.test(token));
    if (!isField) return token;
    return inRule ? ruleLabel(token) : (pageLabels[token] ?? labelOf(token));
  });
  return reworded.charAt(0).toUpperCase() + reworded.slice(1);
}

/**
 * What to tell the reader about an error, or about a problem inside an answer.
 * @param {any} error
 * @param {Labels} [pageLabels]
 */
export function messageOf(error, pageLabels) {
  if (error?.status === 412)
    return 'Someone changed this link meanwhile, so nothing was done. Check it, and try again.';
  return reword(error?.detail ?? error?.message ?? String(error), error?.field, pageLabels);
}
