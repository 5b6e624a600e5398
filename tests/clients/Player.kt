// Makes the Kotlin client's calls for a test. It takes the JavaScript client's names and arguments.

package onetime

import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody
import org.json.JSONArray
import org.json.JSONObject
import java.io.File
import java.lang.reflect.Modifier
import java.util.Locale

/** Skips short waits, and lets a test move the clock past long ones. */
private class MovableClock(start: Long) : Clock() {
    val offset = MutableStateFlow(start)

    override fun now() = super.now() + offset.value

    override suspend fun pause(ms: Long) {
        val due = offset.value + ms
        if (ms >= 5000) offset.first { it >= due }
    }
}

/** Can be locked, and can run an action in the middle of a write. */
private class FaultyStorage(private val files: Storage) : Storage {
    @Volatile var isLocked = false

    @Volatile var beforeRemoving: () -> Unit = {}

    override suspend fun read(key: String) = if (isLocked) throw IllegalStateException("Locked") else files.read(key)

    override suspend fun write(key: String, value: String?) {
        if (value == null) beforeRemoving()
        files.write(key, value)
    }
}

private class Player(folder: String, private val options: JSONObject) {
    private val storage = FaultyStorage(FileStorage(File(folder)))
    private val http = OkHttpClient()
    private val clock = MovableClock(options.getLong("offset"))
    private val locale = { options.text("locale")?.let(Locale::forLanguageTag) ?: Locale.getDefault() }
    private val captcha = Captcha { person("captcha", json("action" to it.action, "pageUrl" to it.pageUrl).toString())?.trim('"') }
    private val get = PasskeyPrompt { person("get", it) }
    private val solver = captcha.takeIf { options.getBoolean("canSolve") }
    val client = Onetime(options.getString("url"), storage, http, locale, options.text("brand"), "Pixel", solver, clock)
    val seen = MutableStateFlow(emptyList<String?>())

    private fun person(what: String, shown: String): String? {
        val request = Request.Builder().url("${options.getString("url")}/person/$what").post(RequestBody.create(null, shown))
        return http.newCall(request.build()).execute().use { it.body()!!.string() }.takeIf { it != "null" }
    }

    suspend fun play(name: String, args: JSONArray): Any? = try {
        plain(call(name, args.optJSONObject(0) ?: JSONObject(), args))
    } catch (error: OnetimeException) {
        json("code" to error.code, "message" to error.message, "earlier" to plain(error.earlier), "kind" to error.javaClass.simpleName)
    }

    private suspend fun call(name: String, given: JSONObject, args: JSONArray): Any? {
        fun the(field: String) = given.getString(field)
        val text = args.optString(0)
        val code = given.text("code")
        val strong: StrongCredential? = given.text("owner_proof")?.let(::OwnerProof) ?: given.text("login_proof")?.let(::LoginProof)
        val by: Credential? = (given.text("password") ?: given.text("current_password"))?.let(::Password) ?: strong as? LoginProof
        return when (name) {
            "advance" -> clock.offset.update { it + args.getLong(0) }

            "lock" -> storage.isLocked = args.getBoolean(0)

            "checkAndCancelOnItsAnswer" -> coroutineScope {
                var verified: Verified? = null
                val check = launch(Dispatchers.Default, CoroutineStart.LAZY) { verified = client.checkCode(Sent(given), args.getString(1)) }
                storage.beforeRemoving = check::cancel
                check.join()
                verified
            }

            "watched" -> seen.first { it.size >= args.getInt(0) }

            "sentences" -> json("all" to args.get(0)).objects("all").map {
                sentenceFor(it, Locale.forLanguageTag(args.getString(1)), listOf())
            }

            "codeIn" -> Sent(given).codeIn(args.getString(1))

            "sendCode" -> client.sendCode(Channel.valueOf(the("channel").uppercase()), the("to"), given.text("purpose") ?: "verify")

            "codeStatus" -> client.codeStatus(Sent(given))

            "checkCode" -> client.checkCode(Sent(given), args.getString(1))

            "signUp" -> client.signUp(text)

            "resendLink" -> client.resendLink(text)

            "confirmLink" -> client.confirmLink(the("token"), given.text("password"))

            "recoverByEmail" -> client.recoverByEmail(text)

            "recoverBySms" -> client.recoverBySms(the("login"), the("phone"))

            "logIn" -> given.text("proof")?.let { client.logInWithProof(it, code) } ?: client.logIn(the("login"), the("password"), code)

            "logInWithPasskey" -> client.logInWithPasskey(get)

            "session" -> client.session()

            "accessToken" -> client.accessToken()

            "logOut" -> client.logOut()

            "me" -> client.me()

            "changePassword" -> client.changePassword(the("new_password"), by)

            "changeEmail" if given.isNull("email") -> client.cancelEmailChange(by!!)

            "changeEmail" -> client.changeEmail(the("email"), by!!, strong as? OwnerProof)

            "changePhone" -> client.changePhone(the("proof"), by!!)

            "deleteAccount" -> client.deleteAccount(strong!!, code)

            "addAuthenticator" -> client.addAuthenticator(by!!, given.text("proof"))

            "confirmAuthenticator" -> json("backup_codes" to listed(client.confirmAuthenticator(text)))

            "removeAuthenticator" -> client.removeAuthenticator(text)

            "listPasskeys" -> client.listPasskeys()

            "addPasskey" -> client.addPasskey(strong!!, given.text("name")) { person("create", it) }

            "renamePasskey" -> client.renamePasskey(text, args.getString(1))

            "removePasskey" -> client.removePasskey(text, client.proveWithPasskey(get))

            "listSessions" -> client.listSessions()

            "endSession" -> client.endSession(text)

            "endOtherSessions" -> client.endOtherSessions()

            "previewRedemption" -> client.previewRedemption(the("code"))

            "redeem" -> client.redeem(the("code"))

            else -> error("There is no call $name.")
        }
    }
}

/** Turns a result into JSON, with its properties under the API's names. */
private fun plain(value: Any?): Any = when (value) {
    null, Unit -> JSONObject.NULL

    is String, is Number, is Boolean, is JSONObject -> value

    is Channel -> value.name.lowercase()

    is List<*> -> listed(value.map(::plain))

    else -> JSONObject().apply {
        for (field in value.javaClass.declaredFields.filterNot { Modifier.isStatic(it.modifiers) }) {
            field.isAccessible = true
            put(field.name.replace(Regex("[A-Z]")) { "_" + it.value.lowercase() }, plain(field.get(value)))
        }
    }
}

fun main(arguments: Array<String>) = runBlocking {
    val player = Player(arguments[0], JSONObject(arguments[1]))
    launch(Dispatchers.IO) { player.client.watchSession().collect { session -> player.seen.update { it + session?.accountId } } }
    player.seen.first { it.isNotEmpty() }
    val running = mutableMapOf<Int, Deferred<Any?>>()
    for (line in generateSequence(::readlnOrNull).map(::JSONArray)) {
        val id = line.getInt(0)
        when (line.optString(1)) {
            "" -> println(JSONArray().put(running.getValue(id).await()).toString().removeSurrounding("[", "]"))
            "cancel" -> running.getValue(id).cancelAndJoin()
            else -> running[id] = async(Dispatchers.IO) { player.play(line.getString(1), line.getJSONArray(2)) }
        }
    }
}
