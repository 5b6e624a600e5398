package onetime

import org.json.JSONObject

/** WebAuthn's two ceremonies, between Credential Manager and the stack. */
internal class Passkeys(private val transport: Transport, private val sessions: Sessions) {
    private class Adding(val proof: String, val options: JSONObject, var request: JSONObject? = null)

    @Volatile private var adding: Adding? = null

    /** With no passkeys named, the device offers every account's. */
    suspend fun answer(prompt: PasskeyPrompt, among: List<Passkey> = emptyList()): JSONObject {
        // It changes nothing, so its key need not be kept.
        val offer = transport.call(Call("/v1/passkeys/options", json(), listOf("passkeys"), key = "offer"))
        val allowed = listed(among.map { json("type" to "public-key", "id" to it.credentialId) })
        return ask(prompt, offer.getJSONObject("options").with("allowCredentials" to allowed), "passkeys")
    }

    /**
     * The options have spent the proof, so after a cancel they are used again. After a lost answer, so
     * is the whole request: a second passkey would replace the first on the device.
     */
    suspend fun add(by: StrongCredential, name: String?, code: String?, prompt: PasskeyPrompt): Passkey {
        val own = adding?.takeIf { it.proof == by.field.toString() } ?: run {
            val offer = sessions.call(Call("/v1/me/passkeys/options", json(by.field, "code" to code), listOf("passkeys", "app")))
            Adding(by.field.toString(), offer.getJSONObject("options")).also { adding = it }
        }
        val request = own.request ?: json("credential" to ask(prompt, own.options, "new_passkey"), "name" to name)
        own.request = request
        val added = try {
            Passkey(sessions.call(Call("/v1/me/passkeys", request)))
        } catch (refusal: OnetimeException.Other) {
            // With a reason, the credential itself is refused. Otherwise it is the name, which was typed.
            if (refusal.reason == null) request.remove("name") else adding = null
            throw refusal
        }
        adding = null
        return if (name == null || name == request.text("name")) added else rename(added.id, name)
    }

    suspend fun rename(id: String, name: String) =
        Passkey(sessions.call(Call("/v1/me/passkeys/$id", json("name" to name), listOf("passkey"), "PATCH")))

    private suspend fun ask(prompt: PasskeyPrompt, options: JSONObject, about: String) =
        JSONObject(prompt.ask(options.toString()) ?: throw transport.error(json("code" to "PASSKEY_CANCELLED"), listOf(about)))
}
