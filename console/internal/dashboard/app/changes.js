import { count, when } from './format.js';

/** @import { Settings } from './types.js' */

/** @type {Settings} */
export const blank = {
  long_url: '', title: '', tags: [], starts_at: null, expires_at: null, fallback_url: null, utm: {}, has_password: false,
  max_clicks: null, confirm: false, forward_query: true, redirect_status: 302, cache_ttl_seconds: 0, rules: [],
};

/** @param {Settings} s @returns {Record<keyof Settings, [string, string]>} Each setting's name and value in words. */
function words(s) {
  return {
    long_url: ['Destination', s.long_url], title: ['Title', s.title], tags: ['Tags', s.tags.join(', ')],
    starts_at: ['Start', s.starts_at ? when(s.starts_at) : ''], expires_at: ['Expiry', s.expires_at ? when(s.expires_at) : ''],
    fallback_url: ['Fallback', s.fallback_url ?? ''], utm: ['UTM', Object.entries(s.utm).map((pair) => pair.join(' ')).join(', ')],
    has_password: ['Password', s.has_password ? 'set' : ''], max_clicks: ['Click limit', s.max_clicks ? count(s.max_clicks) : ''],
    confirm: ['Button first', s.confirm ? 'on' : ''], forward_query: ['Query forwarding', s.forward_query ? 'on' : 'off'],
    redirect_status: ['Status', String(s.redirect_status)], cache_ttl_seconds: ['Caching', s.cache_ttl_seconds ? `${s.cache_ttl_seconds} s` : ''],
    rules: ['Rules', s.rules.map((rule) => `${rule.name} (${rule.long_url ?? rule.split?.map((v) => `${v.name} ${v.weight}`).join(' / ')})`).join(', ')],
  };
}

/** A line for each setting that differs. @param {Settings} before @param {Settings} after */
export function differences(before, after) {
  const [was, is] = [words(before), words(after)];
  return /** @type {(keyof Settings)[]} */ (Object.keys(is)).filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key])).map((key) => {
    const [name, now, then] = [...is[key], was[key][1]];
    if (!now) return `${name} removed`;
    if (now === then) return `${name} changed`;
    return then ? `${name}: ${then} → ${now}` : `${name}: ${now}`;
  });
}
