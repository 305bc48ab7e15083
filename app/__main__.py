"""`python -m limen.app` is the `limen` command."""

from .cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
