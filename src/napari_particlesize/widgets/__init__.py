"""The docks."""

import sys

# On Linux, torch imports triton, whose LLVM crashes the process once Mesa's OpenGL has loaded its own.
# Nothing here uses it, and None makes that import fail cleanly.
if sys.platform == "linux":
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
