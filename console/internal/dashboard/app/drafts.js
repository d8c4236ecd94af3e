// Keeps the editors' unsaved changes for as long as the tab lives: through other pages, reloads and sign-ins.
import { h, p } from './dom.js';
import { pageOf, shortName } from './format.js';

/** @import { Link } from '../openapi.js' */
/** @import { Values } from './linkform.js' */

/**
 * @typedef {object} Draft
 * @property {string} owner Who typed it. Nobody else is shown it.
 * @property {string} [forOwner] The other owner for whom an admin is making it.
 * @property {?Link} link The link as it was opened, or null for a new one.
 * @property {Values} edits
 * @property {boolean} hadPassword Whether a password was typed. The password itself is never kept.
 */

const storageKey = 'drafts';
const maxDrafts = 20;

/** @type {Draft[]} */
let drafts = JSON.parse(sessionStorage.getItem(storageKey) ?? '[]');

/** @param {Draft[]} kept */
function store(kept) {
  drafts = kept.slice(-maxDrafts);
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(drafts));
  } catch {
    // The storage is full. The drafts stay in memory, and a reload asks first.
    sessionStorage.removeItem(storageKey);
  }
}

/** @param {?{code: string, domain: string}} link */
const editorOf = (link) => (link ? pageOf(link, 'edit') : '#/edit');

/** @param {string} owner */
const draftsOf = (owner) => drafts.filter((draft) => draft.owner === owner);

/** @param {string} owner @param {?{code: string, domain: string}} link */
export const findDraft = (owner, link) => draftsOf(owner).find((draft) => editorOf(draft.link) === editorOf(link));

/** @param {string} owner @param {?Link} link */
export function dropDraft(owner, link) {
  const dropped = findDraft(owner, link);
  store(drafts.filter((draft) => draft !== dropped));
}

/** @param {Draft} draft */
export function keepDraft(draft) {
  const earlier = findDraft(draft.owner, draft.link);
  store([...drafts.filter((other) => other !== earlier), draft]);
}

export const hasDrafts = () => drafts.length > 0;

export const dropAllDrafts = () => store([]);

/**
 * A reminder that leads back to each of the owner's drafts.
 * @param {string} owner
 */
export function draftsNote(owner) {
  const links = draftsOf(owner).map(({ link }) =>
    h('a', { href: editorOf(link) }, link ? shortName(link) : 'a new link'),
  );
  if (!links.length) return null;
  return p('note small', 'Not saved yet: ', ...links.flatMap((link, i) => [i > 0 && ', ', link]));
}

addEventListener('beforeunload', (event) => {
  if (drafts.length) event.preventDefault();
});
