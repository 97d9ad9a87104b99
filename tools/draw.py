import sys

from radnet_mm.commands import main

if __name__ == '__main__':
    sys.exit(main(['draw', *sys.argv[1:]]))
