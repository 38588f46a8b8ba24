"""Check that deltalake and Polars read a lake's tables with the values that were delivered.

Usage: compare_readers.py FIELDLAKE LAKE VERSION...

Both readers' rows are hashed as docs/format.md describes, and must give the digests in `_outputs`,
which fieldlake took before it encoded anything.
"""

import json
import os
import subprocess
import sys

import polars as pl
import pyarrow.compute as pc
from check_rows import row_digest
from deltalake import DeltaTable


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
    # pyarrow's threads can abort the interpreter as it shuts down, after every check has passed.
    sys.stdout.flush()
    os._exit(0)
