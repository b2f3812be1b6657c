#!/usr/bin/env python
"""The same as the installed `memoryadmin` command."""

from memoryadmin.cli import main

if __name__ == "__main__":
    main()
