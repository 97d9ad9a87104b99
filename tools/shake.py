import sys

from radnet_mm.commands import main

sys.exit(main(['shake', *sys.argv[1:]]))
