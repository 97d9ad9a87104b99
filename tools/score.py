import sys

from radnet_mm.commands import main

sys.exit(main(['score', *sys.argv[1:]]))
