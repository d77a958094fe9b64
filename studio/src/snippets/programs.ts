// Code to run elsewhere. It reads the key from the environment, since the browser never has it.
import type { Container } from "../api/catalog";

export interface Program {
  label: string;
  language: "python" | "javascript" | "java";
  /** What it needs in order to run. */
  needs: string;
  code: string;
}

// A JSON string is a string in each of these languages.
const quoted = (text: string) => JSON.stringify(text);

export function sparkPrograms(
  { database, name, analyticalStore }: Container,
  endpoint: string,
): Program[] {
  const options = `import os

options = {
    "spark.cosmos.accountEndpoint": ${quoted(endpoint)},
    "spark.cosmos.accountKey": os.environ["PARALLAX_KEY"],
    "spark.cosmos.database": ${quoted(database)},
    "spark.cosmos.container": ${quoted(name)},
}
`;
  const format = analyticalStore ? "cosmos.olap" : "cosmos.oltp";
  const table = name.replace(/\W/g, "_");
  const bodies = {
    "Load a DataFrame": `documents = spark.read.format("${format}").options(**options).load()
documents.show(10)`,
    "Create a table": `# The table names a linked service, so that the catalog holds no key.
spark.conf.set(
    ${quoted(`spark.parallax.linkedService.${table}`)},
    "AccountEndpoint={};AccountKey={};Database={}".format(
        ${quoted(endpoint)}, os.environ["PARALLAX_KEY"], ${quoted(database)}
    ),
)
spark.sql(
    "CREATE TABLE IF NOT EXISTS \`${table}\` USING ${format} "
    ${quoted(`OPTIONS (spark.synapse.linkedService '${table}', spark.cosmos.container '${name.replace(/['\\]/g, "\\$&")}')`)}
)
spark.sql("SELECT * FROM \`${table}\` LIMIT 10").show()`,
    "Stream the changes": `changes = (
    spark.readStream.format("cosmos.oltp.changeFeed")
    .options(**options)
    .option("spark.cosmos.changeFeed.startFrom", "Beginning")
    .load()
)
stream = changes.writeStream.format("console").option("checkpointLocation", "checkpoints/${table}").start()
stream.awaitTermination()`,
  };
  return Object.entries(bodies).map(([label, body]) => ({
    label,
    language: "python",
    needs: "make spark && pyspark --jars build/spark/parallax-spark.jar",
    code: `${body.includes("**options") ? options : "import os\n"}\n${body}\n`,
  }));
}

export function cosmosPrograms({ database, name }: Container, endpoint: string): Program[] {
  const query = '"SELECT TOP 10 * FROM c"';
  return [
    {
      label: "Python",
      language: "python",
      needs: "pip install azure-cosmos",
      code: `import os

from azure.cosmos import CosmosClient

client = CosmosClient(${quoted(endpoint)}, os.environ["PARALLAX_KEY"])
container = client.get_database_client(${quoted(database)}).get_container_client(${quoted(name)})

for item in container.query_items(${query}, enable_cross_partition_query=True):
    print(item)
`,
    },
    {
      label: "JavaScript",
      language: "javascript",
      needs: "npm install @azure/cosmos",
      code: `import { CosmosClient } from "@azure/cosmos";

const client = new CosmosClient({ endpoint: ${quoted(endpoint)}, key: process.env.PARALLAX_KEY });
const container = client.database(${quoted(database)}).container(${quoted(name)});

const { resources } = await container.items.query(${query}).fetchAll();
console.log(resources);
`,
    },
    {
      label: "Java",
      language: "java",
      needs: "com.azure:azure-cosmos, and the data folder's certificate.pem in the trust store",
      code: `import com.azure.cosmos.CosmosClientBuilder;
import com.azure.cosmos.models.CosmosQueryRequestOptions;
import com.fasterxml.jackson.databind.JsonNode;

public class Example {
  public static void main(String[] arguments) {
    try (var client = new CosmosClientBuilder()
        .endpoint(${quoted(endpoint.replace(/^http:/, "https:"))})
        .key(System.getenv("PARALLAX_KEY"))
        .gatewayMode()
        .buildClient()) {
      client.getDatabase(${quoted(database)}).getContainer(${quoted(name)})
          .queryItems(${query}, new CosmosQueryRequestOptions(), JsonNode.class)
          .forEach(System.out::println);
    }
  }
}
`,
    },
  ];
}

export function mongoPrograms({ database, name }: Container, uri: string): Program[] {
  const address = quoted(uri);
  return [
    {
      label: "Python",
      language: "python",
      needs: "pip install pymongo",
      code: `import os

from pymongo import MongoClient

client = MongoClient(${address}, username="parallax", password=os.environ["PARALLAX_KEY"])
for document in client[${quoted(database)}][${quoted(name)}].find().limit(10):
    print(document)
`,
    },
    {
      label: "JavaScript",
      language: "javascript",
      needs: "npm install mongodb",
      code: `import { MongoClient } from "mongodb";

const auth = { username: "parallax", password: process.env.PARALLAX_KEY };
const client = new MongoClient(${address}, { auth });
console.log(await client.db(${quoted(database)}).collection(${quoted(name)}).find().limit(10).toArray());
await client.close();
`,
    },
  ];
}
