// The parts of the API's answers that the pages use. No browser loads this file.

/**
 * @typedef {object} Me
 * @property {string} owner
 * @property {'read' | 'write' | 'admin'} scope
 * @property {string} key_id
 * @property {string[]} regions
 * @property {string} [notice]
 *
 * @typedef {object} Context What a page is given.
 * @property {Me} me
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal Ends when the page is left.
 *
 * @typedef {{short_url: string, code: string, domain: string}} Code
 * @typedef {{name?: string, long_url: string, weight?: number}} Variant
 *
 * @typedef {object} Rule
 * @property {string} [name]
 * @property {string[]} [country]
 * @property {string[]} [device]
 * @property {string[]} [os]
 * @property {string[]} [language]
 * @property {Record<string, string>} [query]
 * @property {string} [from]
 * @property {string} [to]
 * @property {string[]} [days]
 * @property {string} [hours]
 * @property {string} [tz]
 * @property {string} [long_url]
 * @property {Variant[]} [split]
 *
 * @typedef {object} Settings
 * @property {string} long_url
 * @property {string} title
 * @property {string[]} tags
 * @property {?string} starts_at
 * @property {?string} expires_at
 * @property {?string} fallback_url
 * @property {Record<string, string>} utm
 * @property {boolean} has_password
 * @property {?number} max_clicks
 * @property {boolean} confirm
 * @property {boolean} forward_query
 * @property {number} redirect_status
 * @property {number} cache_ttl_seconds
 * @property {Rule[]} rules
 *
 * @typedef {Code & Settings & {version: number, owner: string, deleted: boolean, erased: boolean, expired: boolean,
 *   blocked: boolean, block_reason?: string, uses?: number}} Link
 * @typedef {Link & {clicks: number, trend: number[]}} ListedLink
 * @typedef {{version: number, change: string, restored_version?: number, at: string, by: {owner: string, key: string}, link: Link}} Change
 *
 * @typedef {{start: string, clicks: number, bot_clicks: number, unique_visitors: ?number}} Point
 * @typedef {{value: string, clicks: number, low: number, high: number}} Share
 *
 * @typedef {object} Stats
 * @property {string} from
 * @property {string} to
 * @property {string} interval
 * @property {number} clicks
 * @property {number} bot_clicks
 * @property {?number} unique_visitors
 * @property {number} imported_clicks
 * @property {boolean} sampled
 * @property {Point[]} series
 * @property {Record<string, Share[]>} breakdowns
 * @property {Record<string, string>} as_of
 * @property {(Code & {clicks: number})[]} [top_links]
 *
 * @typedef {{host: string, default: boolean, home_region: string, owners: string[], root_url: string,
 *   not_found_url: string, code_style: string}} Domain
 */
export {};
