package onetime

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.delay
import kotlinx.coroutines.suspendCancellableCoroutine
import okhttp3.Callback
import okhttp3.HttpUrl
import okhttp3.MediaType
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody
import okhttp3.Response
import org.json.JSONObject
import java.io.IOException
import java.util.Locale
import java.util.UUID
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.TimeUnit
import kotlin.coroutines.resume

private const val PATIENCE_SECONDS = 25L // A function runs for up to 20.
private const val MOST_CAPTCHAS = 3
private val GUESSED_FIELDS = listOf("code", "password", "current_password")
private val RETRY_AFTER_MS = listOf(500L, 2000L)

/** DELIVERY_FAILED is a 503 too, but it is a verdict. A conflict means that the first try is still running. */
internal val UNDECIDED = setOf("NO_ANSWER", "UNAVAILABLE", "INTERNAL_ERROR", "IDEMPOTENCY_CONFLICT")

internal open class Clock {
    open fun now(): Long = System.currentTimeMillis()

    open suspend fun pause(ms: Long): Unit = delay(ms)
}

internal data class Call(
    val path: String,
    val body: JSONObject? = null,
    /** What the call is, where that changes an error's sentence. */
    val about: List<String> = emptyList(),
    val method: String = if (body == null) "GET" else "POST",
    val bearer: String? = null,
    /** Without one, a POST gets the key that is kept for it. */
    val key: String? = null,
    val keyLifeMs: Long = Long.MAX_VALUE,
    /** A login joins no login from before a logout. */
    val turn: Int = 0,
) {
    val account: String? get() = bearer?.let { claimsOf(it).text("sub") }
}

/** An answer or a problem. It is `inDoubt` if one of its tries had no verdict, and so may have succeeded. */
internal data class Outcome(val body: JSONObject, val isRefusal: Boolean, val inDoubt: Boolean = false) {
    val code: String? get() = if (isRefusal) body.text("code") else null
}

/** Carries one request to its verdict: with an Idempotency-Key, retries and the captcha step. */
internal class Transport(
    private val url: String,
    http: OkHttpClient,
    private val locale: () -> Locale,
    private val brand: String?,
    private val deviceName: String?,
    private val captcha: Captcha?,
    private val keys: Keys,
    private val clock: Clock,
) {
    private val captchaPage = HttpUrl.get("$url/captcha")
    private val http = http.newBuilder().callTimeout(PATIENCE_SECONDS, TimeUnit.SECONDS).readTimeout(0, TimeUnit.SECONDS).build()
    private val running = ConcurrentHashMap<String, CompletableDeferred<Outcome?>>()

    /** Called whenever the stack turns out to be within reach. */
    @Volatile var onAnswer: () -> Unit = {}

    suspend fun call(call: Call): JSONObject {
        val outcome = joined(call)
        return if (outcome.isRefusal) throw error(outcome.body, call.about) else outcome.body
    }

    fun error(problem: JSONObject, about: List<String> = emptyList()) = exceptionFor(problem, locale(), about)

    /**
     * A second tap while the first is running joins it. The request runs in its caller's coroutine,
     * so that a cancelled one keeps its key, as after a restart. Whoever had joined it then takes over.
     */
    private suspend fun joined(call: Call): Outcome {
        val name = listOf(call.method, call.turn, call.path, call.body, call.account).toString()
        val own = CompletableDeferred<Outcome?>()
        running.putIfAbsent(name, own)?.let { return it.await() ?: joined(call) }
        var outcome: Outcome? = null
        try {
            return withKey(call).also { outcome = it }
        } finally {
            running.remove(name)
            own.complete(outcome)
        }
    }

    private suspend fun withKey(call: Call): Outcome = when {
        call.key != null || call.method == "GET" -> withCaptcha(call)

        // These do no harm twice. Under a kept key, a much later tap would do nothing.
        call.method != "POST" || call.body == null -> withCaptcha(call.copy(key = UUID.randomUUID().toString()))

        else -> keys.use(call, call.body) { withCaptcha(call.copy(key = it)) }
    }

    private suspend fun withCaptcha(call: Call): Outcome {
        var outcome = withRetries(call)
        repeat(MOST_CAPTCHAS) {
            if (outcome.code != "CAPTCHA_REQUIRED") return outcome
            val detail = "The stack asks for a captcha. Give Onetime a `captcha`."
            val solver = captcha ?: return outcome.copy(body = outcome.body.with("reason" to "cannot_show", "detail" to detail))
            val token = solver.solve(challengeIn(outcome.body)) ?: return outcome.copy(body = json("code" to "CAPTCHA_CANCELLED"))
            val repeated = withRetries(call.copy(body = call.body?.with("captcha_token" to token)))
            outcome = repeated.copy(inDoubt = outcome.inDoubt || repeated.inDoubt)
        }
        return outcome
    }

    private fun challengeIn(problem: JSONObject): Challenge {
        val action = problem.getString("action")
        val page = captchaPage.newBuilder().addQueryParameter("action", action).addQueryParameter("locale", locale().toLanguageTag())
        brand?.let { page.addQueryParameter("brand", it) }
        return Challenge(action, problem.getString("site_key"), page.toString())
    }

    private suspend fun withRetries(call: Call): Outcome {
        var outcome = once(call)
        val inDoubt = outcome.code in UNDECIDED
        val isGuess = GUESSED_FIELDS.any { call.body?.has(it) == true }
        var lost = 0
        for (wait in RETRY_AFTER_MS) {
            // A wrong guess can count without getting its verdict, so one tap must not go on spending them.
            if (outcome.code !in UNDECIDED || ((isGuess || outcome.code == "NO_ANSWER") && ++lost > 1)) break
            clock.pause(wait)
            outcome = once(call)
        }
        return outcome.copy(inDoubt = inDoubt)
    }

    private suspend fun once(call: Call): Outcome = suspendCancellableCoroutine { waiting ->
        val exchange = http.newCall(requestFor(call))
        waiting.invokeOnCancellation { exchange.cancel() }
        exchange.enqueue(
            object : Callback {
                override fun onFailure(call: okhttp3.Call, e: IOException) = waiting.resume(noAnswer(e.toString()))

                override fun onResponse(call: okhttp3.Call, response: Response) = waiting.resume(response.use(::outcomeOf))
            },
        )
    }

    private fun requestFor(call: Call): Request {
        val body = call.body?.let { RequestBody.create(MediaType.get("application/json"), it.toString().toByteArray()) }
        val request = Request.Builder().url(url + call.path).method(call.method, body)
        request.header("Accept-Language", locale().toLanguageTag())
        call.key?.let { request.header("Idempotency-Key", it) }
        call.bearer?.let { request.header("Authorization", "Bearer $it") }
        deviceName?.let { name -> request.header("User-Agent", name.filter { it in ' '..'~' }) }
        return request.build()
    }

    private fun outcomeOf(response: Response): Outcome {
        val body = try {
            if (response.code() == 204) JSONObject() else parsed(response.body()!!.string())
        } catch (error: IOException) {
            return noAnswer(error.toString())
        }
        // Anything else is from something in between, such as a proxy.
        if (body == null || !(response.isSuccessful || body.opt("code") is String)) return noAnswer("HTTP ${response.code()}")
        onAnswer()
        return Outcome(body, isRefusal = !response.isSuccessful)
    }

    private fun noAnswer(detail: String) = Outcome(json("code" to "NO_ANSWER", "detail" to detail), isRefusal = true)
}
