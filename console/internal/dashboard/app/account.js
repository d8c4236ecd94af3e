import { card, heading, p, table, toast } from './dom.js';
import { field, form, hint, input, submitButton } from './form.js';
import { renewSession } from './session.js';
import { newPassword } from './signin.js';

/** @import { Context } from './app.js' */

/** @param {Context} context */
export async function page({ me: { person } }) {
  if (!person) return [heading('Account'), p('soft', 'You are signed in with an API key, which has no account.')];
  const owners = person.memberships.map(({ owner, role }) => [owner, role]);
  return [
    heading(person.email),
    card('Your owners', table('Your owners', ['Owner', 'Role'], owners)),
    card('Password', person.issuer ? p('soft', `You sign on at ${person.issuer}.`) : passwordForm()),
  ];
}

function passwordForm() {
  const current = input('current_password', '', { type: 'password', required: true, autocomplete: 'current-password' });
  const next = newPassword('New password');
  const submit = async () => {
    await renewSession('password', { current_password: current.value, password: next.control.value });
    toast('Your password is changed.');
  };
  return form(
    'stack tight brief',
    submit,
    field('Current password', current),
    next.field,
    hint('This signs you out everywhere else.'),
    submitButton('Change password'),
  );
}
