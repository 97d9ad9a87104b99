import sys

from radnet_mm.commands import main

sys.exit(main(['extract_features', *sys.argv[1:]]))
