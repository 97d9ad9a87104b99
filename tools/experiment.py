import sys

from radnet_mm.commands import main

sys.exit(main(['experiment', *sys.argv[1:]]))
