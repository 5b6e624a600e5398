"""One handler for each function."""

# It slows the garbage collector, so it has to run before a handler imports any library.
import onetime.cold_start  # noqa: F401
