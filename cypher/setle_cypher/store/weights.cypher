MATCH (encoder:Encoder {namespace: $namespace, id: $id})
USING INDEX SEEK encoder:Encoder(namespace, id)
RETURN encoder.weights AS data
