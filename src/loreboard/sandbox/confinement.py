"""How a worker process limits itself."""

import contextlib
import resource
import signal


def cap_memory(most_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS has no such limit.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))


def end_after(seconds: float) -> None:
    """End this process once it has used this much more CPU time; 0 lifts the limit.

    Counting its own CPU time means that a busy machine fails nobody, and a signal also stops the hangs that an
    engine's own time limit misses.
    """
    signal.setitimer(signal.ITIMER_PROF, seconds)
