"""Check that deltalake and Polars read a lake's tables with the values that were delivered.

Usage: compare_readers.py FIELDLAKE LAKE VERSION...

Both readers' rows are hashed as docs/lake.md describes, and must give the digests in `_outputs`,
which fieldlake took before it encoded anything.
"""

import itertools
import json
import struct
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from blake3 import blake3
from deltalake import DeltaTable

TYPES = {
    "boolean": pa.uint8(),
    "uint64": pa.decimal128(20, 0),
    "date": pa.int32(),
    "instant": pa.int64(),
    "local-time": pa.int64(),
}


def hash_level(array, kind):
    gaps, position = b"", 0
    for present, run in itertools.groupby(array.is_valid().to_pylist()):
        end = position + len(list(run))
        gaps += b"" if present else struct.pack("<QQ", position, end)
        position = end
    array, sizes = array.drop_null(), []
    if kind.startswith("list<"):
        sizes = pc.list_value_length(array).to_pylist()
        contents = hash_level(array.flatten(), kind[5:-1])
    elif kind in ("text", "binary", "unknown"):
        items = array.cast(pa.binary()).to_pylist() if len(array) else []
        sizes, contents = map(len, items), blake3(b"".join(items)).digest()
    else:
        values = pa.concat_arrays([array.cast(TYPES.get(kind) or pa.type_for_alias(kind))])
        contents = blake3(values.buffers()[1].to_pybytes()[: len(values) * values.type.byte_width]).digest()
    packed_sizes = b"".join(struct.pack("<I", size) for size in sizes)
    return blake3(blake3(gaps).digest() + blake3(packed_sizes).digest() + contents).digest()


def row_digest(rows, schema):
    whole = struct.pack("<Q", rows.num_rows)
    for column in sorted(schema, key=lambda column: column["original"].encode()):
        for text in column["original"], column["type"], column.get("unit", ""):
            whole += struct.pack("<I", len(text.encode())) + text.encode()
        whole += hash_level(rows[column["name"]].combine_chunks(), column["type"])
    return blake3(whole).hexdigest()


def check_filters(path, version, whole):
    """Statistics must not make a reader skip rows: try each column's ends, NaN among them."""
    for name, kind in list(whole.schema.items())[:16]:
        if (kind.is_numeric() or kind.is_temporal()) and whole[name].count():
            ends = whole[name].drop_nulls().sort()
            for test in pl.col(name) <= ends[0], pl.col(name) >= ends[-1], pl.col(name).is_null():
                found = pl.scan_delta(path, version=version).filter(test).collect().height
                assert found == whole.filter(test).height, f"{path}: {test} finds {found} rows"


def main(fieldlake, lake, *versions):
    def ask(*arguments):
        return json.loads(subprocess.check_output([fieldlake, "--lake", lake, "--json", *arguments]))

    for version in versions:
        outputs = ask("sql", "SELECT * FROM _outputs", "--at", version)
        for table in ask("tables", "--at", version):
            path, delta_version = f"{lake}/tables/{table['name']}", table["delta_version"]
            frame = pl.read_delta(path, version=delta_version)
            check_filters(path, delta_version, frame)
            for rows in DeltaTable(path, version=delta_version).to_pyarrow_dataset().to_table(), frame.to_arrow():
                assert rows.num_rows == table["rows"], path
                assert rows.column_names == [column["name"] for column in table["columns"]], path
                for output in (output for output in outputs if output["table_name"] == table["name"]):
                    own = rows.filter(pc.equal(rows["_input"], output["_input"]))
                    assert row_digest(own, json.loads(output["schema"])) == output["digest"], (path, version)
            print(f"version {version}: {table['name']} has {frame.height} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])
