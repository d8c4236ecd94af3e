// What to offer whoever is signed in. The server decides what they may do.

/** @import { Me } from '../openapi.js' */

/** @param {Me} me */
export const managedOwners = (me) =>
  (me.person?.memberships ?? []).filter(({ role }) => role === 'manager').map(({ owner }) => owner);

/** @param {Me} me */
export const canHandOver = (me) => me.scope === 'admin' || (me.scope === 'write' && managedOwners(me).length > 1);

/** @param {Me} me */
export const canManage = (me) => me.scope === 'write' || me.scope === 'admin';
