import { Problem, change, creator, get, ifMatch, linkURL } from './api.js';
import { blank, differences } from './changes.js';
import { card, div, fill, h, heading, p, toast } from './dom.js';
import { checkbox, field, form, hint, input, listOf, select, submitButton, timeInput } from './form.js';
import { pageOf, shortName } from './format.js';
import { rulesEditor } from './rules.js';

/** @import { Context, Domain, Link, Settings } from './types.js' */

const statuses = [['302', '302, temporary'], ['301', '301, permanent'], ['307', '307, temporary'], ['308', '308, permanent']];

/** A tag that came with a comma in it stays whole. @param {string} text @param {string[]} known */
function readTags(text, known) {
  const whole = known.filter((tag) => tag.includes(',') && text.includes(tag));
  return [...whole, ...listOf(whole.reduce((rest, tag) => rest.replace(tag, ''), text))];
}

/** What was typed for the link whose editor was last left unsaved. @type {?{address: string, key: string, content: import('./dom.js').Child[], dirty: () => boolean}} */
let draft = null;

/** @param {Settings} s */
function settingsEditor(s) {
  const [target, title, tags] = [input('long_url', s.long_url, { required: true, inputmode: 'url' }), input('title', s.title), input('tags', s.tags.join(', '))];
  const [start, end, fallback] = [timeInput('starts_at', s.starts_at), timeInput('expires_at', s.expires_at), input('fallback_url', s.fallback_url, { inputmode: 'url' })];
  const [password, unlock] = [input('password', '', { type: 'password', autocomplete: 'new-password' }), checkbox('unlock', false)];
  const [limit, confirm] = [input('max_clicks', s.max_clicks, { type: 'number', min: 1 }), checkbox('confirm', s.confirm)];
  const utm = ['source', 'medium', 'campaign', 'term', 'content'].map((name) => ({ name, control: input(`utm.${name}`, s.utm[name]) }));
  const [forward, status] = [checkbox('forward_query', s.forward_query), select('redirect_status', statuses, String(s.redirect_status))];
  const [cache, rules] = [input('cache_ttl_seconds', s.cache_ttl_seconds, { type: 'number', min: 0 }), rulesEditor(s.rules)];
  return {
    basics: [field('Destination', target), div('halves', field('Title', title), field('Tags', tags, 'Separate them with commas.'))],
    sections: [
      card('Time and access', div('grid', field('Starts', start.control), field('Expires', end.control), field('Click limit', limit, 'Previews and bots use none.'),
        field(s.has_password ? 'New password' : 'Password', password, s.has_password ? 'Leave it empty to keep the present one.' : '')),
      field('Fallback', fallback, 'Where visitors go before the start, after the expiry and once the limit is reached.'),
      s.has_password && field('Remove the password', unlock), field('Put a button before the redirect', confirm, 'It keeps mail scanners from opening the link.')),
      card('Rules and A/B splits', hint('The first rule that matches decides. Everyone else goes to the destination.'), rules.element),
      card('Campaign and redirect', div('grid', ...utm.map(({ name, control }) => field(`UTM ${name}`, control)),
        field('Status', status), field('Cache for seconds', cache, 'Cached clicks are not counted.')), field("Pass a visit's query on", forward)),
    ],
    /** @returns {Record<string, unknown>} */
    read: () => ({
      long_url: target.value, title: title.value, tags: readTags(tags.value, s.tags),
      starts_at: start.read(), expires_at: end.read(), fallback_url: fallback.value || null,
      password: password.value || (unlock.checked ? null : undefined), max_clicks: limit.value ? Number(limit.value) : null, confirm: confirm.checked,
      utm: Object.fromEntries(utm.map(({ name, control }) => [name, control.value])), forward_query: forward.checked,
      redirect_status: Number(status.value), cache_ttl_seconds: Number(cache.value), rules: rules.read(),
    }),
  };
}

/** @param {Domain[]} domains */
function codeEditor(domains) {
  const [domain, alias] = [select('domain', domains.map((d) => [d.host]), ''), input('alias')];
  const style = select('code_style', [['', "The domain's default"], ['snowflake', '11 characters'], ['short', '7 characters'], ['random', '17, unguessable'], ['reuse', 'Reuse an equal link']], '');
  return {
    element: div('grid', field('Domain', domain), field('Code', alias, 'Leave it empty for a generated one.'), field('Generated code', style)),
    read: () => ({ domain: domain.value, ...(alias.value ? { alias: alias.value } : style.value === 'reuse' ? { reuse: true } : style.value && { code_style: style.value }) }),
  };
}

/** @param {Context} context */
export async function page(context) {
  const resumed = draft?.address === location.hash && draft.key === context.me.key_id && draft.dirty();
  const open = (draft = resumed && draft ? draft : { address: location.hash, key: context.me.key_id, ...await openEditor(context) });
  if (resumed) toast('Your unsaved changes are still here.');
  addEventListener('beforeunload', (event) => open.dirty() && event.preventDefault(), { signal: context.signal });
  return [heading(context.params.has('code') ? `Edit ${shortName({ code: context.params.get('code') ?? '', domain: context.params.get('domain') ?? '' })}` : 'New link'), ...open.content];
}

/** @param {Context} context */
async function openEditor({ params, signal }) {
  const code = params.get('code');
  /** @type {?Link} */
  let link = code ? await get(linkURL({ code, domain: params.get('domain') ?? '' }), signal) : null;
  const [editor, naming] = [settingsEditor(link ?? blank), link ? null : codeEditor((await get('/v1/domains', signal)).domains)];
  const [initial, create, conflict] = [editor.read(), creator(), h('div', { role: 'alert' })];
  // Only what was changed here is sent, so that saving keeps someone else's other changes.
  const changed = () => Object.fromEntries(Object.entries(editor.read()).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name])));

  /** @param {Link} known */
  const save = async (known) => {
    try {
      return Object.keys(changed()).length ? await change('PATCH', linkURL(known), changed(), ifMatch(known)) : known;
    } catch (error) {
      if (!(error instanceof Problem && error.status === 412)) throw error;
      const latest = (link = await get(linkURL(known)));
      const replaced = Object.keys(changed()).filter((name) => JSON.stringify(Object(known)[name]) !== JSON.stringify(latest[name]));
      fill(conflict, div('note', p('', h('b', {}, 'Someone changed this link meanwhile.'), ' Nothing of yours is saved yet. Save again to put your changes on top of theirs.',
        replaced.length > 0 && h('b', {}, ` That replaces what they did to: ${replaced.join(', ')}.`)),
        ...differences(known, latest).map((line) => p('small', line))));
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
  const cancel = h('a', { class: 'button', href: link ? pageOf(link) : '#/', onclick: () => (draft = null) }, 'Cancel');
  return {
    dirty: () => Object.keys(changed()).length > 0,
    content: [form('stack', submit, div('card stack tight', ...editor.basics, naming?.element), ...editor.sections, conflict, div('row', submitButton(link ? 'Save' : 'Create'), cancel))],
  };
}
