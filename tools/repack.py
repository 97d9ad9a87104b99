import sys

from radnet_mm.commands import main

sys.exit(main(['repack', *sys.argv[1:]]))
