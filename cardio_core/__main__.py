"""`python -m cardio_core` is the `cardio` command."""

from cardio_core.cli import main

main()
