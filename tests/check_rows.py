"""After check_lake.py, check the newest version's rows against their row digests: check_rows.py LAKE"""

import itertools
import json
import struct
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from blake3 import blake3
from check_lake import check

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


def check_rows(lake):
    files, definitions, steps = check(lake)

    def rows(table):
        parts = [pq.read_table(lake / "tables" / table / file["name"]) for file in files.get(table, [])]
        return pa.concat_tables(parts or [pa.table({"_input": pa.array([], "int64")})], promote_options="default")

    outputs, made = rows("_outputs").to_pylist(), 0
    for table in definitions.keys() - {"_inputs", "_steps", "_outputs"}:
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
        assert sum(len(share) for share, _, _ in shares) == len(stored), f"{table} has rows that nothing accounts for"
        assert all(row_digest(part, columns) == digest for part, columns, digest in shares), f"{table} has other rows"
        made += len(shares)
    print(f"The rows agree with {made} row digests.")


if __name__ == "__main__":
    check_rows(Path(sys.argv[1]))
