import { Problem, change, creator, get, ifMatch, linkURL } from './api.js';
import { defaults, differences } from './changes.js';
import { card, div, fill, h, heading, p, toast } from './dom.js';
import { checkbox, field, form, hint, input, listOf, select, submitButton, timeInput } from './form.js';
import { pageOf, shortName } from './format.js';
import { rulesEditor } from './rules.js';

/** @import { Domain, DomainList, Edit, Link } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @import { Child } from './dom.js' */

const utmFields = /** @type {const} */ (['source', 'medium', 'campaign', 'term', 'content']);
const statuses = [
  ['302', '302, temporary'],
  ['301', '301, permanent'],
  ['307', '307, temporary'],
  ['308', '308, permanent'],
];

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
 * The last editor opened, kept so that unsaved changes survive leaving the page.
 * @type {?{address: string, key: string, content: Child[], dirty: () => boolean}}
 */
let draft = null;

/** @param {Partial<Link>} link */
function settingsEditor(link) {
  const knownTags = link.tags ?? [];
  const target = input('long_url', link.long_url, { required: true, inputmode: 'url' });
  const title = input('title', link.title);
  const tags = input('tags', knownTags.join(', '));
  const start = timeInput('starts_at', link.starts_at);
  const end = timeInput('expires_at', link.expires_at);
  const fallback = input('fallback_url', link.fallback_url, { inputmode: 'url' });
  const password = input('password', '', { type: 'password', autocomplete: 'new-password' });
  const unlock = checkbox('unlock', false);
  const limit = input('max_clicks', link.max_clicks, { type: 'number', min: 1 });
  const confirm = checkbox('confirm', link.confirm ?? false);
  const utm = utmFields.map((name) => ({ name, control: input(`utm.${name}`, link.utm?.[name]) }));
  const forward = checkbox('forward_query', link.forward_query ?? false);
  const status = select('redirect_status', statuses, String(link.redirect_status));
  const cache = input('cache_ttl_seconds', link.cache_ttl_seconds ?? 0, { type: 'number', min: 0 });
  const rules = rulesEditor(link.rules ?? []);
  return {
    basics: [
      field('Destination', target),
      div('halves', field('Title', title), field('Tags', tags, 'Separate them with commas.')),
    ],
    sections: [
      card(
        'Time and access',
        div(
          'grid',
          field('Starts', start.control),
          field('Expires', end.control),
          field('Click limit', limit, 'Previews and bots use none.'),
          field(
            link.has_password ? 'New password' : 'Password',
            password,
            link.has_password ? 'Leave it empty to keep the present one.' : '',
          ),
        ),
        field(
          'Fallback',
          fallback,
          'Where visitors go before the start, after the expiry and once the limit is reached.',
        ),
        link.has_password && field('Remove the password', unlock),
        field('Put a button before the redirect', confirm, 'It keeps mail scanners from opening the link.'),
      ),
      card(
        'Rules and A/B splits',
        hint('The first rule that matches decides. Everyone else goes to the destination.'),
        rules.element,
      ),
      card(
        'Campaign and redirect',
        div(
          'grid',
          ...utm.map(({ name, control }) => field(`UTM ${name}`, control)),
          field('Status', status),
          field('Cache for seconds', cache, 'Cached clicks are not counted.'),
        ),
        field("Pass a visit's query on", forward),
      ),
    ],
    /** @returns {Edit & Record<string, unknown>} */
    read: () => ({
      long_url: target.value,
      title: title.value,
      tags: readTags(tags.value, knownTags),
      starts_at: start.read(),
      expires_at: end.read(),
      fallback_url: fallback.value || null,
      password: password.value || (unlock.checked ? null : undefined),
      max_clicks: limit.value ? Number(limit.value) : null,
      confirm: confirm.checked,
      utm: Object.fromEntries(utm.map(({ name, control }) => [name, control.value])),
      forward_query: forward.checked,
      redirect_status: Number(status.value),
      cache_ttl_seconds: Number(cache.value),
      rules: rules.read(),
    }),
  };
}

/** @param {Domain[]} domains */
function codeEditor(domains) {
  const domain = select(
    'domain',
    domains.map(({ host }) => [host]),
    '',
  );
  const alias = input('alias');
  const style = select(
    'code_style',
    [
      ['', "The domain's default"],
      ['snowflake', '11 characters'],
      ['short', '7 characters'],
      ['random', '17, unguessable'],
      ['reuse', 'Reuse an equal link'],
    ],
    '',
  );
  const readCode = () => {
    if (alias.value) return { alias: alias.value };
    if (style.value === 'reuse') return { reuse: true };
    return style.value ? { code_style: style.value } : {};
  };
  return {
    element: div(
      'grid',
      field('Domain', domain),
      field('Code', alias, 'Leave it empty for a generated one.'),
      field('Generated code', style),
    ),
    read: () => ({ domain: domain.value, ...readCode() }),
  };
}

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  const address = location.hash;
  let current = draft;
  if (current?.address === address && current.key === me.key_id && current.dirty()) {
    toast('Your unsaved changes are still here.');
  } else {
    const editor = await openEditor(context);
    current = { address, key: me.key_id, ...editor };
    draft = current;
  }
  /** @param {Event} event */
  const warnIfUnsaved = (event) => {
    if (current.dirty()) event.preventDefault();
  };
  addEventListener('beforeunload', warnIfUnsaved, { signal });
  const name = shortName({ code: params.get('code') ?? '', domain: params.get('domain') ?? '' });
  return [heading(params.has('code') ? `Edit ${name}` : 'New link'), ...current.content];
}

/** @param {Context} context */
async function openEditor({ params, signal }) {
  const code = params.get('code');
  /** @type {?Link} */
  let link = code ? await get(linkURL({ code, domain: params.get('domain') ?? '' }), signal) : null;
  /** @type {?DomainList} */
  const domainList = link ? null : await get('/v1/domains', signal);
  const editor = settingsEditor(link ?? defaults);
  const naming = domainList && codeEditor(domainList.domains);
  const initial = editor.read();
  const create = creator();
  const conflict = h('div', { role: 'alert' });
  // Only what was changed here is sent, so that saving keeps someone else's other changes.
  const changed = () => {
    const entries = Object.entries(editor.read());
    return Object.fromEntries(
      entries.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name])),
    );
  };
  const dirty = () => Object.keys(changed()).length > 0;

  /** @param {Link} known */
  const save = async (known) => {
    if (!dirty()) return known;
    try {
      return await change('PATCH', linkURL(known), changed(), ifMatch(known));
    } catch (error) {
      if (!(error instanceof Problem && error.status === 412)) throw error;
      const latest = await get(linkURL(known));
      link = latest;
      const replaced = Object.keys(changed()).filter(
        (name) => JSON.stringify(Object(known)[name]) !== JSON.stringify(latest[name]),
      );
      fill(
        conflict,
        div(
          'note',
          p(
            '',
            h('b', {}, 'Someone changed this link meanwhile.'),
            ' Nothing of yours is saved yet. Save again to put your changes on top of theirs.',
            replaced.length > 0 && h('b', {}, ` That replaces what they did to: ${replaced.join(', ')}.`),
          ),
          ...differences(known, latest).map((line) => p('small', line)),
        ),
      );
      return null;
    }
  };
  const submit = async () => {
    /** @type {?Link} */
    const saved = await (link ? save(link) : create('/v1/shorten', { ...changed(), ...naming?.read() }));
    if (!saved) return;
    draft = null;
    toast('Saved.');
    location.hash = pageOf(saved);
  };
  const discard = () => {
    draft = null;
  };
  const cancel = h('a', { class: 'button', href: link ? pageOf(link) : '#/', onclick: discard }, 'Cancel');
  return {
    dirty,
    content: [
      form(
        'stack',
        submit,
        div('card stack tight', ...editor.basics, naming?.element),
        ...editor.sections,
        conflict,
        div('row', submitButton(link ? 'Save' : 'Create'), cancel),
      ),
    ],
  };
}
