import { count, labelFrom, when } from './format.js';

/** @import { Link, Rule } from '../openapi.js' */

/**
 * The settings of a new link that are not empty.
 * @type {Partial<Link>}
 */
export const defaults = { forward_query: true, redirect_status: 302 };

/**
 * Every other field of a link is a setting.
 * @type {(keyof Link)[]}
 */
const notSettings = [
  'code',
  'domain',
  'short_url',
  'owner',
  'home_region',
  'version',
  'created_at',
  'updated_at',
  'deleted',
  'erased',
  'expired',
  'blocked',
  'block_reason',
  'uses',
  'imported_clicks',
];

/**
 * Better wording for some settings. The others are shown by their name and plain value.
 * @type {Record<string, {label?: string, format?: (value: any) => string} | undefined>}
 */
const wording = {
  long_url: { label: 'Destination' },
  starts_at: { label: 'Start', format: when },
  expires_at: { label: 'Expiry', format: when },
  fallback_url: { label: 'Fallback' },
  utm: { label: 'UTM' },
  has_password: { label: 'Password', format: () => 'set' },
  max_clicks: { label: 'Click limit', format: count },
  confirm: { label: 'Button first' },
  forward_query: { label: 'Query forwarding' },
  redirect_status: { label: 'Status' },
  cache_ttl_seconds: { label: 'Caching', format: (seconds) => `${seconds} s` },
  rules: { format: (rules) => rules.map(describeRule).join(', ') },
};

/** @param {Rule} rule */
function describeRule(rule) {
  const variants = rule.split?.map((variant) => `${variant.name} ${variant.weight}`);
  return `${rule.name} (${rule.long_url ?? variants?.join(' / ')})`;
}

/** @param {unknown} value @returns {string} */
function plainText(value) {
  if (!value) return '';
  if (value === true) return 'on';
  if (Array.isArray(value)) return value.map(plainText).join(', ');
  if (typeof value !== 'object') return String(value);
  const parts = Object.entries(value).filter(([, part]) => part);
  return parts.map(([name, part]) => `${name} ${plainText(part)}`).join(', ');
}

/**
 * A setting's value in words, or empty if it is not set.
 * @param {string} name
 * @param {unknown} value
 */
function describe(name, value) {
  if (!value) return name in defaults ? 'off' : '';
  const format = wording[name]?.format ?? plainText;
  return format(value);
}

/**
 * A line for each setting that differs.
 * @param {Record<string, unknown>} before
 * @param {Record<string, unknown>} after
 */
export function differences(before, after) {
  const names = new Set([...Object.keys(after), ...Object.keys(before)]);
  for (const name of notSettings) names.delete(name);
  return [...names].flatMap((name) => {
    if (JSON.stringify(before[name]) === JSON.stringify(after[name])) return [];
    const label = wording[name]?.label ?? labelFrom(name);
    const was = describe(name, before[name]);
    const now = describe(name, after[name]);
    if (!was && !now) return [];
    if (!now) return `${label} removed`;
    if (!was) return `${label}: ${now}`;
    return was === now ? `${label} changed` : `${label}: ${was} → ${now}`;
  });
}
