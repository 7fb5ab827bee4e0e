"""make_wheels.py FOLDER NAME VERSION COUNT BYTES: valid wheels of random data, BYTES in all."""

import base64
import hashlib
import os
import sys
import zipfile
from pathlib import Path


def record_line(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(content)}\n"


def write_wheel(folder: Path, name: str, version: str, data_bytes: int) -> None:
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}/data.bin": os.urandom(data_bytes),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
        wheel.writestr(f"{info}/RECORD", record)


def main() -> None:
    folder, name, version, count, total_bytes = sys.argv[1:]
    for number in range(int(count)):
        write_wheel(Path(folder), f"{name}{number:05}", version, int(total_bytes) // int(count))


if __name__ == "__main__":
    main()
