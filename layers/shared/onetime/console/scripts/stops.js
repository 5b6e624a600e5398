// Reads the list of blocks, which holds four kinds of item.

/** @import { Session } from "./session.js" */
/** @import { SpentBudget, Stop, Surge } from "./types.js" */
/** @typedef {Awaited<ReturnType<typeof readStops>>} Stops */

/** @param {Session} session @param {AbortSignal} signal */
export async function readStops(session, signal) {
  /** @type {{ items: (Stop | SpentBudget | Surge)[] }} */
  const { items } = await session.list("/blocks", signal);
  return {
    blocks: items.flatMap((item) => (item.kind === "block" ? item : [])),
    allowances: items.flatMap((item) => (item.kind === "allowance" ? item : [])),
    budgets: items.filter((item) => item.kind === "budget"),
    surge: items.find((item) => item.kind === "surge"),
  };
}
