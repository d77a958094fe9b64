"""A database through the official Python SDKs of Kusto, whose token is a key."""

import io

import pytest
from azure.kusto.data import ClientRequestProperties, KustoClient, KustoConnectionStringBuilder
from azure.kusto.data.data_format import DataFormat
from azure.kusto.data.exceptions import KustoServiceError
from azure.kusto.ingest import IngestionProperties, KustoStreamingIngestClient


class Kusto:
    def __init__(self, server, database, key=None):
        self.server, self.database, self.key = server, database, key
        self.connect()

    def connect(self):
        """Again after a restart, which changes the port."""
        self.address = KustoConnectionStringBuilder.with_aad_application_token_authentication(
            self.server.endpoint, self.key or self.server.key
        )
        self.client = KustoClient(self.address)

    def create(self):
        self(f".create database ['{self.database}']")
        return self

    def run(self, text, parameters=(), **options):
        properties = ClientRequestProperties()
        for name, value in dict(parameters).items():
            properties.set_parameter(name, value)
        for name, value in options.items():
            properties.set_option(name, value)
        return self.client.execute(self.database, text, properties)

    def __call__(self, text, parameters=(), **options):
        """The rows of the first result, as they were sent."""
        return self.run(text, parameters, **options).primary_results[0].raw_rows

    def column(self, text, index=0):
        return [row[index] for row in self(text)]

    def error(self, text, **options):
        with pytest.raises(KustoServiceError) as raised:
            self.run(text, **options)
        return str(raised.value)

    def ingest(self, table, data, form="multijson", mapping=None):
        properties = IngestionProperties(
            self.database, table, DataFormat[form.upper()], ingestion_mapping_reference=mapping
        )
        with KustoStreamingIngestClient(self.address) as client:
            client.ingest_from_stream(io.BytesIO(data.encode()), properties)

    def ingest_error(self, *arguments):
        with pytest.raises(KustoServiceError) as raised:
            self.ingest(*arguments)
        return raised.value.get_raw_http_response().json()["error"]["@message"]
