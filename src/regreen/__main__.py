import sys

from regreen.cli.main import main

sys.exit(main())
