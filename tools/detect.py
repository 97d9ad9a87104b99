import sys

from radnet_mm.commands import main

sys.exit(main(['detect', *sys.argv[1:]]))
