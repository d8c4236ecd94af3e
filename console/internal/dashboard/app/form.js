import { Problem } from './api.js';
import { clearError, clearToast, div, h, p, reveal } from './dom.js';
import { messageOf } from './wording.js';

/** @import { Attributes, Child } from './dom.js' */

let fieldCount = 0;

/**
 * A labelled control. Name the control after its API field, so that an error is shown beside it.
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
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
  const control = input(name, shown, { type: 'datetime-local', max: '9999-12-31T23:59' });
  const read = () => {
    if (control.value === shown) return time ?? null;
    return control.value ? new Date(control.value).toISOString() : null;
  };
  return { control, read };
}

/**
 * A form that keeps what was typed, and shows a refusal in view: beside its field, or else below the form.
 * @param {string} classes
 * @param {() => Promise<unknown>} submit
 * @param {...Child} children
 */
export function form(classes, submit, ...children) {
  const general = h('p', { class: 'error', role: 'alert', tabindex: -1 });
  const element = h('form', { class: 'stack tight' }, div(classes, ...children), general);
  let busy = false;
  element.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (busy && !element.dataset.restarts) return;
    busy = true;
    clearError();
    clearToast();
    for (const error of element.querySelectorAll('.error')) error.replaceChildren();
    for (const control of element.querySelectorAll('[aria-invalid]')) control.ariaInvalid = null;
    try {
      await submit();
    } catch (error) {
      showInForm(element, general, error);
    }
    busy = false;
  });
  return element;
}

/**
 * @param {HTMLFormElement} element
 * @param {HTMLElement} general The place for an error that names no control.
 * @param {unknown} error
 */
function showInForm(element, general, error) {
  const controls = /** @type {HTMLInputElement[]} */ ([...element.querySelectorAll('input, select, textarea')]);
  const labels = controls.map((control) => [control.name, control.labels?.[0]?.textContent ?? control.ariaLabel]);
  const message = messageOf(error, Object.fromEntries(labels));
  const control = controlAtFault(controls, error);
  const beside = control && document.getElementById(`${control.id}-error`);
  if (!control || !beside) {
    general.replaceChildren(message);
    reveal(general);
    return;
  }
  beside.replaceChildren(message);
  control.ariaInvalid = 'true';
  control.closest('details')?.setAttribute('open', '');
  reveal(control);
}

/** @param {HTMLInputElement[]} controls @param {unknown} error */
function controlAtFault(controls, error) {
  const name = error instanceof Problem && error.field;
  if (!name) return undefined;
  // An error in a rule has the rule as its field. Its message names the condition: "rules[0]: country ...".
  const condition = /^rules\[\d+\]: (?:a |the )?(\w+)/.exec(error.message)?.[1];
  return (
    controls.find((control) => control.name === name || control.name === `${name}.${condition}`) ??
    controls.find((control) => control.name.startsWith(`${name}.`) || control.name.startsWith(`${name}[`))
  );
}

/** @param {string} label */
export const submitButton = (label) => h('button', { class: 'primary' }, label);

/** @param {...Child} children */
export const hint = (...children) => p('soft small', ...children);
