"""Copy a file, renaming the libgomp that it is or needs, as the tools that build Python wheels do."""

import sys
from pathlib import Path

NAME = b"libgomp.so.1\0"
NEW_NAME = b"libgomp-w.so\0"


def main(source: str, destination: str) -> None:
    content = Path(source).read_bytes()
    if NAME not in content:
        sys.exit(f"{source} does not name libgomp")
    Path(destination).write_bytes(content.replace(NAME, NEW_NAME))


if __name__ == "__main__":
    main(*sys.argv[1:])
