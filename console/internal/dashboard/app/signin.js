// The pages for someone who need not be signed in: signing in, accepting an invitation, and setting a password.
import { Problem, change } from './api.js';
import { button, div, h, heading, messageOf, p } from './dom.js';
import { field, form, hint, input, submitButton } from './form.js';
import { offered, renewSession, signInWithKey, signOn } from './session.js';

/** @import { Me } from '../openapi.js' */
/** @import { Child } from './dom.js' */

/**
 * @param {string} path
 * @param {string} token
 * @param {?Me} me
 */
export function door(path, token, me) {
  if (path === '/join') return joinCard(token, me);
  if (path === '/reset') return resetCard(token);
  return signInCard();
}

/** @param {string} title @param {...Child} children */
const doorCard = (title, ...children) => div('card stack narrow', heading(title), ...children);

/**
 * A field for choosing a password.
 * @param {string} label
 */
export function newPassword(label) {
  const control = input('password', '', { type: 'password', required: true, autocomplete: 'new-password' });
  return { control, field: field(label, control, 'At least 10 characters. Only an admin can reset it.') };
}

function signInCard() {
  const withPassword = offered.passwords && offered.people;
  const isOnlyWay = !withPassword && !offered.sign_on;
  return doorCard(
    'Sign in to Waypost',
    offered.sign_on && button('Continue with single sign-on', () => signOn(), { class: 'primary', 'data-first': true }),
    withPassword && passwordForm(),
    !isOnlyWay && h('hr'),
    keyForm(isOnlyWay),
    isOnlyWay &&
      hint(
        'The server prints an admin key on its first start. If it is lost, ',
        h('code', {}, 'waypost keys recover'),
        ' makes a new one.',
      ),
  );
}

function passwordForm() {
  const email = input('email', '', {
    inputmode: 'email',
    required: true,
    autocomplete: 'username',
    'data-first': true,
  });
  const password = input('password', '', { type: 'password', required: true, autocomplete: 'current-password' });
  return form(
    'stack',
    () => renewSession('sign-in', { email: email.value, password: password.value }),
    field('Email', email),
    field('Password', password, 'If you have forgotten it, ask an admin to reset it.'),
    submitButton('Sign in'),
  );
}

/** @param {boolean} isOnlyWay */
function keyForm(isOnlyWay) {
  const key = input('key', '', { type: 'password', required: true, autocomplete: 'current-password' });
  const submit = async () => {
    const token = key.value.trim();
    if (/[^ -~]/.test(token)) throw new Problem(400, 'This is not an API key: copy it again.', 'key');
    await signInWithKey(token).catch((error) => {
      error.field = 'key';
      throw error;
    });
  };
  const send = isOnlyWay ? submitButton('Sign in') : h('button', {}, 'Sign in with a key');
  return form('stack', submit, field('API key', key), send);
}

/** @param {string} token @param {?Me} me */
async function joinCard(token, me) {
  /** @type {{owner: string, role: string, email: string}} */
  let invitation;
  try {
    invitation = await change('POST', '/session/invitation', { token });
  } catch (error) {
    return doorCard('This invitation does not work', p('', messageOf(error)), h('a', { href: '#/' }, 'Go to Waypost'));
  }
  const person = me?.person;
  const joinAsMe = () => renewSession('join', { token }, '#/');
  return doorCard(
    `Join ${invitation.owner}`,
    p('', `${invitation.email} is invited as ${invitation.role}.`),
    person && button(`Join as ${person.email}`, joinAsMe, { class: 'primary' }),
    !person && offered.sign_on && button('Join with single sign-on', () => signOn(token), { class: 'primary' }),
    !person && offered.passwords && joinForm(token, invitation.email),
    person && hint('If that is not you, sign out first.'),
  );
}

/** @param {string} token @param {string} email */
function joinForm(token, email) {
  const password = newPassword('Choose a password');
  password.control.dataset.first = '';
  return form(
    'stack',
    () => renewSession('join', { token, password: password.control.value }, '#/'),
    // Password managers save the two together.
    field('Email', input('email', email, { readonly: true, autocomplete: 'username' })),
    password.field,
    hint('If you have an account here with this address, give its password to keep one account for all your owners.'),
    submitButton('Join'),
  );
}

/** @param {string} token */
function resetCard(token) {
  const password = newPassword('New password');
  password.control.dataset.first = '';
  const submit = () => renewSession('reset', { token, password: password.control.value }, '#/');
  return doorCard('Set a new password', form('stack', submit, password.field, submitButton('Set password')));
}
