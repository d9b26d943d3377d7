import json


def schema() -> None:
    """Print the model's JSON Schema, from which editors complete a cluster.yaml.

    Example: clustergen schema > cluster.schema.json
    """
    from clustergen.model.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
