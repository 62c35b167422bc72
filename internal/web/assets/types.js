// The documents of the API, as internal/api declares them. Nothing loads this file: it is for the type checker.

/**
 * @typedef {{name: string, role: 'viewer' | 'operator', via: string}} Identity
 * @typedef {{origin: string, revision: string, problems?: string[]}} Source
 * @typedef {{daemon_running: boolean, sources: Source[], stacks: Summary[]}} Overview
 * @typedef {{by: string, reason: string, since: string, until?: string}} Suspension
 * @typedef {{id: string, author?: string, subject?: string}} Commit
 * @typedef {{name: string, old: unknown, new: unknown, shown_old?: unknown, shown_new?: unknown, cost?: string, drift: boolean, clipped?: boolean}} Field
 * @typedef {{from: string, to: string, via?: string}} Edge
 * @typedef {{at?: string, level: string, text: string}} Line
 */

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} condition
 * @property {string} since
 * @property {string} revision
 * @property {string} applied_revision
 * @property {string} [headline]
 * @property {{resources: number, pending: number, problems: number, violations: number}} counts
 * @property {boolean} drifted
 * @property {string} [last_drift]
 * @property {string} [plan_id]
 * @property {boolean} [approved]
 * @property {Suspension} [suspension]
 */

/**
 * @typedef {object} Details
 * @property {string} origin
 * @property {string} manifest
 * @property {string} cloud
 * @property {string} mode
 * @property {string[]} depends_on
 * @property {Commit} [commit]
 * @property {string} [hold]
 * @property {string[]} problems
 * @property {string[]} violations
 * @property {string[]} notices
 * @property {Change[]} plan
 * @property {Change[]} refused_plan
 * @property {Finding[]} findings
 * @property {Resource[]} resources
 * @property {Edge[]} edges
 * @property {Record<string, unknown>} outputs
 *
 * @typedef {Summary & Details} Stack
 */

/**
 * @typedef {object} Change
 * @property {string} action
 * @property {string} address
 * @property {string} type
 * @property {boolean} drift
 * @property {boolean} destructive
 * @property {string} [reason]
 * @property {Field[]} fields
 */

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {string} severity
 * @property {string} resource
 * @property {string} file
 * @property {number} line
 * @property {string} message
 * @property {boolean} [live]
 * @property {boolean} [mandatory]
 */

/**
 * @typedef {object} Resource
 * @property {string} address
 * @property {string} type
 * @property {string} [id]
 * @property {string} state
 * @property {string} [action]
 * @property {boolean} [drifted]
 * @property {Record<string, string>} [facts]
 */

/**
 * @typedef {object} Run
 * @property {string} resource
 * @property {string} kind
 * @property {string} status
 * @property {string} [note]
 * @property {string} started
 * @property {Line[]} lines
 * @property {number} [omitted]
 */

/**
 * @typedef {object} HistoryEvent
 * @property {number} id
 * @property {string} at
 * @property {string} stack
 * @property {string} kind
 * @property {string} [actor]
 * @property {Commit} [commit]
 * @property {string} message
 * @property {string[]} [problems]
 * @property {Change[]} [changes]
 * @property {number} [omitted]
 *
 * @typedef {{events: HistoryEvent[], more: boolean}} History
 */

export {};
