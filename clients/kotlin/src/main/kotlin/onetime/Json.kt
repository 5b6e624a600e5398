package onetime

import okio.ByteString
import org.json.JSONArray
import org.json.JSONObject

/** A field whose value is null is left out. */
internal fun json(vararg fields: Pair<String, Any?>): JSONObject = JSONObject().with(*fields)

internal fun JSONObject.with(vararg fields: Pair<String, Any?>): JSONObject =
    JSONObject(toString()).apply { fields.forEach { (name, value) -> putOpt(name, value) } }

/** Android's `optString` turns a null into the word "null". */
internal fun JSONObject.text(name: String): String? = if (isNull(name)) null else getString(name)

internal fun JSONObject.number(name: String): Int? = if (isNull(name)) null else getInt(name)

internal fun JSONObject.texts(name: String): List<String> = optJSONArray(name)?.run { List(length(), ::getString) }.orEmpty()

internal fun JSONObject.objects(name: String): List<JSONObject> = optJSONArray(name)?.run { List(length(), ::getJSONObject) }.orEmpty()

internal fun listed(items: List<Any>): JSONArray = JSONArray(items)

internal fun digestOf(vararg parts: Any?): String = ByteString.encodeUtf8(JSONArray(parts.toList()).toString()).sha256().hex()

/** Read a JWT without verifying it, which is the stack's job. */
internal fun claimsOf(token: String): JSONObject = JSONObject(ByteString.decodeBase64(token.split(".")[1])!!.utf8())
