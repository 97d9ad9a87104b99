import sys

from radnet_mm.commands import main

if __name__ == '__main__':
    sys.exit(main(['add_recognizer', *sys.argv[1:]]))
