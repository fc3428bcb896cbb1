"""`python -m scproblog`."""

from scproblog.cli import main

raise SystemExit(main())
