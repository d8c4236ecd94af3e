// The admins' page of owners.
import { Problem, change, get, url } from './api.js';
import { button, card, div, h, heading, loader, p, table, toast } from './dom.js';
import { field, form, hint, input, submitButton } from './form.js';
import { count, when } from './format.js';
import { ask } from './modal.js';

/** @import { Owner, OwnerList } from '../openapi.js' */
/** @import { Context } from './app.js' */

const pageSize = 50;
/** The owner of a new system's admin key. */
const firstOwner = 'admin';

/** @param {Owner} owner */
const routeOf = (owner) => `/v1/owners/${encodeURIComponent(owner.name)}`;

/** @param {Owner} owner @param {AbortSignal} signal @param {(message: string) => unknown} changed */
function suspend(owner, signal, changed) {
  const reason = input('reason', '', { autofocus: true });
  const submit = async () => {
    await change('POST', `${routeOf(owner)}/suspend`, { reason: reason.value });
    changed(`Suspended ${owner.name}.`);
  };
  ask(
    { title: `Suspend ${owner.name}?`, action: 'Suspend', signal, submit },
    p('', 'Its links stop working and it can change nothing, until it is reinstated.'),
    field('Reason', reason, 'The owner sees it.'),
  );
}

/** @param {Owner} owner @param {AbortSignal} signal @param {(message: string) => unknown} changed */
function erase(owner, signal, changed) {
  const typed = input('typed', '', { autofocus: true, autocapitalize: 'none', spellcheck: 'false' });
  const submit = async () => {
    if (typed.value.trim() !== owner.name) throw new Problem(422, 'That is not the name of this owner.', 'typed');
    await change('POST', `${routeOf(owner)}/erase`);
    changed(`Erasing ${owner.name}. Operations shows how far that has come.`);
  };
  ask(
    { title: `Erase ${owner.name}?`, action: 'Erase for good', signal, submit },
    p('', 'The content and history of all its links go, in every region, and its keys stop. This cannot be undone.'),
    field(`Type ${owner.name} to confirm`, typed),
  );
}

/** @param {Context} context @param {Owner} owner @param {(message: string) => unknown} changed */
function ownerRow({ me, signal }, owner, changed) {
  const { name } = owner;
  /** @param {string} label @param {string} path */
  const link = (label, path) => h('a', { href: url(path, { owner: name }), 'aria-label': `${label}: ${name}` }, label);
  /** @param {string} label @param {() => unknown} act */
  const action = (label, act) =>
    button(label, act, { class: label !== 'Reinstate' && 'danger', 'aria-label': `${label} ${name}` });
  const reinstate = async () => {
    await change('DELETE', `${routeOf(owner)}/suspend`);
    changed(`Reinstated ${name}.`);
  };
  const state = owner.erased ? 'erased' : owner.suspended && 'suspended';
  const canStop = !owner.erased && name !== me.owner && name !== firstOwner;
  return [
    div('', h('b', {}, name), ' ', state && h('span', { class: 'badge' }, state)),
    when(owner.created_at),
    owner.default_domain,
    !owner.erased && div('row', link('Links', '#/'), link('New link', '#/edit'), link('People', '#/people')),
    canStop &&
      div(
        'row',
        owner.suspended ? action('Reinstate', reinstate) : action('Suspend', () => suspend(owner, signal, changed)),
        action('Erase', () => erase(owner, signal, changed)),
      ),
  ];
}

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  if (me.scope !== 'admin') return [heading('Owners'), p('soft', 'Only an admin sees the owners.')];
  const search = input('q', params.get('q'), {
    type: 'search',
    placeholder: 'Search',
    'aria-label': 'Search owners',
    maxlength: 256,
  });
  let offset = Math.max(0, Math.trunc(Number(params.get('offset'))) || 0);
  const results = h('div', { class: 'card stack tight', tabindex: -1 });
  const load = loader(results, signal, async () => {
    const from = offset;
    /** @type {OwnerList} */
    const { owners, total } = await get(url('/v1/owners', { q: search.value, offset: from, limit: pageSize }), signal);
    const rows = owners.map((owner) => ownerRow(context, owner, changed));
    const end = from + owners.length;
    return [
      table('Owners', ['Name', 'Added', 'Default domain', 'Open', ''], rows, 'No owner matches.'),
      div(
        'row',
        rows.length > 0 && p('soft small grow', `${count(from + 1)} to ${count(end)} of ${count(total)}`),
        from > 0 && button('Previous', () => show(Math.max(0, from - pageSize))),
        end < total && button('Next', () => show(end)),
      ),
    ];
  });
  /** @param {number} from */
  const show = async (from) => {
    offset = from;
    history.replaceState(history.state, '', url('#/owners', { q: search.value, offset: offset || '' }));
    await load();
    if (document.activeElement === document.body) results.focus();
  };
  /** @param {string} message */
  const changed = (message) => {
    toast(message);
    return show(offset);
  };
  let searchTimer = 0;
  search.addEventListener('input', () => {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(() => signal.aborted || show(0), 200);
  });
  const name = input('name', '', { required: true, autocapitalize: 'none' });
  const add = async () => {
    /** @type {Owner} */
    const added = await change('POST', '/v1/owners', { name: name.value.trim() });
    name.value = '';
    search.value = added.name;
    toast(`Added ${added.name}.`);
    await show(0);
  };
  await load();
  return [
    heading('Owners'),
    card(
      'Add an owner',
      form('row ends', add, field('Name of a new owner', name), submitButton('Add owner')),
      hint('A person, a team or a client. Then invite its people, or make it a key under Settings.'),
    ),
    search,
    results,
  ];
}
