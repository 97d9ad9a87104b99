import sys

from radnet_mm.commands import main

sys.exit(main(['test', *sys.argv[1:]]))
