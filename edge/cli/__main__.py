import sys

from kingpost.edge.cli.main import main

sys.exit(main())
