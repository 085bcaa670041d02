"""Holds one contestant, and times the calls that it is sent as JSON lines.

It runs in the peers' environment too, so it imports only the standard library.
"""

import json
import os
import pkgutil
import sys
import time


def main() -> None:
    # Whatever a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    contestant = pkgutil.resolve_name(sys.argv[1])(**json.loads(sys.argv[2]))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        start = time.perf_counter()
        value = getattr(contestant, method)(*arguments)
        print(json.dumps([time.perf_counter() - start, value]), file=answers, flush=True)


if __name__ == "__main__":
    main()
