"""One Lambda handler for each operation. Python runs this file before it imports any of them."""

import gc
import os

# Start-up makes a few hundred thousand objects that live for good. At the default threshold the
# garbage collector walks them hundreds of times, for a tenth of the cold start.
gc.set_threshold(500_000)
# Looking for plugins would read the metadata of every installed package.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
