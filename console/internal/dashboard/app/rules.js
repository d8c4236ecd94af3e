import { button, div, fill, h } from './dom.js';
import { field, input, listOf, timeInput } from './form.js';
import { zone } from './format.js';

/** @import { Rule, Variant } from './types.js' */

/** @type {['country' | 'device' | 'os' | 'language' | 'days', string, string][]} */
const lists = [
  ['country', 'Countries', 'DE, AT'], ['device', 'Devices', 'mobile, tablet, desktop'], ['os', 'Systems', 'iOS, Android, Windows'],
  ['language', 'Languages', 'de, pt-BR'], ['days', 'Days', 'sat, sun'],
];

/** @param {Variant} variant @param {string} prefix @param {() => void} remove */
function variantEditor(variant, prefix, remove) {
  const [name, target] = [input(`${prefix}.name`, variant.name, { size: 8 }), input(`${prefix}.long_url`, variant.long_url, { required: true, inputmode: 'url' })];
  const weight = input(`${prefix}.weight`, variant.weight ?? 1, { type: 'number', min: 0, max: 1_000_000 });
  return {
    element: div('row ends', div('grow', field('Goes to', target)), field('Variant', name), field('Weight', weight), button('Remove', remove, { 'aria-label': 'Remove this variant' })),
    read: () => ({ name: name.value, long_url: target.value, weight: Number(weight.value) }),
  };
}

/**
 * @param {Rule} rule @param {number} index @param {import('./dom.js').Child[]} actions
 * @param {(change: (rule: Rule) => void) => void} alter Changes the rule as it is now typed, and draws it again.
 */
function ruleEditor(rule, index, actions, alter) {
  const prefix = `rules[${index}]`;
  const [name, target] = [input(`${prefix}.name`, rule.name), input(`${prefix}.long_url`, rule.long_url, { required: true, inputmode: 'url' })];
  const conditions = lists.map(([key, label, example]) => ({ key, label, example, control: input(`${prefix}.${key}`, rule[key]?.join(', ')) }));
  const [query, hours, tz] = [input(`${prefix}.query`, String(new URLSearchParams(rule.query))), input(`${prefix}.hours`, rule.hours), input(`${prefix}.tz`, rule.tz || (rule.days?.length || rule.hours ? 'UTC' : zone))];
  const [from, to] = [timeInput(`${prefix}.from`, rule.from), timeInput(`${prefix}.to`, rule.to)];
  const variants = (rule.split ?? []).map((variant, i) => variantEditor(variant, `${prefix}.split[${i}]`, () => alter((typed) => {
    typed.split?.splice(i, 1);
    if (typed.split?.length === 1) Object.assign(typed, { long_url: typed.split[0].long_url, split: undefined });
  })));
  const addVariant = () => alter((typed) => {
    typed.split = [...typed.split ?? [{ long_url: typed.long_url ?? '' }], { long_url: '' }];
    delete typed.long_url;
  });
  const [who, days] = [conditions.slice(0, -1), conditions[conditions.length - 1]];
  const rare = Boolean(query.value || rule.days?.length || rule.hours || rule.from || rule.to);
  return {
    element: h('fieldset', { class: 'stack tight' }, h('legend', {}, `Rule ${index + 1}`),
      div('grid', ...who.map(({ label, control, example }) => field(label, control, example))),
      h('details', { open: rare }, h('summary', {}, 'Name, query and time'), div('grid', field('Name', name, 'Shown in the stats.'), field('Query', query, 'ref=mail'),
        field('From', from.control), field('Until', to.control), field(days.label, days.control, days.example), field('Hours', hours, '09:00-17:00'), field('Time zone', tz))),
      ...(variants.length ? variants.map((variant) => variant.element) : [field('Goes to', target)]),
      div('row', button(variants.length ? 'Add a variant' : 'Split A/B', addVariant), ...actions)),
    /** @returns {Rule} */
    read: () => ({
      name: name.value, ...Object.fromEntries(conditions.map(({ key, control }) => [key, listOf(control.value)])),
      query: Object.fromEntries(new URLSearchParams(query.value)), from: from.read() ?? undefined, to: to.read() ?? undefined,
      hours: hours.value, tz: hours.value || days.control.value ? tz.value : '',
      ...(variants.length ? { split: variants.map((variant) => variant.read()) } : { long_url: target.value }),
    }),
  };
}

/** @param {Rule[]} initial */
export function rulesEditor(initial) {
  const list = div('stack tight');
  /** @type {ReturnType<typeof ruleEditor>[]} */
  let editors = [];
  const read = () => editors.map((editor) => editor.read());
  /** @param {number} focused @param {(rules: Rule[]) => unknown} change */
  const alter = (focused, change) => {
    const rules = read();
    change(rules);
    draw(rules);
    (editors[focused]?.element.querySelector('input') ?? add).focus();
  };
  /** @param {Rule[]} rules */
  const draw = (rules) => {
    editors = rules.map((rule, i) => ruleEditor(rule, i, [
      i > 0 && button('Move up', () => alter(i - 1, (all) => all.splice(i - 1, 2, all[i], all[i - 1]))),
      button('Remove rule', () => alter(i, (all) => all.splice(i, 1)), { class: 'danger' }),
    ], (change) => alter(i, (all) => change(all[i]))));
    fill(list, ...editors.map((editor) => editor.element));
  };
  const add = button('Add a rule', () => alter(editors.length, (all) => all.push({})));
  draw(initial);
  return { element: div('stack tight', list, div('', add)), read };
}
