"""Opens Upright, making `.venv` on first use. Arguments go to the `upright` command."""

import sys

if __name__ == "__main__":
    try:
        import bootstrap  # type: ignore[import-not-found]

        sys.exit(bootstrap.run(["upright", *sys.argv[1:]]))
    except KeyboardInterrupt:
        sys.exit(130)
