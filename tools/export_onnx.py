import sys

from radnet_mm.commands import main

sys.exit(main(['export_onnx', *sys.argv[1:]]))
