"""Holds a bill of materials to the CycloneDX schema, and its package URLs to their syntax."""

import json
import sys
from pathlib import Path

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

text = Path(sys.argv[1]).read_text()
fault = JsonStrictValidator(SchemaVersion.V1_6).validate_str(text)
if fault:
    sys.exit(str(fault))
for component in json.loads(text)["components"]:
    PackageURL.from_string(component["purl"])
print("valid")
