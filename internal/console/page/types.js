// The shapes of what the console sends, for the type check. The browser never loads this file.

/**
 * @typedef {object} Server An entry of a root.
 * @property {string} namespace
 * @property {string} tool_type
 * @property {string} type
 * @property {string} state
 * @property {number} tools
 * @property {string} [last_error] It stays after a recovery.
 * @property {string} [warning]
 * @property {string} [device]
 * @property {boolean} [screen]
 * @property {boolean} [input]
 * @property {boolean} [jobs]
 * @property {string} [pool]
 * @property {string} [fault] Why it, or its device, does not work although its state is ready.
 * @property {string} [takeover_refusal]
 */

/**
 * @typedef {object} Pool
 * @property {string} name
 * @property {string} kind
 * @property {number} [free]
 * @property {number} [held]
 * @property {number} [starting]
 * @property {number} [waiting]
 * @property {number} [max]
 * @property {string} [fault]
 */

/**
 * @typedef {object} Lease
 * @property {string} name
 * @property {string} pool
 * @property {string} state
 * @property {string} since
 * @property {string} [caller]
 * @property {string} [computer]
 * @property {string} [server]
 * @property {string} [pod]
 * @property {number} [position]
 * @property {string} [why]
 */

/**
 * @typedef {object} Overview
 * @property {string} version
 * @property {string} [file_error]
 * @property {boolean} [full_audit]
 * @property {boolean} [has_callers]
 * @property {string} [profile]
 * @property {{name?: string, watch_all?: boolean, take_over?: boolean}} [you]
 * @property {{name: string, roots?: {name: string, servers?: Server[]}[]}[]} [agents]
 * @property {Pool[]} [pools]
 * @property {Lease[]} [leases]
 * @property {string} [leases_error]
 */

/**
 * @typedef {object} Command
 * @property {string} source The page adds this.
 * @property {string} id
 * @property {string} state
 * @property {string} started
 * @property {string} agent
 * @property {string} root
 * @property {string} tool
 * @property {string} [name]
 * @property {string} [waiting_for]
 * @property {number} [duration_ms]
 * @property {string} [caller]
 * @property {string} [subject]
 * @property {string} [pod]
 * @property {string} [door]
 * @property {string} [lease]
 * @property {string} [computer]
 * @property {string} [server]
 * @property {string} [device]
 * @property {string} [status]
 * @property {string} [reason]
 * @property {string} [rule]
 * @property {string} [approver]
 * @property {boolean} [takeover]
 * @property {boolean} [contents]
 * @property {number} [images]
 * @property {boolean} [stale] The page sets this when the router goes away.
 */

/**
 * @typedef {object} Approval
 * @property {string} source The page adds this.
 * @property {string} id
 * @property {string} caller
 * @property {string} agent
 * @property {string} root
 * @property {string} server
 * @property {string} tool
 * @property {string} arguments_text
 * @property {string} rule
 * @property {string[]} approvers
 * @property {boolean} may_answer
 * @property {string} since
 * @property {string} expires
 * @property {string} [subject]
 * @property {string} [pod]
 * @property {string} [lease]
 * @property {string} [message]
 * @property {string} [watch_lease]
 * @property {string} [watch_computer]
 */

/**
 * @typedef {object} Source A router.
 * @property {string} id
 * @property {string} state
 * @property {string} [profile]
 * @property {string} [pod]
 * @property {string} [error]
 * @property {Overview} [overview] The last one, also while the router is away.
 * @property {Approval[]} [approvals]
 * @property {number} [leftOut] How many more approvals wait than were sent.
 */

/** @typedef {{name: string, type?: string, ready: boolean, cause?: string}} ClusterServer */
/** @typedef {{name: string, ready: boolean, cause?: string, servers?: ClusterServer[]}} ClusterProfile */
/** @typedef {{namespace: string, profiles?: ClusterProfile[]}} Cluster */

/**
 * @typedef {object} Place Which computer an address names.
 * @property {string} agent
 * @property {string} root
 * @property {string} [profile]
 * @property {string} [source]
 * @property {string} [lease]
 * @property {string} [computer]
 */

/**
 * @typedef {object} Input One thing that a person did on a screen.
 * @property {"move"|"down"|"up"|"wheel"|"keydown"|"keyup"|"text"|"allup"} type
 * @property {number} [x]
 * @property {number} [y]
 * @property {number} [dx]
 * @property {number} [dy]
 * @property {string} [button]
 * @property {string} [key]
 * @property {string} [code]
 * @property {string} [text]
 */

/**
 * @typedef {object} Tool A row of list_tools.
 * @property {string} tool_name
 * @property {string} tool_type
 * @property {string} namespace
 * @property {string} [description]
 * @property {import("./schema.js").Schema} [input_schema]
 */

/** @typedef {{status: string, error?: string, result?: unknown}} Result */

/**
 * @typedef {object} View What an address shows.
 * @property {string} title
 * @property {() => import("./dom.js").Child} draw
 * @property {() => void} [close] Ends all that the view began.
 */

export {};
