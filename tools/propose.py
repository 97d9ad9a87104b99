import sys

from radnet_mm.commands import main

sys.exit(main(['propose', *sys.argv[1:]]))
