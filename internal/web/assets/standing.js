// The words, colours and icons for how a stack or a resource stands. Colour is never the only sign.

/** @import {Resource, Summary} from './types.js' */

/** @typedef {{label: string, tone: string, icon: string}} Look */

/**
 * The most urgent come first. `rare` ones get no filter until a stack has them.
 * @type {(Look & {id: string, urgent?: boolean, rare?: boolean})[]}
 */
export const standings = [
  { id: 'failed', label: 'Failed', tone: 'red', icon: 'cross', urgent: true },
  { id: 'denied', label: 'Denied', tone: 'orange', icon: 'shield', urgent: true },
  { id: 'invalid', label: 'Invalid', tone: 'orange', icon: 'alert', urgent: true, rare: true },
  { id: 'blocked', label: 'Blocked', tone: 'orange', icon: 'barrier', urgent: true, rare: true },
  { id: 'awaiting-approval', label: 'Needs approval', tone: 'violet', icon: 'hourglass', urgent: true },
  { id: 'drifted', label: 'Drifted', tone: 'yellow', icon: 'wave', urgent: true },
  { id: 'out-of-sync', label: 'Out of sync', tone: 'yellow', icon: 'unequal', urgent: true, rare: true },
  { id: 'applying', label: 'Applying', tone: 'blue', icon: 'spinner' },
  { id: 'suspended', label: 'Suspended', tone: 'grey', icon: 'pause' },
  { id: 'unknown', label: 'Unknown', tone: 'grey', icon: 'dot', rare: true },
  { id: 'in-sync', label: 'In sync', tone: 'green', icon: 'check' },
];

const byID = Object.fromEntries(standings.map((standing) => [standing.id, standing]));

/** @param {Summary} stack */
export function standingOf({ condition, drifted, suspension }) {
  if (condition === 'in-sync' && suspension) return byID.suspended;
  if (drifted && (condition === 'out-of-sync' || condition === 'in-sync')) return byID.drifted;
  return byID[condition] ?? byID.unknown;
}

/** The most urgent come first. @type {Record<string, Look>} */
const resourceLooks = {
  failed: byID.failed,
  drifted: byID.drifted,
  creating: { ...byID.applying, label: 'Creating' },
  updating: { ...byID.applying, label: 'Updating' },
  deleting: { ...byID.applying, label: 'Deleting' },
  delete: { label: 'To delete', tone: 'red', icon: 'minus' },
  replace: { label: 'To replace', tone: 'violet', icon: 'swap' },
  planned: { label: 'To create', tone: 'blue', icon: 'plus' },
  update: { label: 'To update', tone: 'blue', icon: 'pencil' },
  retain: { label: 'To let go', tone: 'grey', icon: 'minus' },
  ready: { ...byID['in-sync'], label: 'Ready' },
  external: { label: 'External', tone: 'grey', icon: 'dot' },
};
const byUrgency = Object.values(resourceLooks);

/** @param {Resource} resource */
export function lookOf({ state, action = '', drifted }) {
  if (state !== 'ready' && state !== 'planned') return resourceLooks[state] ?? byID.unknown;
  return drifted ? resourceLooks.drifted : (resourceLooks[action] ?? resourceLooks[state]);
}

/** @param {Look} look */
export const isCalm = (look) => look === resourceLooks.ready || look === resourceLooks.external;

/** @param {Resource[]} resources at least one */
export function worstLook(resources) {
  return resources.map(lookOf).reduce((worst, look) => (byUrgency.indexOf(look) < byUrgency.indexOf(worst) ? look : worst));
}
