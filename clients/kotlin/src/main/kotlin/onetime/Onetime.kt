package onetime

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.cancel
import kotlinx.coroutines.flow.Flow
import okhttp3.OkHttpClient
import org.json.JSONObject
import java.io.Closeable
import java.net.URLEncoder
import java.util.Locale

/** A repeated send's durations count from its first answer, so a much later tap is a new send. */
private const val SEND_KEY_LIFE_MS = 60_000L

/**
 * Calls a Onetime stack from an app. Make one for the whole process. Every call is safe on the main
 * thread, and throws a [OnetimeException] if it fails.
 */
public class Onetime internal constructor(
    url: String,
    storage: Storage,
    http: OkHttpClient,
    locale: () -> Locale,
    private val brand: String?,
    deviceName: String?,
    captcha: Captcha?,
    clock: Clock,
) : Closeable {
    /**
     * @param url The stack's `Url` output.
     * @param locale The language of messages and errors. Errors are in English or Korean.
     * @param brand This app's brand in the stack's policy.
     * @param deviceName What the list of sessions calls this device, such as `Build.MODEL`.
     * @param captcha Needed if the stack has the captcha on.
     */
    public constructor(
        url: String,
        storage: Storage,
        http: OkHttpClient = OkHttpClient(),
        locale: () -> Locale = Locale::getDefault,
        brand: String? = null,
        deviceName: String? = null,
        captcha: Captcha? = null,
    ) : this(url.trimEnd('/'), storage, http, locale, brand, deviceName, captcha, Clock())

    private val scope = CoroutineScope(SupervisorJob() + Dispatchers.IO)
    private val shelf = Shelf(url, storage, locale)
    private val transport = Transport(url, http, locale, brand, deviceName, captcha, Keys(shelf, clock), clock)
    private val tokens = DeviceTokens(shelf, clock)
    private val sessions = Sessions(transport, shelf, tokens, Logouts(transport, shelf, clock, scope), clock)
    private val passkeys = Passkeys(transport, sessions)

    // Codes

    /** Also resends. [country] is two letters, for a national number. */
    public suspend fun sendCode(channel: Channel, to: String, purpose: String = "verify", country: String? = null): Sent {
        val fields = json("channel" to channel.name.lowercase(), "to" to to, "purpose" to purpose, "country" to country)
        val body = fields.with("brand" to brand, "recipient_token" to tokens.recipientToken(to))
        val earlier = tokens.awaitedCode(to, purpose)
        try {
            val turn = sessions.turn
            val sent = transport.call(Call("/v1/codes", body, listOfNotNull(earlier?.let { "resend" }), keyLifeMs = SEND_KEY_LIFE_MS))
            if (turn == sessions.turn) tokens.awaitCode(sent, purpose)
            return Sent(sent)
        } catch (refusal: OnetimeException) {
            if (refusal.problem.optBoolean("code_is_live")) refusal.earlier = earlier
            throw refusal
        }
    }

    /** Whether that send's message has failed. Ask a few times while the person waits for it. */
    public suspend fun codeStatus(sent: Sent): CodeStatus {
        val answer = transport.call(Call("/v1/codes/status", json("status_token" to sent.statusToken), key = "status"))
        return CodeStatus(answer.getBoolean("failed"), channelsIn(answer))
    }

    public suspend fun checkCode(sent: Sent, code: String): Verified {
        val answer = post("/v1/codes/check", json("verification_id" to sent.verificationId, "code" to code), "code")
        tokens.keepRecipientToken(answer.getString("to"), answer.getString("recipient_token"))
        tokens.awaitCode(null)
        return answer.run { Verified(getString("proof"), getString("to"), getString("purpose"), getString("reference")) }
    }

    // Signing up and recovery

    public suspend fun signUp(email: String) {
        post("/v1/accounts", json("email" to email, "brand" to brand))
    }

    public suspend fun resendLink(email: String) {
        post("/v1/links/resend", json("email" to email, "brand" to brand))
    }

    /** For an app link. [token] follows `#token=`. Call this when a button is tapped, not when the link opens. */
    public suspend fun confirmLink(token: String, password: String? = null): Confirmation {
        // With the session, a link for another account's new address is refused.
        val bearer = try {
            sessions.kept()?.takeUnless { it.session.mustChangePassword }?.let { sessions.fresh(it).token }
        } catch (_: OnetimeException.SessionEnded) {
            null
        }
        val about = listOfNotNull(password?.let { "link_password" })
        val answer = transport.call(Call("/v1/links/confirm", json("token" to token, "password" to password), about, bearer = bearer))
        answer.text("account_id")?.let { account ->
            tokens.keepDeviceToken(account, answer.getString("device_token"))
            if (password != null) sessions.lose(account)
        }
        return Confirmation(answer.getString("status"), answer.text("account_id"), answer.text("return_url"))
    }

    public suspend fun recoverByEmail(login: String, country: String? = null) {
        post("/v1/recovery/email", json("login" to login, "country" to country))
    }

    public suspend fun recoverBySms(login: String, phone: String, country: String? = null) {
        post("/v1/recovery/sms", json("login" to login, "phone" to phone, "country" to country), "recovery")
    }

    // Logging in and out

    /** After [OnetimeException.SecondFactorRequired], repeat the call with the authenticator's [code]. */
    public suspend fun logIn(login: String, password: String, code: String? = null, country: String? = null): Session =
        logIn(json("login" to login, "password" to password, "country" to country), code)

    /** Takes a proof with the purpose `log_in`. */
    public suspend fun logInWithProof(proof: String, code: String? = null): Session = logIn(json("proof" to proof), code)

    public suspend fun logInWithPasskey(get: PasskeyPrompt): Session = logIn(json("passkey" to passkeys.answer(get)), null)

    /** The session that this device holds. The stack may have ended it since. */
    public suspend fun session(): Session? = sessions.kept()?.session

    /** Emits the session, and again whenever it starts or ends. Choose between your screens by this. */
    public fun watchSession(): Flow<Session?> = sessions.flow

    /** A token for your own backend, refreshed if it is about to expire. */
    public suspend fun accessToken(): String = sessions.fresh(sessions.full()).token

    /** Forgets the session. Returns false if the stack could not be told yet; it is told once it can be. */
    public suspend fun logOut(): Boolean = sessions.logOut()

    // The account

    public suspend fun me(): Account = Account(sessions.call(Call("/v1/me")))

    /** After a temporary password, [by] is not needed. */
    public suspend fun changePassword(newPassword: String, by: Credential? = null): Session {
        val (name, value) = by?.field ?: ("password" to null)
        return sessions.changePassword(json("new_password" to newPassword, (if (name == "password") "current_password" else name) to value))
    }

    /** With a password alone the new address is provisional. An [OwnerProof] or the authenticator's [code] settles it. */
    public suspend fun changeEmail(email: String, by: Credential, settledBy: OwnerProof? = null, code: String? = null) {
        postAsOwner("/v1/me/email", changeBy(by, settledBy, code).with("email" to email, "brand" to brand), "owner")
    }

    /** Withdraws the change of address that is pending. */
    public suspend fun cancelEmailChange(by: Credential) {
        postAsOwner("/v1/me/email", json(by.field, "email" to JSONObject.NULL), "owner")
    }

    /** [proof] is of the new number, with the purpose `change_phone`. */
    public suspend fun changePhone(proof: String, by: Credential, settledBy: OwnerProof? = null, code: String? = null): Account =
        Account(postAsOwner("/v1/me/phone", changeBy(by, settledBy, code).with("proof" to proof), "owner"))

    /** It cannot be undone. */
    public suspend fun deleteAccount(by: StrongCredential, code: String? = null) {
        val kept = sessions.full(listOf("deletion"))
        sessions.callAs(kept, Call("/v1/me/delete", json(by.field, "code" to code), listOf("deletion", "app")))
        tokens.keepDeviceToken(kept.account, null)
        sessions.lose(kept.account)
    }

    // Authenticator apps

    /** [proof] is of a settled address, with the purpose `add_authenticator`. To replace an app, give its [code]. */
    public suspend fun addAuthenticator(by: Credential, proof: String? = null, code: String? = null): Enrolment {
        val answer = postAsOwner("/v1/me/authenticator", json(by.field, "proof" to proof, "code" to code), "owner", "app")
        return Enrolment(answer.getString("secret"), answer.getString("uri"), answer.getString("qr_svg"))
    }

    /** Returns the backup codes. */
    public suspend fun confirmAuthenticator(code: String): List<String> {
        val account = sessions.full().account
        val answer = postAsOwner("/v1/me/authenticator/confirm", json("code" to code), "new_app", "app")
        tokens.keepDeviceToken(account, answer.getString("device_token"))
        return answer.texts("backup_codes")
    }

    public suspend fun removeAuthenticator(code: String) {
        postAsOwner("/v1/me/authenticator/remove", json("code" to code), "app")
    }

    // Passkeys

    public suspend fun listPasskeys(): List<Passkey> =
        sessions.call(Call("/v1/me/passkeys", about = listOf("passkeys"))).objects("items").map(::Passkey)

    /** After a cancel, the same [by] works again until the app restarts. */
    public suspend fun addPasskey(by: StrongCredential, name: String? = null, code: String? = null, create: PasskeyPrompt): Passkey =
        passkeys.add(by, name?.ifBlank { null }, code, create)

    public suspend fun renamePasskey(id: String, name: String): Passkey = passkeys.rename(escaped(id), name)

    public suspend fun removePasskey(id: String, by: StrongCredential) {
        postAsOwner("/v1/me/passkeys/${escaped(id)}/remove", json(by.field), "passkey")
    }

    /** Asks for one of the account's passkeys, to stand in for the password or a proof. */
    public suspend fun proveWithPasskey(get: PasskeyPrompt): PasskeyProof = PasskeyProof(passkeys.answer(get, listPasskeys()))

    // Other devices

    public suspend fun listSessions(): List<OpenSession> = buildList {
        var cursor: String? = ""
        while (cursor != null) {
            val page = sessions.call(Call("/v1/me/sessions?cursor=${escaped(cursor)}"))
            addAll(page.objects("items").map(::OpenSession))
            cursor = page.text("next_cursor")
        }
    }

    public suspend fun endSession(id: String) {
        val own = sessions.full()
        sessions.call(Call("/v1/me/sessions/${escaped(id)}", about = listOf("session"), method = "DELETE"))
        if (id == claimsOf(own.token).text("sid")) sessions.lose(own.account)
    }

    public suspend fun endOtherSessions() {
        sessions.call(Call("/v1/me/sessions", method = "DELETE"))
        sessions.refreshEarly()
    }

    // Redeem codes

    public suspend fun previewRedemption(code: String, campaign: String? = null, deviceId: String? = null): Offer =
        Offer(postAsOwner("/v1/redemptions/preview", json("code" to code, "campaign" to campaign, "device_id" to deviceId)))

    public suspend fun redeem(code: String, campaign: String? = null, deviceId: String? = null): Offer =
        Offer(postAsOwner("/v1/redemptions", json("code" to code, "campaign" to campaign, "device_id" to deviceId)))

    /** Stops telling the stack of earlier logouts. An app never needs to call this. */
    override fun close(): Unit = scope.cancel()

    private suspend fun logIn(firstFactor: JSONObject, code: String?): Session {
        val about = listOfNotNull("proof".takeIf(firstFactor::has), code?.let { "app" })
        return sessions.logIn(firstFactor.with("code" to code), about)
    }

    private suspend fun post(path: String, body: JSONObject, vararg about: String) = transport.call(Call(path, body, about.toList()))

    private suspend fun postAsOwner(path: String, body: JSONObject, vararg about: String) = sessions.call(Call(path, body, about.toList()))

    private fun changeBy(by: Credential, settledBy: OwnerProof?, code: String?) =
        json(by.field, "owner_proof" to settledBy?.part?.second, "code" to code)

    private fun escaped(text: String) = URLEncoder.encode(text, "UTF-8")
}
