MERGE (encoder:Encoder {namespace: $namespace, id: $id})
SET encoder.name = $id, encoder.weights = $weights
