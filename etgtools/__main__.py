"""`python -m etgtools` is the `etg` command."""

from etgtools.cli.main import main

if __name__ == "__main__":
    main()
