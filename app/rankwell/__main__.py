"""`python -m rankwell` is the `rankwell` command."""

from rankwell.cli import main

main()
