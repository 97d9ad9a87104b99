import sys

from radnet_mm.commands import main

if __name__ == '__main__':
    sys.exit(main(['export_onnx', *sys.argv[1:]]))
