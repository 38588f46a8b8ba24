"""Check a lake's ledger, and its newest version's files, going by docs/format.md alone: check_lake.py LAKE [DIGEST]"""

import hashlib
import json
import sys
from pathlib import Path

import pyarrow.parquet as pq


def intact(path, digest, offset=0, size=-1):
    with open(path, "rb") as file:
        file.seek(offset)
        assert hashlib.sha256(file.read(size)).hexdigest() == digest, f"{path} is damaged"


def check(lake, expected=None):
    digests, files, definitions, steps, documents, wanted = [None], {}, {}, {}, {}, {}
    for path in sorted(lake.glob("ledger/[0-9]*.json")):
        data = path.read_bytes()
        intact(path, data[-67:-3].decode(), size=len(data) - 76)
        record = json.loads(data)
        links = record["format"], record["version"], record["previous"]
        assert links == (1, len(digests), digests[-1]), f"{path} does not follow"
        digests.append(hashlib.sha256(data).hexdigest())
        for table, change in record["tables"].items():
            successors = {gone["name"]: gone.get("successor") for gone in change.get("remove", [])}
            staying = (successors.get(file["name"], file) for file in files.get(table, []))
            files[table] = [*filter(None, staying), *change.get("add", [])]
            definitions[table] = change.get("definition") or definitions[table]
            wanted |= {f"tables/{table}/{file['name']}": file["sha256"] for file in files[table] if table[0] == "_"}
        for user in *record["sources"].values(), *record.get("steps", {}).values():
            for plugin in user.get("chain", []):
                intact(lake / f"plugins/{plugin['sha256']}.wasm", plugin["sha256"])
        steps, documents = steps | record.get("steps", {}), record.get("documents", documents)
    assert digests[1:] and expected in digests, f"no version has the digest {expected}"
    wanted |= documents | {f"models/{step['model']}": step["model"] for step in steps.values() if "model" in step}
    wanted |= {f"tables/{table}/{file['name']}": file["sha256"] for table in files for file in files[table]}
    for path, digest in wanted.items():
        intact(lake / path, digest)
    for file in files.get("_inputs", []):
        for row in pq.read_table(lake / "tables/_inputs" / file["name"]).to_pylist():
            if row["raw_file"] or row["status"] not in ("replaced", "removed"):
                intact(lake / row["raw_file"], row["sha256"], row["raw_offset"], row["size"])
    print(f"Intact. The digest is that of version {digests.index(expected or digests[-1])}.")
    return files, definitions, steps


if __name__ == "__main__":
    check(Path(sys.argv[1]), *sys.argv[2:])
