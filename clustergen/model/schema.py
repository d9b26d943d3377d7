"""The JSON Schema of cluster.yaml, for editors."""

from pydantic.json_schema import GenerateJsonSchema

from clustergen.findings import Json
from clustergen.model.cluster import Cluster

# The loader acts on these and takes them out, so Cluster has no field for them.
FILE_KEYS = {
    "include": "More files of the model, or patterns such as nodes/*.yaml. Their maps are merged.",
    "users_file": "CSV files of user, account and maybe shares, default, until, uid, ssh key.",
}


class _Generator(GenerateJsonSchema):
    def encode_default(self, dft: object) -> object:
        return super().encode_default(getattr(dft, "text", dft))  # a duration or a size


def json_schema() -> Json:
    schema = Cluster.model_json_schema(schema_generator=_Generator)
    names = [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]
    for key, description in FILE_KEYS.items():
        schema["properties"][key] = {"anyOf": names, "description": description}
    for section in schema["$defs"].values():
        section["type"] = ["object", "null"]  # an entry may be a bare name
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
