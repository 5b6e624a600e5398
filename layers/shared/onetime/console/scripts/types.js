// The parts of the API's answers that the console reads. docs/openapi.json has them in full.

/**
 * @typedef {{ name: string, scopes: string[], stack: string }} OwnKey
 * @typedef {"good" | "neutral" | "warning" | "bad"} Tone
 * @typedef {"lookup" | "traffic" | "blocks" | "campaigns"} ViewName
 * @typedef {{ element: HTMLElement, refresh: () => void }} View
 */

/**
 * @typedef {object} Conclusion
 * @property {Tone} tone
 * @property {string} text
 * @property {string} next_step
 * @property {string | null} about
 * @property {string | null} at
 * @property {"blocks" | "campaigns" | null} see
 *
 * @typedef {{ at: string, tone: Tone, text: string, facts: Record<string, string> }} Happening
 *
 * @typedef {object} Account
 * @property {string} account_id
 * @property {"ACTIVE" | "SUSPENDED" | "PENDING_EMAIL_VERIFICATION"} status
 * @property {string | null} username
 * @property {string} brand
 * @property {string | null} email
 * @property {string | null} pending_email
 * @property {string} [earlier_email]
 * @property {string} [earlier_phone]
 * @property {string | null} phone
 * @property {boolean} has_password
 * @property {boolean} has_authenticator
 * @property {{id: string}[]} passkeys
 *
 * @typedef {object} Findings
 * @property {string} correlation_id
 * @property {Account | null} account
 * @property {Account[]} accounts
 * @property {boolean} more_accounts
 * @property {{ to: string, more_links: boolean }[]} recipients
 * @property {{ campaign: string, uses: number, bound: boolean, more_redemptions: boolean } | null} redeem_code
 * @property {{ as_of: string, conclusions: Conclusion[], timeline: Happening[] }} story
 */

/**
 * @typedef {object} DayCounts
 * @property {string} day
 * @property {string} channel
 * @property {string | null} country
 * @property {number} sent
 * @property {number} confirmed
 * @property {number | null} undelivered
 * @property {Record<string, number>} refused
 */

/**
 * A block, or an allowance that is empty.
 * @typedef {object} Stop
 * @property {string} id
 * @property {"block" | "allowance"} kind
 * @property {string} target
 * @property {"public" | "backend" | null} lane
 * @property {string | null} country
 * @property {Record<string, "all" | "part" | "perhaps_part">} covers
 * @property {string} since
 * @property {string | null} until
 */

/**
 * @typedef {object} SpentBudget
 * @property {"budget"} kind
 * @property {"sms" | "email"} channel "sms" is every channel to a phone.
 * @property {"hour" | "day"} period
 * @property {string | null} country Null for the whole stack's.
 * @property {string} since
 * @property {string} until
 *
 * @typedef {{ kind: "surge", factor: number, since: string, until: string }} Surge
 */

/**
 * @typedef {object} Campaign
 * @property {string} id
 * @property {unknown} benefit
 * @property {string | null} starts_at
 * @property {string} expires_at
 * @property {boolean} paused
 * @property {"scheduled" | "running" | "paused" | "ended"} state
 * @property {number} size
 * @property {number} issued
 * @property {number} held
 * @property {number} redeemed
 * @property {number} released
 */

export {};
