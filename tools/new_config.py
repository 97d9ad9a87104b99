import sys

from radnet_mm.commands import main

if __name__ == '__main__':
    sys.exit(main(['new_config', *sys.argv[1:]]))
