"""agent_peaks.py PROC...: watches the agents in the machines' /proc folders until it is ended.

Each line has the highest resident size so far, in KiB, of any session and of any mirror.
"""

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

STEP_SECONDS = 0.02
STEPS_PER_SEARCH = 5


def find_agents() -> dict[Path, str]:
    agents = {}
    for proc in sys.argv[1:]:
        for process in (Path(proc, name) for name in os.listdir(proc) if name.isdigit()):
            with suppress(OSError):
                if (process / "comm").read_text().startswith("sky-airgap"):
                    is_mirror = b"\0mirror\0" in (process / "cmdline").read_bytes()
                    agents[process] = "mirror" if is_mirror else "session"
    return agents


def main() -> None:
    peaks = {"session": 0, "mirror": 0}
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    last_round = False
    while not last_round:
        last_round = signal.SIGTERM in signal.sigpending()
        agents = find_agents()
        for _ in range(STEPS_PER_SEARCH):
            for process, role in agents.items():
                with suppress(OSError):
                    if found := re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text()):
                        peaks[role] = max(peaks[role], int(found[1]))
            time.sleep(STEP_SECONDS)
        print(*peaks.values(), flush=True)


if __name__ == "__main__":
    main()
