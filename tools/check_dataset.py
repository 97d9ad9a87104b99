import sys

from radnet_mm.commands import main

sys.exit(main(['check_dataset', *sys.argv[1:]]))
