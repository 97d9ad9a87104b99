import sys

from radnet_mm.commands import main

sys.exit(main(['join_streams', *sys.argv[1:]]))
