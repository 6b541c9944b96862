UNWIND $rows AS row
MATCH (episode:Episode {namespace: $namespace, id: row.id})
USING INDEX SEEK episode:Episode(namespace, id)
SET episode.encoder = row.encoder, episode.embedding = row.embedding
