package onetime

import org.json.JSONObject
import java.util.UUID

private const val MOST_GRANTS = 20

/** Each of these is either no secret or too long to guess. */
private val NAMING_FIELDS =
    listOf("campaign", "channel", "country", "email", "login", "phone", "proof", "purpose", "to", "token", "verification_id")

/**
 * Gives a request the same Idempotency-Key until it has succeeded, also after a restart. So whoever
 * taps again gets the success that they missed.
 *
 * A password or a code could be guessed from a stored digest, and the key is such a digest. So only
 * a random seed is stored, under a name made from the request's other fields.
 */
internal class Keys(private val shelf: Shelf, private val clock: Clock) {
    suspend fun use(request: Call, body: JSONObject, send: suspend (key: String) -> Outcome): Outcome {
        val name = digestOf(request.path, request.account, *NAMING_FIELDS.map(body::opt).toTypedArray())
        val entry = begin(name, request.keyLifeMs)
        var key = digestOf(entry.getString("seed"), request.path, request.account, body)
        var outcome = send(key)
        // A redemption that the app has had is finished, so asking for it again is a new request.
        for (grant in entry.texts("grants")) {
            if (outcome.grant != grant) continue
            key = digestOf(key)
            outcome = send(key)
        }
        shelf.updateEntry("unfinished", name) { if (it?.text("seed") == entry.text("seed")) it?.after(outcome) else it }
        return outcome
    }

    /** `open` counts the taps that may have succeeded unseen. One is counted before it leaves. */
    private suspend fun begin(name: String, lifeMs: Long) = shelf.updateEntry("unfinished", name) { kept ->
        val live = kept?.takeIf { clock.now() - it.getLong("at") <= lifeMs } ?: json("seed" to UUID.randomUUID().toString())
        live.with("at" to clock.now(), "open" to live.optInt("open") + 1)
    }!!

    private fun JSONObject.after(outcome: Outcome): JSONObject? {
        if (outcome.isRefusal && outcome.inDoubt) return with("at" to clock.now())
        // One success ends the requests that share a seed, such as the guesses at one code. Redemptions
        // are the exception: only the secret tells them apart, and each can succeed.
        val grants = texts("grants") + listOfNotNull(outcome.grant)
        val isNeeded = (outcome.isRefusal || outcome.grant != null) && getInt("open") > 1 && grants.size <= MOST_GRANTS
        return if (isNeeded) with("open" to getInt("open") - 1, "grants" to listed(grants)) else null
    }

    private val Outcome.grant get() = if (isRefusal) null else body.text("redemption_id")
}
