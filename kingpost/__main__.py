import sys

from kingpost.cli.main import main

sys.exit(main())
