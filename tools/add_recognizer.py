import sys

from radnet_mm.commands import main

sys.exit(main(['add_recognizer', *sys.argv[1:]]))
