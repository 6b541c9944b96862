MATCH (original:Original {namespace: $namespace, id: $id})
USING INDEX SEEK original:Original(namespace, id)
RETURN original.data AS data
