package onetime

import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.distinctUntilChanged
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.flow.retry
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock
import kotlinx.coroutines.withContext
import org.json.JSONObject
import java.util.UUID

private const val REFRESH_EARLY_SECONDS = 60
private const val LOOK_AGAIN_AFTER_MS = 1000L

/** A session as it is stored. */
internal class Kept(val stored: JSONObject) {
    val token: String = stored.getString("token")
    val refreshToken: String? = stored.text("refresh_token")

    /** The same across refreshes. It can end the session, but not use it. */
    val name: String? = refreshToken?.substringBefore(".")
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
    private val replacing = Mutex()
    private val changes = MutableStateFlow(0)

    val flow: Flow<Session?> = changes.map { kept()?.session }.retry { failure ->
        clock.pause(LOOK_AGAIN_AFTER_MS)
        failure is OnetimeException.StorageFailed
    }.distinctUntilChanged()

    /** Changes at each login and logout, which shows that an answer is late. */
    @Volatile var turn = 0
        private set

    suspend fun kept(): Kept? = shelf.read("session")?.let(::Kept)

    suspend fun logIn(request: JSONObject, about: List<String>): Session {
        val asked = turn
        return start(transport.call(Call("/v1/sessions", request.with(tokens.deviceTokens()), about, turn = asked)), asked)
    }

    suspend fun logOut(): Boolean {
        replace(null)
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

    suspend fun callAs(kept: Kept, call: Call): JSONObject = withToken(kept, call.about) { transport.call(call.copy(bearer = it)) }

    suspend fun changePassword(request: JSONObject): Session {
        val (asked, about) = turn to listOf("new_password", "owner")
        return withToken(sessionOf(null, about), about) { bearer ->
            // A refresh meanwhile would be refused, and that would look like the session's end.
            refreshing.withLock { start(transport.call(Call("/v1/me/password", request, about, bearer = bearer)), asked) }
        }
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

    private suspend fun <T> withToken(kept: Kept, about: List<String>, call: suspend (bearer: String) -> T): T {
        val fresh = fresh(kept, about)
        return try {
            call(fresh.token)
        } catch (_: OnetimeException.SessionEnded) {
            call(renewed(fresh, about).token)
        }
    }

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

    /** Takes a new session, unless there has been a login or a logout since it was asked for. */
    private suspend fun start(started: JSONObject, asked: Int): Session {
        val next = toKeep(started)
        val kept = replace(next, asked)
        logouts.sendSoon()
        val session = kept?.session?.takeIf { it.accountId == next.account } ?: throw transport.error(json("code" to "UNAUTHORIZED"))
        return session.copy(newAccount = started.optBoolean("new_account"))
    }

    /** Logs in or out, and returns what the device then holds. The other session is logged out. */
    private suspend fun replace(next: Kept?, asked: Int? = null): Kept? = withContext(NonCancellable) {
        replacing.withLock {
            val (now, isInTime) = kept() to (asked == null || asked == turn)
            val (kept, dropped) = if (isInTime) next to now else now to next
            dropped?.name?.takeIf { it != kept?.name }?.let { logouts.add(it) }
            if (isInTime) {
                turn++
                store(next, hasLeft = now != null || next == null)
            }
            kept
        }
    }

    /** Replaces or removes the stored session, if it is still the one that the caller expects. */
    private suspend fun swap(next: Kept?, isExpected: (Kept) -> Boolean) = withContext(NonCancellable) {
        replacing.withLock { if (kept()?.let(isExpected) == true) store(next, hasLeft = next == null) }
    }

    private suspend fun store(next: Kept?, hasLeft: Boolean) {
        shelf.update("session") { next?.stored }
        changes.update { it + 1 }
        if (hasLeft) tokens.awaitCode(null) // It has that person's address in it.
    }
}
