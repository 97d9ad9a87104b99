import sys

from radnet_mm.commands import main

sys.exit(main(['convert', *sys.argv[1:]]))
