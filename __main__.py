"""`python -m upright`."""

from upright.app.cli.main import main

if __name__ == "__main__":
    main()
