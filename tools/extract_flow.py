import sys

from radnet_mm.commands import main

sys.exit(main(['extract_flow', *sys.argv[1:]]))
