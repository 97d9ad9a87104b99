import sys

from radnet_mm.commands import main

sys.exit(main(['new_config', *sys.argv[1:]]))
