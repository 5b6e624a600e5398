package onetime

import org.json.JSONObject
import java.util.Locale

/** Why a call failed. Each kind leads to one kind of screen, and [message] is a sentence to show there. */
public sealed class OnetimeException(
    /** The API's whole problem document. Its `detail` is for developers. */
    public val problem: JSONObject,
    override val message: String,
) : Exception(message) {
    public val code: String get() = problem.getString("code")
    public val reason: String? get() = problem.text("reason")

    /** Seconds until the next try can work, where the stack has named them. */
    public val retryAfter: Int? get() = problem.wait

    /** After a refused send: the channels to offer instead. */
    public val otherChannels: List<Channel> get() = channelsIn(problem)

    /** After a refused send: the earlier one, if its code still works. Let the person enter that. */
    public var earlier: Sent? = null
        internal set

    /** Stay on the input. With no attempt left, offer a new code. */
    public class WrongCode(problem: JSONObject, message: String) : OnetimeException(problem, message) {
        public val attemptsLeft: Int? get() = problem.number("attempts_left")
    }

    /** The code has expired, has been used, or has had all of its guesses. */
    public class CodeEnded(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** A limit is reached. Count down [retryAfter]. */
    public class MustWait(problem: JSONObject, message: String) : OnetimeException(problem, message)

    public class NotSent(problem: JSONObject, message: String) : OnetimeException(problem, message)

    public class InvalidRecipient(problem: JSONObject, message: String) : OnetimeException(problem, message)

    public class WrongCredentials(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** Ask for the authenticator's code or a backup code, and repeat the call with `code`. */
    public class SecondFactorRequired(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** Ask for a new password, or for a better one. */
    public class NewPasswordRequired(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** Show the login screen. */
    public class SessionEnded(problem: JSONObject, message: String) : OnetimeException(problem, message)

    public class NotRedeemed(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** The person has closed the captcha or the passkey's dialog. */
    public class Cancelled(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** No verdict came. Making the same call again is safe, and gets a success that was missed. */
    public class Unreachable(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** The [Storage] could not be read, as while the device is locked. */
    public class StorageFailed(problem: JSONObject, message: String) : OnetimeException(problem, message)

    /** Show [message], or go by [code]. */
    public class Other(problem: JSONObject, message: String) : OnetimeException(problem, message)
}

internal fun exceptionFor(problem: JSONObject, locale: Locale, about: List<String> = emptyList()): OnetimeException =
    ofItsKind(problem, sentenceFor(problem, locale, about))

private fun ofItsKind(problem: JSONObject, sentence: String): OnetimeException = when (problem.getString("code")) {
    "WRONG_CODE", "SUPERSEDED" -> OnetimeException.WrongCode(problem, sentence)
    "EXPIRED", "ALREADY_USED", "ATTEMPTS_EXCEEDED" -> OnetimeException.CodeEnded(problem, sentence)
    "SEND_LIMIT_EXCEEDED", "RATE_LIMITED" -> OnetimeException.MustWait(problem, sentence)
    "DELIVERY_FAILED", "DESTINATION_NOT_ALLOWED" -> OnetimeException.NotSent(problem, sentence)
    "INVALID_RECIPIENT" -> OnetimeException.InvalidRecipient(problem, sentence)
    "INVALID_CREDENTIALS" -> OnetimeException.WrongCredentials(problem, sentence)
    "CODE_REQUIRED" -> OnetimeException.SecondFactorRequired(problem, sentence)
    "PASSWORD_REQUIRED", "WEAK_PASSWORD" -> OnetimeException.NewPasswordRequired(problem, sentence)
    "UNAUTHORIZED" -> OnetimeException.SessionEnded(problem, sentence)
    "CODE_INVALID", "ALREADY_REDEEMED" -> OnetimeException.NotRedeemed(problem, sentence)
    "CAPTCHA_CANCELLED", "PASSKEY_CANCELLED" -> OnetimeException.Cancelled(problem, sentence)
    "STORAGE_FAILED" -> OnetimeException.StorageFailed(problem, sentence)
    in UNDECIDED -> OnetimeException.Unreachable(problem, sentence)
    else -> OnetimeException.Other(problem, sentence)
}

private val JSONObject.wait: Int? get() = number("retry_after") ?: number("resend_in")

/** Turns a refusal into a sentence that is true, and names a next step that can work. */
internal fun sentenceFor(problem: JSONObject, locale: Locale, about: List<String>): String {
    val words = if (locale.language == "ko") WORDS_KO else WORDS_EN
    val code = problem.getString("code")
    val wait = problem.wait ?: 0
    val cases = listOfNotNull(
        (if (wait > 0) "must_wait" else "last_try").takeIf { problem.number("attempts_left") == 0 },
        "held".takeIf { problem.optBoolean("held") },
        problem.text("reason"),
    ) + about + listOfNotNull("no_wait".takeIf { problem.wait == 0 })
    val chosen = listOfNotNull(
        (cases.map { "$code $it" } + code + "fault").first { it in words },
        "backup_code".takeIf { problem.text("reason") == "backup_code_works" },
        "other_channel".takeIf { problem.texts("other_channels").isNotEmpty() },
        // Without the earlier send's id, a code that still works could not be entered anywhere.
        "earlier_code".takeIf { problem.optBoolean("code_is_live") && "resend" in about },
    )
    return chosen.joinToString(" ", transform = words::getValue)
        .replace("{wait}", duration(wait, words))
        .replace("{left}", problem.optString("attempts_left"))
        .replace("{min}", problem.optString("min_length"))
}

/** Rounded up, so that whoever waits this long is not refused again. */
private fun duration(seconds: Int, words: Map<String, String>): String {
    val (unit, size) = when {
        seconds >= 2 * 86400 -> "day" to 86400
        seconds >= 2 * 3600 -> "hour" to 3600
        seconds >= 60 -> "minute" to 60
        else -> "second" to 1
    }
    val count = (seconds + size - 1) / size
    return words.getValue(if (count == 1) unit else "${unit}s").replace("{n}", count.toString())
}
