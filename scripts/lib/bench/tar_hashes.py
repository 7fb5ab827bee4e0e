"""tar_hashes.py FILE: the SHA-256 of each file in a tar file."""

import hashlib
import sys
import tarfile

with tarfile.open(sys.argv[1], "r:") as archive:
    for member in archive:
        if content := archive.extractfile(member):
            digest = hashlib.sha256()
            while chunk := content.read(1 << 20):
                digest.update(chunk)
            print(digest.hexdigest())
