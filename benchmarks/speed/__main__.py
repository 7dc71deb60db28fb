"""Times every path on a simulated platform, on private servers. Run it alone, on Linux.

    python -m benchmarks.speed [PART ...] [--scale 0.1] [--viewers N] [--gorse URL]

At full scale there are 100,000 videos with embeddings, and a million viewers with four million plays.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from . import (
    caching,
    events,
    library,
    loading,
    lookups,
    million,
    neighbours,
    reading,
    soak,
    starting,
    turnover,
)
from .peers import gorse
from .rig import running_rig
from .simulation import Platform

VIDEOS, VIEWERS = 100_000, 1_000_000


def main() -> None:
    parts = {
        "lookups": lambda: lookups.run(rig),
        "caching": lambda: caching.run(rig),
        "gorse": lambda: gorse.run(platform, options.gorse),
        "replica": lambda: starting.replica(rig),
        "redis": lambda: loading.viewer_size(rig),
        "events": lambda: events.throughput(rig),
        "counting": lambda: events.counting(rig),
        "freshness": lambda: events.freshness(rig),
        "commands": lambda: starting.commands(rig),
        "library": lambda: library.run(platform),
        "reading": lambda: reading.run(platform),
        "neighbours": lambda: neighbours.run(10 * platform.videos),
        "deleting": lambda: turnover.deleting(3 * platform.videos),
        "flood": lambda: turnover.flood(platform.videos // 5),
        "million": lambda: million.run(platform.videos, options.folder),
        "soak": lambda: soak.run(rig, options.soak_minutes),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all but million by default"
    )
    parser.add_argument("--scale", type=float, default=1, help="of the videos and the viewers")
    parser.add_argument("--viewers", type=int, help="this many, whatever the scale")
    parser.add_argument("--gorse", metavar="URL", help="an empty Gorse on this machine, to time beside ours")
    parser.add_argument("--soak-minutes", type=float, default=20)
    parser.add_argument("--folder", type=Path, help="keep the loaded system here, for the next run")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part named {min(unknown)}")
    usual = [name for name in parts if name != "million"]  # which takes a quarter of an hour to load
    chosen = [name for name in options.parts or usual if name != "gorse" or options.gorse]

    sys.stdout.reconfigure(line_buffering=True)
    platform = Platform(round(VIDEOS * options.scale), options.viewers or round(VIEWERS * options.scale))
    plays = platform.lengths.sum()
    print(f"Simulated: {platform.videos:,} videos, {platform.viewers:,} viewers, {plays:,} plays")
    with contextlib.ExitStack() as stack:
        if set(chosen) - {"gorse", "library", "reading", "neighbours", "deleting", "flood", "million"}:
            folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            rig = stack.enter_context(running_rig(platform, folder.absolute()))
            if not rig.redis.exists("loaded"):
                print("\n# loading")
                loading.load(rig)
                rig.redis.set("loaded", 1)
        for name in chosen:
            print(f"\n# {name}")
            parts[name]()


if __name__ == "__main__":
    main()
