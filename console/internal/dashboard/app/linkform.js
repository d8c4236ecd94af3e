// The controls for a link's settings, and the plain values that they are filled from and read into.
import { cardControls } from './cardform.js';
import { card, div, p } from './dom.js';
import { checkbox, field, hint, input, listOf, select, timeInput } from './form.js';
import { zone } from './format.js';
import { rulesEditor } from './rules.js';
import { labelOf, messageOf } from './wording.js';

/** @import { Domain, Link } from '../openapi.js' */

/** @typedef {Record<string, any>} Values By control. Each field of the UTM or card is a value of its own, such as utm.source. */

/** A new link's settings, where they are not empty. */
const defaults = { forward_query: true, redirect_status: 302 };
const utmFields = ['source', 'medium', 'campaign', 'term', 'content'];
const statuses = [
  ['302', '302, temporary'],
  ['301', '301, permanent'],
  ['307', '307, temporary'],
  ['308', '308, permanent'],
];
const codeStyles = [
  ['', "The domain's default"],
  ['snowflake', '11 characters'],
  ['short', '7 characters'],
  ['random', '17, unguessable'],
  ['reuse', 'Reuse an equal link'],
];

/** @param {unknown} a @param {unknown} b */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * The values that a form shows for a link, or for a new one. They are read back from a form, so that they equal those
 * of any other form in which nothing was typed.
 * @param {?Link} link
 * @param {Domain[]} [domains]
 * @param {string} [domain] The one that a new link begins on, if not the first.
 */
export function valuesOf(link, domains = [], domain) {
  const members = { ...membersOf('utm', link?.utm), ...membersOf('card', link?.card) };
  return linkForm({ ...defaults, domain, ...link, ...members }, { link, domains }).read();
}

/** @param {string} name @param {object} [group] @returns {Values} */
function membersOf(name, group = {}) {
  return Object.fromEntries(Object.entries(group).map(([member, value]) => [`${name}.${member}`, value]));
}

/**
 * Turns values into a request's body.
 * @param {Values} values
 * @param {Record<string, any>} [link] As it is now, since the API takes all UTM fields, or a whole card, at once.
 */
export function bodyOf(values, link = {}) {
  /** @type {Record<string, any>} */
  const body = {};
  for (const [path, value] of Object.entries(values)) {
    const [name, member] = path.split('.');
    body[name] = member ? { ...link[name], ...body[name], [member]: value } : value;
  }
  return body;
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} [advice]
 */
const labelled = (control, advice) => field(labelOf(control.name), control, advice);

/**
 * Splits text at commas, except within a tag that the link already has.
 * @param {string} text
 * @param {string[]} known
 */
function readTags(text, known) {
  const whole = known.filter((tag) => tag.includes(',') && text.includes(tag));
  let rest = text;
  for (const tag of whole) rest = rest.replace(tag, '');
  return [...whole, ...listOf(rest)];
}

/**
 * @param {Values} values
 * @param {boolean} isSet Whether the link has a password.
 * @param {boolean} wasLost Whether one was typed into the draft, which does not keep it.
 */
function passwordControls(values, isSet, wasLost) {
  const password = input('password', '', { type: 'password', autocomplete: 'new-password' });
  const unlock = checkbox('unlock', values.password === null);
  const leaveOut = checkbox('leave_out', false);
  const usualAdvice = isSet ? 'Leave it empty to keep the present one.' : '';
  const advice = wasLost ? 'Type it again: a draft keeps no password.' : usualAdvice;
  return {
    field: field(isSet ? 'New password' : 'Password', password, advice),
    options: [
      isSet && field('Remove the password', unlock),
      wasLost && field('Leave out the one I had typed', leaveOut),
    ],
    read: () => password.value || (unlock.checked ? null : undefined),
    isMissing: () => wasLost && !password.value && !leaveOut.checked && !unlock.checked,
  };
}

/** @param {Values} values @param {Domain[]} domains */
function codeControls(values, domains) {
  const hosts = domains.map(({ host }) => [host]);
  const domain = select('domain', hosts, values.domain);
  const alias = input('alias', values.alias);
  const style = select('code_style', codeStyles, values.code_style);
  return {
    element: div('grid', labelled(domain), labelled(alias, 'Leave it empty for a generated one.'), labelled(style)),
    read: () => ({ domain: domain.value, alias: alias.value, code_style: style.value }),
  };
}

/**
 * @param {Values} values
 * @param {{link: ?Link, domains: Domain[], passwordLost?: boolean}} about The domains are those for a new link.
 */
export function linkForm(values, { link, domains, passwordLost = false }) {
  const target = input('long_url', values.long_url, { required: true, inputmode: 'url' });
  const title = input('title', values.title);
  const tags = input('tags', values.tags?.join(', '));
  const code = link ? null : codeControls(values, domains);
  const start = timeInput('starts_at', values.starts_at);
  const end = timeInput('expires_at', values.expires_at);
  const fallback = input('fallback_url', values.fallback_url, { inputmode: 'url' });
  const password = passwordControls(values, link?.has_password ?? false, passwordLost);
  const limit = input('max_clicks', values.max_clicks, { type: 'number', min: 1 });
  const confirm = checkbox('confirm', values.confirm ?? false);
  const utm = utmFields.map((name) => input(`utm.${name}`, values[`utm.${name}`]));
  const forward = checkbox('forward_query', values.forward_query);
  const forwardPath = checkbox('forward_path', values.forward_path ?? false);
  const track = checkbox('track_conversions', values.track_conversions ?? false);
  const status = select('redirect_status', statuses, String(values.redirect_status));
  const cache = input('cache_ttl_seconds', values.cache_ttl_seconds ?? 0, { type: 'number', min: 0 });
  const preview = cardControls(values);
  const rules = rulesEditor(values.rules ?? []);
  return {
    cards: [
      div(
        'card stack tight',
        labelled(target),
        div('halves', labelled(title), labelled(tags, 'Separate them with commas.')),
        code?.element,
      ),
      card(
        'Time and access',
        div(
          'grid',
          labelled(start.control, `Times are in ${zone}.`),
          labelled(end.control),
          labelled(limit, 'Previews and bots use none.'),
          password.field,
        ),
        ...password.options,
        labelled(fallback, 'Where visitors go before the start, after the expiry and once the limit is reached.'),
        labelled(confirm, 'It keeps mail scanners from opening the link.'),
      ),
      card(
        'Rules and A/B splits',
        hint('The first rule that matches decides. Everyone else goes to the destination.'),
        ...(link?.warnings ?? []).map((warning) => p('note', messageOf(warning))),
        rules.element,
      ),
      card('Preview in chats', preview.element),
      card(
        'Campaign and redirect',
        div(
          'grid',
          ...utm.map((control) => labelled(control)),
          labelled(status),
          labelled(cache, 'Cached clicks are not counted.'),
        ),
        labelled(forward),
        labelled(forwardPath, 'A visit to /code/a/b goes to the destination with /a/b after its path.'),
        labelled(
          track,
          'Adds wp_click=TOKEN to the destination, with which your server reports sign-ups and sales. The redirect is then never cached.',
        ),
      ),
    ],
    lacksPassword: password.isMissing,
    /** @returns {Values} */
    read: () => ({
      long_url: target.value,
      title: title.value,
      tags: readTags(tags.value, link?.tags ?? []),
      ...code?.read(),
      starts_at: start.read(),
      expires_at: end.read(),
      fallback_url: fallback.value || null,
      password: password.read(),
      max_clicks: limit.value ? Number(limit.value) : null,
      confirm: confirm.checked,
      ...Object.fromEntries(utm.map((control) => [control.name, control.value])),
      ...preview.read(),
      forward_query: forward.checked,
      forward_path: forwardPath.checked,
      track_conversions: track.checked,
      redirect_status: Number(status.value),
      cache_ttl_seconds: Number(cache.value),
      rules: rules.read(),
    }),
  };
}
