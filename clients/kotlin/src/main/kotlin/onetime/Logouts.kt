package onetime

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.launch

private const val TRY_AGAIN_AFTER_MS = 30_000L

/** Tells the stack of each logout, also of one that was made offline or just before a restart. */
internal class Logouts(private val transport: Transport, private val shelf: Shelf, clock: Clock, scope: CoroutineScope) {
    private val due = Channel<Unit>(Channel.CONFLATED)
    private val failed = Channel<Unit>(Channel.CONFLATED)

    @Volatile private var isWaiting = false

    init {
        transport.onAnswer = { if (isWaiting) sendSoon() }
        scope.launch { for (nudge in due) send() }
        scope.launch {
            for (failure in failed) {
                clock.pause(TRY_AGAIN_AFTER_MS)
                sendSoon()
            }
        }
        sendSoon()
    }

    /** Only the session's name is kept, so the next person at the device finds nothing of value. */
    suspend fun add(name: String) {
        shelf.updateList("logouts") { it + json("refresh_token" to name) }
    }

    fun sendSoon() {
        due.trySend(Unit)
    }

    /** Returns whether the stack now knows of every logout. */
    suspend fun send(): Boolean {
        isWaiting = false
        var isDone = false
        try {
            for (logout in shelf.list("logouts")) {
                transport.call(Call("/v1/sessions/revoke", logout, key = "logout")) // It does no harm twice.
                shelf.updateList("logouts") { all -> all.filter { it.toString() != logout.toString() } }
            }
            isDone = true
        } catch (_: Exception) {
            currentCoroutineContext().ensureActive()
        } finally {
            // Also after a cancel, since the screen that logs out is usually closed by it.
            if (!isDone) {
                isWaiting = true
                failed.trySend(Unit)
            }
        }
        return isDone
    }
}
