"""A script that evaluates the Jsonnet on its stdin. Only a process of its own can be stopped in time."""

import json
import os
import sys
from contextlib import suppress

import _jsonnet


def main() -> None:
    request = json.load(sys.stdin)
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (request["max_bytes"], request["max_bytes"]))
    variables = {name: value for name, value in os.environ.items() if (name + value).isprintable()}
    try:
        result = _jsonnet.evaluate_snippet(
            request["name"],
            request["code"],
            jpathdir=request["library"],
            ext_vars=variables,
            ext_codes={"cadcon.environment": json.dumps(variables)},
            max_trace=4,
        )
    except RuntimeError as error:
        sys.exit(str(error).strip())
    sys.stdout.buffer.write(result.encode())


if __name__ == "__main__":
    main()
