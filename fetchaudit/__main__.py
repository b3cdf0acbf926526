"""Runs the command line, as `python -m fetchaudit`."""

from fetchaudit.cli import main

if __name__ == "__main__":
    main()
