"""`python -m radnet_mm` is `radnet-mm`."""

import sys

from radnet_mm.commands import main

sys.exit(main())
