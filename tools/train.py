import sys

from radnet_mm.commands import main

sys.exit(main(['train', *sys.argv[1:]]))
