// Words the changes that the API reports for each version of a link.
import { count, labelFrom, when } from './format.js';
import { labelOf, ruleLabel } from './wording.js';

/** @import { Actor, Event as Change, FieldChange, Rule, Variant } from '../openapi.js' */

const timeField = /(^|\.)(starts_at|expires_at|from|to)$/;

/** @param {Variant} variant */
const describeVariant = (variant) => `${variant.long_url} (${variant.name}, weight ${variant.weight})`;

/** @param {Rule} rule */
function describeRule({ name, long_url: target, split, ...conditions }) {
  const wanted = Object.entries(conditions).map(([key, value]) => `${ruleLabel(key)}: ${describe(key, value)}`);
  const targets = split ? split.map(describeVariant).join(' or ') : target;
  return `“${name}” (${wanted.join('; ') || 'everyone'}) goes to ${targets}`;
}

/**
 * A value in words, or empty if it is not set.
 * @param {string} field
 * @param {any} value
 * @returns {string}
 */
function describe(field, value) {
  if (value === null) return '';
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  if (typeof value === 'number') return count(value);
  if (timeField.test(field)) return when(value);
  if (/^rules\[\d+\]$/.test(field)) return describeRule(value);
  if (/\.split\[\d+\]$/.test(field)) return describeVariant(value);
  if (Array.isArray(value)) return value.join(', ');
  if (typeof value !== 'object') return String(value);
  const members = Object.entries(value).map(([name, member]) => `${name}=${member}`);
  return members.join(', ');
}

/** @param {FieldChange} change */
function describeChange({ field, before, after }) {
  const label = labelOf(field);
  if (field === 'password') {
    if (!after) return `${label} removed`;
    return `${label} ${before ? 'changed' : 'set'}`;
  }
  const was = describe(field, before);
  const now = describe(field, after);
  if (!now) return `${label} removed: ${was}`;
  if (was === now) return `${label} changed`; // A time, by less than a minute.
  const subject = field.startsWith('utm.') ? label.replace(' ', ': ') : `${label}:`;
  return was ? `${subject} ${was} → ${now}` : `${subject} ${now}`;
}

/** @param {Actor} by */
export function actorName(by) {
  if (!by.owner && !by.id) return 'Waypost itself'; // As when its scanner blocks a link.
  return `${by.owner || 'Waypost'} (${by.name})${by.undoing ? ', in an undo' : ''}`;
}

/** @param {Change} event */
export const isHandover = (event) => event.changes.some(({ field }) => field === 'owner');

/** @param {Change} event */
export const bringsVisits = (event) => event.changes.some(({ field }) => field === 'imported_visits');

/** @param {Change} event */
export function eventName(event) {
  if (bringsVisits(event)) return 'Gained past visits';
  if (isHandover(event)) return 'Handed over';
  return event.restored_version ? `Restored version ${event.restored_version}` : labelFrom(event.change);
}

/**
 * Leaves out deleting and undeleting, which the event's own name tells.
 * @param {FieldChange[]} changes
 */
const ofSettings = (changes) => changes.filter(({ field }) => field !== 'deleted');

/** @param {FieldChange[]} changes */
export const changeLines = (changes) => ofSettings(changes).map(describeChange);

/**
 * Names what was changed, without the values.
 * @param {FieldChange[]} changes
 */
export function changedLabels(changes) {
  const labels = ofSettings(changes).map(({ field }) => labelOf(field).split(',')[0]);
  return [...new Set(labels)];
}
