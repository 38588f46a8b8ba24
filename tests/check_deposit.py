"""Check an export's descriptions with rocrate, roc-validator and frictionless. None uses the network.

Usage: check_deposit.py FOLDER
"""

import hashlib
import json
import shutil
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import pyarrow.parquet as pq
from frictionless import Package
from rocrate.rocrate import ROCrate
from rocrate_validator import services


def check_file(path, sha256, size):
    data = path.read_bytes()
    assert hashlib.sha256(data).hexdigest() == sha256 and size in (None, len(data)), f"{path} is not as described"


def check_crate(folder):
    crate = ROCrate(folder)
    for entity in crate.data_entities:
        assert (folder / entity.id).exists(), entity.id
        if "sha256" in entity:
            check_file(
                folder / entity.id, entity["sha256"], "contentSize" in entity and int(entity["contentSize"]) or None
            )
    for action in crate.get_by_type("CreateAction"):
        print(f"{action['name']}: {action['instrument']['name']}")


def check_profile(folder):
    """The validator would fetch the RO-Crate context, so it gets a copy of the crate with rocrate's own inside."""
    metadata = json.loads((folder / "ro-crate-metadata.json").read_bytes())
    context = json.loads(files("rocrate").joinpath("data/ro-crate.jsonld").read_bytes())
    assert context["@id"] == metadata["@context"][0], f"this rocrate has {context['@id']}"
    metadata["@context"][0] = context["@context"]
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, f"{scratch}/crate"))
        (copy / "ro-crate-metadata.json").write_text(json.dumps(metadata))
        settings = {"profile_identifier": "process-run-crate-0.5", "requirement_severity": "REQUIRED"}
        result = services.validate(
            {"rocrate_uri": copy, "offline": True, "cache_path": Path(scratch, "cache"), **settings}
        )
    assert result.passed(), [issue.message for issue in result.get_issues()]
    assert not result.skipped_checks, result.skipped_checks
    print(f"The crate passes {len(result.executed_checks)} checks.")


def check_package(folder):
    package = Package(folder / "datapackage.json")
    for resource in package.resources:
        path = folder / resource.path
        check_file(path, resource.hash.removeprefix("sha256:"), resource.custom["fieldlake:bytes"])
        assert pq.read_metadata(path).num_rows == resource.rows, path
    report = package.validate(limit_rows=200)
    assert report.valid, report.flatten(["type", "message"])[:10]
    print(f"The package has {len(report.tasks)} valid resources.")


if __name__ == "__main__":
    for check in check_crate, check_profile, check_package:
        check(Path(sys.argv[1]))
