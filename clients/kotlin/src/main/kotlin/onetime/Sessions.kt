package onetime

import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.distinctUntilChanged
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock
import kotlinx.coroutines.withContext
import org.json.JSONObject
import java.util.UUID

private const val REFRESH_EARLY_SECONDS = 60

/** A session as it is stored. */
internal class Kept(val stored: JSONObject) {
    val token: String = stored.getString("token")
    val refreshToken: String? = stored.text("refresh_token")
    val session = Session(claimsOf(token).getString("sub"), stored.optBoolean("must_change_password"))
    val account: String get() = session.accountId
}

/** Keeps the session, refreshes it, and makes calls as its owner. */
internal class Sessions(
    private val transport: Transport,
    private val shelf: Shelf,
    private val tokens: DeviceTokens,
    private val logouts: Logouts,
    private val clock: Clock,
) {
    private val refreshing = Mutex()
    private val changes = MutableStateFlow(0)

    val flow: Flow<Session?> = changes.map { kept()?.session }.distinctUntilChanged()

    suspend fun kept(): Kept? = shelf.read("session")?.let(::Kept)

    suspend fun start(started: JSONObject): Session {
        val next = toKeep(started)
        replace(next)
        logouts.sendSoon()
        return next.session
    }

    suspend fun end(): Boolean {
        withContext(NonCancellable) {
            replace(null)
            tokens.awaitCode(null)
        }
        return logouts.send()
    }

    /** A temporary password's token would be refused, and that would look like the session's end. */
    suspend fun full(about: List<String> = emptyList()): Kept = sessionOf(null, about).also {
        if (it.session.mustChangePassword) throw transport.error(json("code" to "PASSWORD_REQUIRED"), listOf("new_password"))
    }

    suspend fun fresh(kept: Kept, about: List<String> = emptyList()): Kept =
        if (kept.refreshToken != null && clock.now() >= kept.stored.getLong("refresh_at")) renewed(kept, about) else kept

    suspend fun call(call: Call): JSONObject {
        val kept = full(call.about)
        return callAs(kept, call).also { sessionOf(kept.account, call.about) } // A late answer must not reach the next person.
    }

    suspend fun callAs(kept: Kept, call: Call): JSONObject {
        val fresh = fresh(kept, call.about)
        return try {
            transport.call(call.copy(bearer = fresh.token))
        } catch (_: OnetimeException.SessionEnded) {
            transport.call(call.copy(bearer = renewed(fresh, call.about).token))
        }
    }

    suspend fun changePassword(request: JSONObject): Session {
        val about = listOf("new_password", "owner")
        val next = toKeep(callAs(sessionOf(null, about), Call("/v1/me/password", request, about)))
        if (swap(next) { it.account == next.account }) return next.session
        // The person has logged out meanwhile, and that stands.
        logouts.add(next)
        logouts.sendSoon()
        throw transport.error(json("code" to "UNAUTHORIZED"), about)
    }

    /** Ending the other sessions has ended the device tokens too, and a refresh brings a new one. */
    suspend fun refreshEarly() {
        shelf.update("session") { it?.with("refresh_at" to 0) }
        try {
            fresh(full())
        } catch (_: OnetimeException) {
            // The next call tries again.
        }
    }

    /** Forgets the session if it is this account's, whose sessions the stack has ended. */
    suspend fun lose(account: String?) = swap(null) { it.account == account }

    private suspend fun sessionOf(account: String?, about: List<String>): Kept =
        kept()?.takeIf { account == null || it.account == account } ?: throw transport.error(json("code" to "UNAUTHORIZED"), about)

    /** Only a refusal ends the session. After an outage, the next call tries again. */
    private suspend fun renewed(stale: Kept, about: List<String>): Kept = refreshing.withLock {
        if (kept()?.token == stale.token) {
            val started = try {
                val key = stale.stored.getString("refresh_key")
                stale.refreshToken?.let { transport.call(Call("/v1/sessions/refresh", json("refresh_token" to it), key = key)) }
            } catch (_: OnetimeException.SessionEnded) {
                null
            }
            swap(started?.let { toKeep(it) }) { it.token == stale.token } // The person may have logged out meanwhile.
        }
        sessionOf(stale.account, about)
    }

    private suspend fun toKeep(started: JSONObject): Kept {
        val life = started.getInt("expires_in")
        val refreshAt = clock.now() + maxOf(life - REFRESH_EARLY_SECONDS, life / 2) * 1000L
        // The key is stored with its token, so that a repeat after a restart is a retry. Under a new
        // key it would look like theft, and end the session.
        val kept = Kept(started.with("refresh_at" to refreshAt, "refresh_key" to UUID.randomUUID().toString()))
        started.text("device_token")?.let { tokens.keepDeviceToken(kept.account, it) }
        return kept
    }

    /** Logs in or out. Whichever session the device held before is logged out. */
    private suspend fun replace(next: Kept?) = withContext(NonCancellable) {
        kept()?.takeIf { it.refreshToken != next?.refreshToken }?.let { logouts.add(it) }
        shelf.update("session") { next?.stored }
        changes.update { it + 1 }
    }

    private suspend fun swap(next: Kept?, isMeant: (Kept) -> Boolean): Boolean = withContext(NonCancellable) {
        val now = shelf.update("session") { if (it != null && isMeant(Kept(it))) next?.stored else it }
        changes.update { it + 1 }
        now === next?.stored
    }
}
