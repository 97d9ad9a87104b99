import sys

from radnet_mm.commands import main

sys.exit(main(['camera_motion', *sys.argv[1:]]))
