import sys

from radnet_mm.commands import main

sys.exit(main(['show_offsets', *sys.argv[1:]]))
