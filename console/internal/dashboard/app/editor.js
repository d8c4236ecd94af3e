// The page that creates or edits a link. It sends only what was changed, and keeps that as a draft until then.
import { Problem, change, creator, get, ifMatch, linkURL, url } from './api.js';
import { changesSince, clashes, conflictWarning, mergeTags } from './conflict.js';
import { defaultDomainOf } from './defaultdomain.js';
import { div, fill, h, heading, p, reveal, toast } from './dom.js';
import { dropDraft, findDraft, keepDraft } from './drafts.js';
import { form, submitButton } from './form.js';
import { pageOf, plural, shortName } from './format.js';
import { bodyOf, linkForm, same, valuesOf } from './linkform.js';

/** @import { Domain, Link } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @import { Choice, Meanwhile } from './conflict.js' */
/** @import { Values } from './linkform.js' */

/** @param {Context} context */
export async function page({ me, params, signal }) {
  const code = params.get('code');
  const named = code ? { code, domain: params.get('domain') ?? '' } : null;
  // A draft opens even if its link has been deleted since.
  const found = named && (findDraft(me.owner, named)?.link ?? (await get(linkURL(named), signal)));
  const draft = findDraft(me.owner, found);
  /** @type {?Link} */
  const link = draft?.link ?? found;
  /** @type {Domain[]} */
  const domains = link ? [] : (await get('/v1/domains', signal)).domains;
  // An admin can make the link for another owner. A draft remembers whom.
  const forOwner = link ? '' : (params.get('owner') ?? draft?.forOwner ?? '');
  const usualDomain = domains.length > 1 ? await defaultDomainOf(me, forOwner, signal) : undefined;
  const initial = valuesOf(link, domains, usualDomain);
  const claim = !link && params.has('alias') ? { alias: params.get('alias'), domain: params.get('domain') } : null;
  const fields = linkForm(
    { ...initial, ...draft?.edits, ...claim },
    { link, domains, passwordLost: draft?.hadPassword },
  );

  /** @returns {Values} */
  const edits = () => {
    const entries = Object.entries(fields.read());
    return Object.fromEntries(entries.filter(([name, value]) => !same(value, initial[name])));
  };
  const remember = () => {
    if (claim) history.replaceState(history.state, '', '#/edit'); // From here on, the draft holds the code.
    const kept = edits();
    const hadPassword = Boolean(kept.password) || fields.lacksPassword();
    if (kept.password) delete kept.password;
    if (hadPassword || Object.keys(kept).length)
      keepDraft({ owner: me.owner, forOwner, link, edits: kept, hadPassword });
    else dropDraft(me.owner, link);
  };
  const discard = () => dropDraft(me.owner, link);

  const warning = h('div');
  const save = link ? updater(link, warning) : inserter(initial, forOwner);
  const submit = async () => {
    if (fields.lacksPassword()) throw new Problem(422, 'Type the password again, or leave it out.', 'password');
    const saved = await save(edits());
    if (!saved) return;
    discard();
    const warnings = saved.warnings?.length;
    toast(warnings ? `Saved, with ${plural(warnings, 'warning')}.` : 'Saved.');
    if (!signal.aborted) location.hash = pageOf(saved);
  };
  const cancel = h('a', { class: 'button', href: link ? pageOf(link) : '#/', onclick: discard }, 'Cancel');
  const actions = div('row', submitButton(link ? 'Save' : 'Create'), cancel);
  const element = form('stack', submit, ...fields.cards, warning, actions);
  element.addEventListener('input', remember);
  return [
    heading(link ? `Edit ${shortName(link)}` : `New link${forOwner && ` for ${forOwner}`}`),
    draft && p('note small', 'Your unsaved changes are still here. Cancel discards them.'),
    element,
  ];
}

/**
 * Returns the function that saves a new link.
 * @param {Values} initial
 * @param {string} owner Empty for the reader's own.
 * @returns {(edits: Values) => Promise<Link>}
 */
function inserter(initial, owner) {
  const create = creator();
  return ({ alias, code_style: style, ...settings }) => {
    const body = bodyOf({ domain: initial.domain, ...settings });
    if (alias) body.alias = alias;
    else if (style === 'reuse') body.reuse = true;
    else if (style) body.code_style = style;
    return create(url('/v1/shorten', { owner }), body);
  };
}

/**
 * Returns the function that saves edits of a link. If someone else has changed the link, that function shows a warning
 * and gives null. Only the warning's own button replaces their work: submitting the form again does not.
 * @param {Link} opened
 * @param {HTMLElement} box The warning's place, inside the form.
 * @returns {(edits: Values) => Promise<?Link>}
 */
function updater(opened, box) {
  /** @type {Meanwhile} */
  let meanwhile = { opened, latest: opened, events: [] };
  /** @type {?Choice} */
  let choice = null;
  /** @param {Choice} made */
  const choose = (made) => {
    choice = made;
    box.closest('form')?.requestSubmit();
    choice = null;
  };
  /** @param {Values} edits */
  const warn = (edits) => {
    const warning = conflictWarning(meanwhile.events, clashes(edits, meanwhile), choose);
    fill(box, warning);
    reveal(warning);
    return null;
  };
  return async (edits) => {
    const clashing = clashes(edits, meanwhile);
    if (clashing.some((name) => !choice?.fields.includes(name))) return warn(edits);
    const kept = Object.fromEntries(
      Object.entries(edits).filter(([name]) => choice?.replace || !clashing.includes(name)),
    );
    const { latest } = meanwhile;
    if (!Object.keys(kept).length) return latest;
    if (kept.tags) kept.tags = mergeTags(kept.tags, meanwhile);
    try {
      return await change('PATCH', linkURL(latest), bodyOf(kept, latest), ifMatch(latest));
    } catch (error) {
      if (!(error instanceof Problem && error.status === 412)) throw error;
      meanwhile = await changesSince(opened);
      return warn(edits);
    }
  };
}
