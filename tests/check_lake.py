"""Check a lake without fieldlake, going by docs/format.md alone.

Usage: check_lake.py LAKE [DIGEST]
"""

import hashlib
import itertools
import json
import struct
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from blake3 import blake3

PROVENANCE = "_inputs", "_steps", "_outputs"
TYPES = {"boolean": "uint8", "date": "int32", "instant": "int64", "local-time": "int64"}


def hash_level(array, kind):
    runs = [(present, len(list(run))) for present, run in itertools.groupby(array.is_valid().to_pylist())]
    ends = itertools.accumulate(length for _, length in runs)
    gaps = b"".join(struct.pack("<QQ", end - n, end) for (ok, n), end in zip(runs, ends, strict=True) if not ok)
    array, items = array.drop_null(), []
    if kind.startswith("list<"):
        items, contents = array.to_pylist(), hash_level(array.flatten() if len(array) else array, kind[5:-1])
    elif kind in ("text", "binary") or not len(array):
        items = [item.encode() if kind == "text" else item for item in array.to_pylist()]
        contents = blake3(b"".join(items)).digest()
    else:
        values = pa.concat_arrays([array.cast(pa.decimal128(20) if kind == "uint64" else TYPES.get(kind, kind))])
        contents = blake3(values.buffers()[1].to_pybytes()[: len(values) * values.type.byte_width]).digest()
    sizes = b"".join(struct.pack("<I", len(item)) for item in items)
    return blake3(blake3(gaps).digest() + blake3(sizes).digest() + contents).digest()


def row_digest(rows, columns):
    whole = struct.pack("<Q", rows.num_rows)
    for column in sorted(columns, key=lambda column: column["original"].encode()):
        for text in column["original"], column["type"], column.get("unit", ""):
            whole += struct.pack("<I", len(text.encode())) + text.encode()
        stored = column["name"] in rows.column_names
        whole += hash_level(rows[column["name"]].combine_chunks() if stored else pa.nulls(len(rows)), column["type"])
    return blake3(whole).hexdigest()


def need(fact, complaint):
    if not fact:
        sys.exit(complaint)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def check(lake, expected=None):
    def intact(path, digest, offset=0, size=-1):
        need((lake / path).is_file(), f"{path} is missing")
        with open(lake / path, "rb") as file:
            file.seek(offset)
            need(sha256(file.read(size)) == digest, f"{path} is damaged")

    def rows(table):
        parts = [pq.read_table(lake / "tables" / table / file["name"]) for file in history[-1].get(table, [])]
        return pa.concat_tables(parts or [pa.table({"_input": pa.array([], "int64")})], promote_options="default")

    digests, history, definitions, steps, documents, kept = [None], [{}], {}, {}, {}, {"from": 0, "also": []}
    models = {0: set()}
    for version, path in enumerate(sorted(lake.glob("ledger/[0-9]*.json")), 1):
        data = path.read_bytes()
        need(data[-76:] == f',"seal":"{sha256(data[:-76])}"}}\n'.encode(), f"{path.name} has a broken seal")
        record, files = json.loads(data), dict(history[-1])
        need(
            [record[key] for key in ("format", "version", "previous")] == [1, version, digests[-1]],
            f"{path.name} does not follow",
        )
        for table, change in record["tables"].items():
            successors = {gone["name"]: gone.get("successor") for gone in change.get("remove", [])}
            staying = (successors.get(file["name"], file) for file in files.get(table, []))
            files[table] = [*filter(None, staying), *change.get("add", [])]
            definitions[table] = change.get("definition") or definitions[table]
        for user in *record["sources"].values(), *record.get("steps", {}).values():
            for plugin in user.get("chain", []):
                intact(f"plugins/{plugin['sha256']}.wasm", plugin["sha256"])
        steps |= record.get("steps", {})
        models[version] = {step["model"] for step in steps.values() if "model" in step}
        kept, documents = record.get("kept", kept), record.get("documents", documents)
        digests.append(sha256(data))
        history.append(files)
    need(history[1:], "the ledger holds no version")
    need(expected is None or expected in digests, f"no version has the digest {expected}")

    wanted = dict(documents)
    for version, files in enumerate(history):
        is_kept = version >= kept["from"] or version in kept["also"]
        wanted |= {f"models/{model}": model for model in models[version] if is_kept}
        for table in files if is_kept else files.keys() & PROVENANCE:
            for folder in [f"tables/{table}"] + ["ledger/provenance"] * (table in PROVENANCE):
                wanted |= {f"{folder}/{file['name']}": file["sha256"] for file in files[table]}
    for path, digest in wanted.items():
        intact(path, digest)
    for row in rows("_inputs").to_pylist():
        if row["raw_file"] or row["status"] not in ("replaced", "removed"):
            intact(row["raw_file"], row["sha256"], row["raw_offset"], row["size"])

    outputs, made = rows("_outputs").to_pylist(), 0
    for table in definitions.keys() - PROVENANCE:
        stored, definition = rows(table), definitions[table]
        if definition.get("derived"):
            output = steps[definition["source"]].get("outputs", {}).get(table)
            shares = [(stored, definition["columns"], output["digest"])] if output else []
        else:
            own = (row for row in outputs if row["table_name"] == table)
            shares = [
                (stored.filter(pc.field("_input") == row["_input"]), json.loads(row["schema"]), row["digest"])
                for row in own
            ]
        need(sum(len(share) for share, _, _ in shares) == len(stored), f"{table} has rows that nothing accounts for")
        need(all(row_digest(share, columns) == digest for share, columns, digest in shares), f"{table} has other rows")
        made += len(shares)
    print(f"Intact up to version {len(digests) - 1}, with {made} row digests.")
    if expected:
        print(f"The digest is that of version {digests.index(expected)}.")


if __name__ == "__main__":
    check(Path(sys.argv[1]), *sys.argv[2:])
