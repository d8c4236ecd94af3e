import { Problem } from './api.js';
import { div, h, messageOf, p } from './dom.js';

/** @import { Attributes, Child } from './dom.js' */

let fieldCount = 0;

/**
 * A labelled control. Name the control after its API field, so that an error is shown beside it.
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint = '') {
  fieldCount++;
  const id = `field-${fieldCount}`;
  const caption = h('label', { for: id }, label);
  const check = control.type === 'checkbox';
  control.id = id;
  control.setAttribute('aria-describedby', `${id}-hint ${id}-error`);
  return div(
    check ? 'field check' : 'field',
    ...(check ? [control, caption] : [caption, control]),
    h('p', { class: 'soft small', id: `${id}-hint` }, hint),
    h('p', { class: 'error small', id: `${id}-error` }),
  );
}

/**
 * @param {string} name
 * @param {string | number | null} [value]
 * @param {Attributes} [attributes]
 */
export const input = (name, value, attributes = {}) =>
  h('input', { name, value: value ?? '', autocomplete: 'off', ...attributes });

/** @param {string} name @param {boolean} checked */
export const checkbox = (name, checked) => h('input', { type: 'checkbox', name, checked });

/**
 * @param {string} name
 * @param {string[][]} options Values with their labels.
 * @param {string} chosen
 * @param {Attributes} [attributes]
 */
export const select = (name, options, chosen, attributes = {}) =>
  h(
    'select',
    { name, ...attributes },
    ...options.map(([value, label]) => h('option', { value, selected: value === chosen }, label ?? value)),
  );

/** @param {string} text */
export const listOf = (text) =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

/**
 * A control for a time in the browser's zone. If it is not edited, read returns the time with its seconds.
 * @param {string} name
 * @param {?string} [time]
 */
export function timeInput(name, time) {
  const at = new Date(time ?? 0);
  const shown = time ? new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : '';
  const control = input(name, shown, { type: 'datetime-local' });
  const read = () => {
    if (control.value === shown) return time ?? null;
    return control.value ? new Date(control.value).toISOString() : null;
  };
  return { control, read };
}

/**
 * A form that keeps what was typed, and shows a refusal beside its field.
 * @param {string} classes
 * @param {() => Promise<unknown>} submit
 * @param {...Child} children
 */
export function form(classes, submit, ...children) {
  const general = h('p', { class: 'error', role: 'alert' });
  const element = h('form', { class: 'stack tight' }, div(classes, ...children), general);
  let busy = false;
  element.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (busy && !element.dataset.restarts) return;
    busy = true;
    for (const error of element.querySelectorAll('.error')) error.replaceChildren();
    for (const control of element.querySelectorAll('[aria-invalid]')) control.ariaInvalid = null;
    try {
      await submit();
    } catch (error) {
      const shown = showBeside(element, error);
      if (!shown) general.append(messageOf(error));
    }
    busy = false;
  });
  return element;
}

/**
 * Shows an error beside the control that it names, and reports whether there is one.
 * @param {HTMLFormElement} element
 * @param {unknown} error
 */
function showBeside(element, error) {
  const name = error instanceof Problem && error.field;
  if (!name) return false;
  // An error in a rule has the rule as its field. Its message names the condition: "rules[0]: country ...".
  const condition = /^rules\[\d+\]: (\w+)/.exec(error.message)?.[1];
  const controls = [...element.querySelectorAll('input, select')].map(
    (control) => /** @type {HTMLInputElement} */ (control),
  );
  const control =
    controls.find((other) => other.name === name || other.name === `${name}.${condition}`) ??
    controls.find((other) => other.name.startsWith(name));
  const place = control && document.getElementById(`${control.id}-error`);
  if (!control || !place) return false;
  place.replaceChildren(messageOf(error));
  control.ariaInvalid = 'true';
  control.closest('details')?.setAttribute('open', '');
  control.focus();
  return true;
}

/** @param {string} label */
export const submitButton = (label) => h('button', { class: 'primary' }, label);

/** @param {...Child} children */
export const hint = (...children) => p('soft small', ...children);
