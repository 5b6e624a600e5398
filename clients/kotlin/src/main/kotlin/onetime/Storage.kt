package onetime

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock
import kotlinx.coroutines.withContext
import org.json.JSONException
import org.json.JSONObject
import java.io.File
import java.io.FileOutputStream
import java.io.IOException
import java.util.Locale

/** Keeps the session and the device's tokens across restarts. It is never called on the main thread. */
public interface Storage {
    /** Returns null only if there is no such value. If it cannot be read just now, throw anything. */
    public suspend fun read(key: String): String?

    /** Null removes the value. A key has only letters, digits and hyphens. */
    public suspend fun write(key: String, value: String?)
}

/** A file for each value. On Android, give it `context.noBackupFilesDir`. */
public class FileStorage(private val folder: File) : Storage {
    override suspend fun read(key: String): String? = File(folder, key).takeIf { it.exists() }?.readText()

    override suspend fun write(key: String, value: String?) {
        val (file, draft) = File(folder, key) to File(folder, "$key.draft")
        if (value == null) {
            if (file.exists() && !file.delete()) throw IOException("$file cannot be removed.")
            return
        }
        folder.mkdirs()
        // Renamed once it is whole, because the app can be killed at any moment.
        FileOutputStream(draft).use {
            it.write(value.toByteArray())
            it.fd.sync()
        }
        if (!draft.renameTo(file)) throw IOException("$file cannot be replaced.")
    }
}

/** Keeps JSON values, apart for each stack. */
internal class Shelf(url: String, private val storage: Storage, private val locale: () -> Locale) {
    private val stack = digestOf(url).take(16)
    private val lock = Mutex()

    /** What the storage would not take, as on a full disk. It lasts as long as the process. */
    private val unsaved = mutableMapOf<String, JSONObject?>()

    suspend fun read(name: String): JSONObject? = update(name) { it }

    /**
     * Changes a value with no other change in between, and returns the new one. It returns even to a
     * caller who has been cancelled, so that an answer which has arrived is never half stored.
     */
    suspend fun update(name: String, change: (JSONObject?) -> JSONObject?): JSONObject? = withContext(NonCancellable) {
        withContext(Dispatchers.IO) {
            lock.withLock {
                val key = "onetime-$name-$stack"
                val old = if (key in unsaved) unsaved[key] else load(key)
                change(old).also { if (it !== old) save(key, it) }
            }
        }
    }

    suspend fun list(name: String): List<JSONObject> = read(name)?.objects("all").orEmpty()

    suspend fun updateList(name: String, change: (List<JSONObject>) -> List<JSONObject>): List<JSONObject> {
        val kept = update(name) { old -> change(old?.objects("all").orEmpty()).ifEmpty { null }?.let { json("all" to listed(it)) } }
        return kept?.objects("all").orEmpty()
    }

    /** Replaces or removes the list's entry with this `id`, and puts it first. The newest 20 are kept. */
    suspend fun updateEntry(name: String, id: String, change: (JSONObject?) -> JSONObject?): JSONObject? = updateList(name) { all ->
        val (own, others) = all.partition { it.text("id") == id }
        (listOfNotNull(change(own.firstOrNull())?.with("id" to id)) + others).take(20)
    }.find { it.text("id") == id }

    private suspend fun load(key: String): JSONObject? = try {
        storage.read(key)?.let(::parsed)
    } catch (cause: Exception) {
        throw exceptionFor(json("code" to "STORAGE_FAILED", "detail" to cause.toString()), locale())
    }

    private suspend fun save(key: String, value: JSONObject?) {
        try {
            storage.write(key, value?.toString())
            unsaved.remove(key)
        } catch (_: Exception) {
            unsaved[key] = value
        }
    }
}

internal fun parsed(text: String): JSONObject? = try {
    JSONObject(text)
} catch (_: JSONException) {
    null
}
