"""Imported before anything heavy, for its effect on the garbage collector.

Start-up makes a few hundred thousand objects that live for good. At the default threshold the
collector walks them hundreds of times, for a tenth of the cold start.
"""

import gc

gc.set_threshold(200_000)
