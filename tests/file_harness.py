"""What the tests of OPENROWSET and external tables share."""

import json

import pyarrow
import pyarrow.parquet

SETUP = """
CREATE EXTERNAL DATA SOURCE here WITH (LOCATION = '{location}');
CREATE EXTERNAL FILE FORMAT parquet WITH (FORMAT_TYPE = PARQUET);
"""


class Files:
    """A database with the data source `here`, which by default is in the server's own folder."""

    def __init__(self, server, database, location=None):
        self.server = server
        self.database = database
        self.folder = server.data / "files" / database
        self.folder.mkdir()
        self.run(f"CREATE DATABASE [{database}]", "master")
        self.run(SETUP.format(location=location or database))

    def call(self, query, database=None):
        return self.server.api("sql", {"database": database or self.database, "query": query})

    def run(self, query, database=None):
        reply = self.call(query, database)
        assert reply.status == 200, reply.text
        return reply.json

    def rows(self, query):
        return self.run(query)["rows"]

    def error(self, query):
        reply = self.call(query)
        assert reply.status != 200, reply.text
        return reply.json["error"]["message"]

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def write(self, name, contents):
        self.path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def parquet(self, name, columns, **options):
        pyarrow.parquet.write_table(pyarrow.table(columns), self.path(name), **options)

    def commit(self, table, version, *actions):
        self.write(f"{table}/_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


def bulk(path, kind="PARQUET", options="", columns=""):
    """A table called r."""
    options = f", {options}" if options else ""
    columns = f" WITH ({columns})" if columns else ""
    return (
        f"OPENROWSET(BULK '{path}', DATA_SOURCE = 'here', FORMAT = '{kind}'{options}){columns} AS r"
    )


def delta_start(*features, **configuration):
    """The first actions of a Delta table that has one column, n."""
    field = {"name": "n", "type": "long", "nullable": True, "metadata": {}}
    schema = json.dumps({"type": "struct", "fields": [field]})
    return [
        {"protocol": {"minReaderVersion": 3, "readerFeatures": features}},
        {"metaData": {"schemaString": schema, "configuration": configuration}},
    ]


def spoil_columns(file, keep):
    """Overwrites the pages of each column of a Parquet file but those whose paths are in `keep`."""
    metadata = pyarrow.parquet.read_metadata(file)
    contents = bytearray(file.read_bytes())
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema not in keep:
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                size = chunk.total_compressed_size
                contents[start : start + size] = b"\xff" * size
    file.write_bytes(contents)
