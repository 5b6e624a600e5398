package onetime

import org.json.JSONObject
import java.io.Serializable

public enum class Channel { SMS, VOICE, WHATSAPP, ALIMTALK, EMAIL }

/** A channel that a later stack has and this client lacks is left out. */
internal fun channelsIn(answer: JSONObject): List<Channel> =
    answer.texts("other_channels").mapNotNull { name -> Channel.entries.find { it.name.lowercase() == name } }

/** Shows [Challenge.pageUrl] in a WebView, and returns the token, or null if the person gave up. */
public fun interface Captcha {
    public suspend fun solve(challenge: Challenge): String?
}

public data class Challenge(val action: String, val siteKey: String, val pageUrl: String)

/** Hands WebAuthn's JSON options to Credential Manager, and returns its JSON, or null after a cancel. */
public fun interface PasskeyPrompt {
    public suspend fun ask(optionsJson: String): String?
}

/** Durations are in seconds. It fits into a `SavedStateHandle`, so the code screen can outlast its process. */
public data class Sent(
    val verificationId: String,
    val statusToken: String,
    val to: String,
    val reference: String,
    val codeLength: Int,
    val expiresIn: Int,
    val resendIn: Int,
    val sendsLeft: Int,
    val attemptsLeft: Int,
    /** `accepted`, or `unconfirmed` if the provider's answer was lost. */
    val delivery: String,
    val otherChannels: List<Channel>,
    val otherChannelIn: Int?,
) : Serializable {
    internal constructor(answer: JSONObject) : this(
        answer.getString("verification_id"),
        answer.getString("status_token"),
        answer.getString("to"),
        answer.getString("reference"),
        answer.getInt("code_length"),
        answer.getInt("expires_in"),
        answer.getInt("resend_in"),
        answer.getInt("sends_left"),
        answer.getInt("attempts_left"),
        answer.getString("delivery"),
        channelsIn(answer),
        answer.number("other_channel_in"),
    )

    /** Finds the code in a message from the SMS Retriever. Null if it is in doubt, since a wrong guess costs a try. */
    public fun codeIn(sms: String): String? {
        // An app's hash can hold digits too, and so can the line about a payment, which comes first.
        val digits = "([0-9]{$codeLength})(?![A-Za-z0-9+/])"
        Regex("""(?m)^@\S+ #$digits""").find(sms)?.let { return it.groupValues[1] }
        val found = sms.lines().map { line -> Regex("(?<![A-Za-z0-9+/])$digits").findAll(line).map { it.value }.toSet() }
        return found.lastOrNull { it.isNotEmpty() }?.singleOrNull()
    }
}

public data class CodeStatus(val failed: Boolean, val otherChannels: List<Channel>)

/** Send [proof] to your backend. */
public data class Verified(val proof: String, val to: String, val purpose: String, val reference: String)

/** [status] is `VERIFIED`, `ALREADY_VERIFIED` or `EXPIRED_REISSUE_AVAILABLE`. */
public data class Confirmation(val status: String, val accountId: String?, val returnUrl: String?)

/**
 * After a temporary password, the session is good only for [Onetime.changePassword]. [newAccount]
 * is set only by [Onetime.logInWithProof], if it has made the account.
 */
public data class Session(val accountId: String, val mustChangePassword: Boolean, val newAccount: Boolean = false)

/** Times are RFC 3339. Until an address has settled, it gives no [OwnerProof], and the earlier one still does. */
public data class Account(
    val accountId: String,
    val username: String?,
    val email: String?,
    val pendingEmail: String?,
    val phone: String?,
    val phoneLogin: Boolean,
    val hasPassword: Boolean,
    val hasAuthenticator: Boolean,
    val hasPasskey: Boolean,
    val claims: JSONObject?,
    val emailSettlesAt: String?,
    val phoneSettlesAt: String?,
    val earlierEmail: String?,
    val earlierPhone: String?,
) {
    internal constructor(answer: JSONObject) : this(
        answer.getString("account_id"),
        answer.text("username"),
        answer.text("email"),
        answer.text("pending_email"),
        answer.text("phone"),
        answer.getBoolean("phone_login"),
        answer.getBoolean("has_password"),
        answer.getBoolean("has_authenticator"),
        answer.getBoolean("has_passkey"),
        answer.optJSONObject("claims"),
        answer.text("email_settles_at"),
        answer.text("phone_settles_at"),
        answer.text("earlier_email"),
        answer.text("earlier_phone"),
    )
}

/** Opening [uri] hands the secret to an authenticator app on the same phone. */
public data class Enrolment(val secret: String, val uri: String, val qrSvg: String)

public data class Passkey(val id: String, val name: String?, val credentialId: String, val createdAt: String, val lastUsedAt: String?) {
    internal constructor(answer: JSONObject) : this(
        answer.getString("id"),
        answer.text("name"),
        answer.getString("credential_id"),
        answer.getString("created_at"),
        answer.text("last_used_at"),
    )
}

public data class OpenSession(val id: String, val current: Boolean, val device: String?, val createdAt: String, val lastUsedAt: String) {
    internal constructor(answer: JSONObject) : this(
        answer.getString("id"),
        answer.getBoolean("current"),
        answer.text("device"),
        answer.getString("created_at"),
        answer.getString("last_used_at"),
    )
}

/** [benefit] is whatever JSON the campaign was given. A preview has no [redemptionId]. */
public data class Offer(val campaign: String, val benefit: Any, val redemptionId: String?) {
    internal constructor(answer: JSONObject) : this(answer.getString("campaign"), answer.get("benefit"), answer.text("redemption_id"))
}

/** What shows that a change is the owner's: a [Password], a [LoginProof] or a [PasskeyProof]. */
public sealed interface Credential

/** For the changes that a password is not enough for: an [OwnerProof], a [LoginProof] or a [PasskeyProof]. */
public sealed interface StrongCredential

public sealed class Evidence(internal val part: Pair<String, Any>)

internal val Credential.field get() = (this as Evidence).part
internal val StrongCredential.field get() = (this as Evidence).part

public class Password(text: String) : Evidence("password" to text), Credential

/** A proof with the purpose `log_in`, where the stack has code login. */
public class LoginProof(proof: String) : Evidence("login_proof" to proof), Credential, StrongCredential

/** A proof of a settled address of the account, with the purpose `owner`. */
public class OwnerProof(proof: String) : Evidence("owner_proof" to proof), StrongCredential

/** From [Onetime.proveWithPasskey]. It works once. */
public class PasskeyProof internal constructor(answer: JSONObject) : Evidence("passkey" to answer), Credential, StrongCredential
