package onetime

import org.json.JSONObject
import java.text.Normalizer

private val MAILBOX = Regex("""[^\s<(:"]+@[^\s>)?"]+""")
private val NUMBER = Regex("""(?:^|[\s<:(+])([0-9][0-9\s().\p{Pd}/]{6,})(?:$|[>;?])""")

/**
 * Gives the usual spellings of an address one name. Only the stack can read a phone number in full,
 * but its last digits are the same with or without the country's code.
 */
private fun nameOf(typed: String): String {
    val text = Normalizer.normalize(typed, Normalizer.Form.NFKC).replace(Regex("""\p{Cf}"""), "").replace(Regex("[‘’ʼ]"), "'")
    val number = NUMBER.find(text)?.groupValues?.get(1)?.filter(Char::isDigit)?.takeLast(7)
    return digestOf((MAILBOX.find(text)?.value ?: number ?: text).trim().lowercase())
}

/** The two kinds of token that stay after logging out. With them, a stranger cannot hold their owner up. */
internal class DeviceTokens(private val shelf: Shelf, private val clock: Clock) {
    suspend fun recipientToken(to: String): String? {
        val name = nameOf(to)
        return shelf.list("recipients").find { it.text("id") == name }?.text("token")
    }

    suspend fun keepRecipientToken(to: String, token: String) {
        shelf.updateEntry("recipients", nameOf(to)) { json("token" to token) }
    }

    /** Only the stack knows whose login has been typed, so it gets them all and uses the one that fits. */
    suspend fun deviceTokens() = "device_tokens" to listed(shelf.list("devices").map { it.getString("token") })

    /** Null forgets the account's. */
    suspend fun keepDeviceToken(account: String, token: String?) {
        shelf.updateEntry("devices", account) { token?.let { json("token" to it) } }
    }

    /** Notes the code that this device is waiting for, or that it waits for none. */
    suspend fun awaitCode(sent: JSONObject?, purpose: String? = null) {
        shelf.update("awaited") { sent?.with("purpose" to purpose, "until" to clock.now() + sent.getInt("expires_in") * 1000L) }
    }

    suspend fun awaitedCode(to: String, purpose: String): Sent? = shelf.read("awaited")
        ?.takeIf { clock.now() < it.getLong("until") && it.text("purpose") == purpose && nameOf(it.getString("to")) == nameOf(to) }
        ?.let(::Sent)
}
