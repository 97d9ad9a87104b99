import sys

from radnet_mm.commands import main

sys.exit(main(['publish', *sys.argv[1:]]))
