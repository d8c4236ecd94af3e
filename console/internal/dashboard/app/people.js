// An owner's members and invitations, and for admins the people of all owners.
import { change, get, url } from './api.js';
import { button, card, copyButton, div, fill, h, heading, loader, p, reload, showError, table, toast } from './dom.js';
import { field, form, hint, input, select, submitButton } from './form.js';
import { count } from './format.js';

/** @import { Context } from './app.js' */
/** @import { Child } from './dom.js' */
/** @import { InvitedMember, Me, Member, MemberList, PasswordReset, Person, PersonList } from '../openapi.js' */

const roles = [['viewer'], ['editor'], ['manager']];
const lastManagerWarning = 'They are the last manager: afterwards only keys can manage this owner.';

/** @param {Context} context */
export async function page({ me, params, signal, state }) {
  if (!['write', 'admin'].includes(me.scope)) return [heading('People'), p('soft', 'Only a manager sees this page.')];
  const owner = params.get('owner') || me.owner;
  const members = `/v1/owners/${encodeURIComponent(owner)}/members`;
  const links = secretLinks(state);
  const memberList = searchableList('Search members', members, signal, (/** @type {MemberList} */ list) =>
    table(
      'Members',
      ['Email', 'Role', 'Status', ''],
      list.members.map((member) => memberRow(member, `${members}/${member.id}`, me)),
      'Nobody is here.',
    ),
  );
  await memberList.load();
  /** @param {InvitedMember} invited */
  const showInvitation = (invited) => {
    links.add(`Give this link to ${invited.email}. It works once, for 7 days.`, invited.invite_url);
    return memberList.load();
  };
  return [
    heading(`People of ${owner}`),
    card('Invite someone', inviteForm(members, showInvitation)),
    links.box,
    card('Members', ...memberList.parts),
    me.scope === 'admin' && (await everyoneCard(signal, links.add)),
  ];
}

/**
 * The server shows each of these links only once, so they stay until they are dismissed.
 * @param {Context['state']} state
 */
function secretLinks(state) {
  /** @type {Map<string, string>} Notes by link. */
  const links = state.links ?? new Map();
  state.links = links;
  const box = h('div', { class: 'stack tight', role: 'status' });
  const draw = () => {
    box.hidden = links.size === 0;
    fill(box, ...[...links].map(([link, note]) => linkRow(link, note)));
  };
  /** @param {string} link @param {string} note */
  const linkRow = (link, note) => {
    const dismiss = () => {
      links.delete(link);
      draw();
    };
    return div('made row', div('grow', p('', note), h('code', {}, link)), copyButton(link), button('Dismiss', dismiss));
  };
  /** @param {string} note @param {string} link */
  const add = (note, link) => {
    links.set(link, note);
    draw();
    box.scrollIntoView({ block: 'nearest' });
  };
  draw();
  return { box, add };
}

/**
 * @param {string} label
 * @param {string} address
 * @param {AbortSignal} signal
 * @param {(list: any) => Child} render
 */
function searchableList(label, address, signal, render) {
  const limit = 100;
  const search = input('q', '', { type: 'search', 'aria-label': label, placeholder: label });
  const box = div('stack tight');
  const load = loader(box, signal, async () => {
    const list = await get(url(address, { q: search.value, limit }), signal);
    return [render(list), list.total > limit && hint(`The first ${limit} of ${count(list.total)}. Search for others.`)];
  });
  search.oninput = load;
  return { parts: [search, box], load };
}

/** @param {string} members @param {(invited: InvitedMember) => Promise<void>} done */
function inviteForm(members, done) {
  const email = input('email', '', { inputmode: 'email', required: true });
  const role = select('role', roles, 'editor');
  const submit = async () => {
    const invited = await change('POST', members, { email: email.value, role: role.value });
    email.value = '';
    await done(invited);
  };
  return form(
    'stack tight',
    submit,
    div('row ends', div('grow', field('Email', email)), field('Role', role), submitButton('Make invitation link')),
    hint('A viewer reads. An editor also changes links. A manager also looks after keys, people and webhooks.'),
  );
}

/** @param {Member} member @param {string} address @param {Me} me */
function memberRow(member, address, me) {
  const isMe = Boolean(member.person_id) && member.person_id === me.person?.id;
  const verb = member.person_id ? 'Remove' : 'Withdraw';
  const remove = async () => {
    const question = [
      `${verb} ${member.email}?`,
      member.person_id && 'Their access, their sessions and the keys that they made end at once.',
      member.person_id && 'Webhooks that they or those keys changed last are paused until someone resumes them.',
      member.last_manager && lastManagerWarning,
      member.from_group && 'Take them out of the group at your sign-on provider too, or they can join again.',
    ];
    if (!confirm(question.filter(Boolean).join(' '))) return;
    await change('DELETE', address);
    reload();
  };
  return [
    member.email + (isMe ? ' (you)' : ''),
    member.from_group ? member.role : rolePicker(member, address, isMe),
    statusOf(member),
    button(verb, remove, { class: 'danger', 'aria-label': `${verb} ${member.email}` }),
  ];
}

/** @param {Member} member @param {string} address @param {boolean} isMe */
function rolePicker(member, address, isMe) {
  const picker = select('role', roles, member.role, { 'aria-label': `Role of ${member.email}` });
  const save = async () => {
    if (member.last_manager && !confirm(`Change the role of ${member.email}? ${lastManagerWarning}`)) {
      picker.value = member.role;
      return;
    }
    await change('PATCH', address, { role: picker.value });
    toast('Saved.');
    dispatchEvent(new Event(isMe ? 'signed-in' : 'redraw'));
  };
  picker.onchange = () =>
    save().catch((error) => {
      picker.value = member.role;
      showError(error);
    });
  return picker;
}

/** @param {Member} member */
function statusOf(member) {
  if (member.from_group) return 'Joined through a group';
  if (member.status === 'expired') return h('span', { class: 'badge' }, 'Invitation expired');
  return `${member.status === 'active' ? 'Joined, invited' : 'Invited'} by ${member.invited_by}`;
}

/** @param {AbortSignal} signal @param {(note: string, link: string) => void} showLink */
async function everyoneCard(signal, showLink) {
  const everyone = searchableList('Search all people', '/v1/people', signal, (/** @type {PersonList} */ list) =>
    table(
      'People of all owners',
      ['Email', 'Owners', ''],
      list.people.map((person) => personRow(person, showLink)),
      'Nobody is here.',
    ),
  );
  await everyone.load();
  return card('People of all owners', ...everyone.parts);
}

/** @param {Person} person @param {(note: string, link: string) => void} showLink */
function personRow(person, showLink) {
  const reset = async () => {
    if (!confirm(`Reset the password of ${person.email}? It stops working at once, and their sessions end.`)) return;
    /** @type {PasswordReset} */
    const made = await change('POST', `/v1/people/${person.id}/reset`);
    showLink(`Give this link to ${person.email}. It works once, for 24 hours.`, made.reset_url);
  };
  const erase = async () => {
    if (!confirm(`Erase ${person.email} from every owner and region? Their links stay. This cannot be undone.`)) return;
    await change('POST', `/v1/people/${person.id}/erase`);
    toast('The erasure has begun. Operations shows its progress.');
    reload();
  };
  return [
    person.email,
    person.memberships.map(({ owner, role }) => `${owner} (${role})`).join(', ') || 'None',
    div(
      'row',
      !person.issuer && button('Reset password', reset, { 'aria-label': `Reset the password of ${person.email}` }),
      button('Erase', erase, { class: 'danger', 'aria-label': `Erase ${person.email}` }),
    ),
  ];
}
