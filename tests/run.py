"""Runs the tests, making `.venv` on first use. Arguments go to pytest, and `--quick` runs a sample of them."""

import sys
from pathlib import Path

if __name__ == "__main__":
    root = Path(__file__).resolve().parents[1]
    sys.path.insert(0, str(root))
    import bootstrap

    sys.exit(bootstrap.run(["pytest", "-n", "2", "--dist", "worksteal", *sys.argv[1:]], "test", folder=root))
